package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/target"
	"deg/bench/versus"
)

var sizeBytes = map[string]int{"small": 300, "large": 6000, "long": 27000}

// inQuick says which combinations a quick run takes: all features but the slowest on small texts through /v1/fill,
// and a few in the other ways and sizes.
func inQuick(feature, size, way string) bool {
	switch {
	case way != "fill":
		return size == "small" && (feature == "choice-20" || feature == "spans")
	case size == "large":
		return feature == "choice-20" || feature == "typed" || feature == "generation"
	case size == "long":
		return feature == "spans"
	}
	return feature != "yes-no-255"
}

func (w *wide) features(ctx context.Context) error {
	s, err := w.bench.StartDeg(ctx, w.Model, "cpu")
	if err != nil {
		return err
	}
	defer s.Stop()
	for _, f := range load.Features() {
		for _, size := range w.Sizes {
			ways := slices.DeleteFunc(slices.Clone(w.Ways), func(way string) bool {
				unasked := (way == "decisions" || way == "systemone") && f.Questions[0].NeedsSchema()
				return unasked || !slices.Contains(w.Features, f.Name) || bool(w.Quick) && !inQuick(f.Name, size, way)
			})
			t := trial{name: f.Name + ", " + size, job: f.Job(sizeBytes[size]), warmUp: f.Job(0), clients: 1, requests: w.Requests}
			if err := w.compare(ctx, s.URL, t, ways); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare adds a row for each way of calling deg, all beside one run of the peer.
func (w *wide) compare(ctx context.Context, url string, t trial, ways []string) error {
	var peer timing
	for i, way := range ways {
		deg, err := w.timed("deg "+w.Model+" "+way, t, func() (timing, error) { return w.call(ctx, url, t, way) })
		if err == nil && i == 0 {
			peer, err = w.peer(ctx, t, deg)
		}
		if err != nil {
			return err
		}
		r := row{t.name, way, deg, peer}
		if way == "cli" && peer.Milliseconds > 0 {
			r.peer.Milliseconds += peer.StartUp
		}
		w.add(r)
	}
	return nil
}

func (w *wide) call(ctx context.Context, url string, t trial, way string) (timing, error) {
	seed := w.seed(t, way)
	switch way {
	case "cli":
		return w.commandLine(ctx, t, seed)
	case "python":
		return sdk(exec.CommandContext(ctx, "python3", "bench/wide/fill.py"), url, t, seed)
	case "typescript":
		return sdk(exec.CommandContext(ctx, "node", "bench/wide/fill.mjs"), url, t, seed)
	}
	return post(ctx, load.Target{URL: url, API: load.APIs[way]}, t, seed, 0)
}

func (w *wide) commandLine(ctx context.Context, t trial, seed uint64) (timing, error) {
	path := filepath.Join(w.scratch, "schema.json")
	source, err := json.Marshal(load.Schema(t.job(seed, 0).Questions))
	if err := errors.Join(err, os.WriteFile(path, source, 0o666)); err != nil {
		return timing{}, err
	}
	var times []float64
	for i := range t.requests {
		command := w.command(ctx, "fill", "--schema", path)
		command.Stdin = strings.NewReader(t.job(seed, i).Text)
		start := time.Now()
		if _, err := process.Output(command); err != nil {
			return timing{}, err
		}
		times = append(times, target.Milliseconds(time.Since(start)))
	}
	return timing{Milliseconds: versus.Median(times)}, nil
}

func (w *wide) command(ctx context.Context, arguments ...string) *exec.Cmd {
	return exec.CommandContext(ctx, w.Deg, append(arguments, "--model", w.bench.DegModel(w.Model), "--threads", strconv.Itoa(w.Threads))...)
}

// sdk runs a script that gives the milliseconds of each call of fill.
func sdk(script *exec.Cmd, url string, t trial, seed uint64) (timing, error) {
	body := load.APIs["fill"].Body
	bodies := []any{body("", t.warmUp(seed+1, 0))}
	for i := range t.requests {
		bodies = append(bodies, body("", t.job(seed, i)))
	}
	var times []float64
	if err := process.Script(script, map[string]any{"url": url, "bodies": bodies}, &times); err != nil {
		return timing{}, err
	}
	return timing{Milliseconds: versus.Median(times[1:])}, nil
}
