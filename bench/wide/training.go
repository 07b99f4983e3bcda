package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/target"
)

// training times deg train from start to end, and then the trainer beside PyTorch, since llama-server cannot train.
func (w *wide) training(ctx context.Context) (err error) {
	counts := []int{64, 512}
	if w.Quick {
		counts = []int{32}
	}
	var data string
	for _, count := range counts {
		if data, err = w.writeLabelled(count); err != nil {
			return err
		}
		t := trial{name: fmt.Sprintf("training, one epoch of %d records", count)}
		deg, err := w.timed("deg "+w.Model, t, func() (timing, error) {
			start := time.Now()
			_, err := process.Output(w.command(ctx, "train", "--data", data, "--epochs", "1", "--out", data+".model"))
			return timing{Milliseconds: target.Milliseconds(time.Since(start))}, err
		})
		if err != nil {
			return err
		}
		w.add(row{t.name, "cli", deg, timing{Note: "cannot train"}})
	}
	if w.TrainData == "" {
		w.bench.TrainData = data
	}
	return w.bench.Run(ctx, "train")
}

func (w *wide) writeLabelled(count int) (string, error) {
	var lines []byte
	for i := range count {
		r, answers := load.Labelled(w.Seed, i)
		line, _ := json.Marshal(map[string]any{"context": r.Text, "schema": load.Schema(r.Questions), "expect": answers}) // plain maps always encode
		lines = append(append(lines, line...), '\n')
	}
	path := filepath.Join(w.scratch, fmt.Sprintf("tickets-%d-%d.jsonl", w.Seed, count))
	return path, os.WriteFile(path, lines, 0o666)
}
