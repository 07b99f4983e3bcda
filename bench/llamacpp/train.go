package llamacpp

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"deg/bench/process"
	"deg/bench/results"
	"deg/engine"
	"deg/engine/records"
	"deg/engine/train"
	"deg/kernels"
)

//go:embed train.py
var trainScript string

// training is one epoch on both systems.
type training struct {
	ContextTokens, BranchTokens int
	DegSeconds, PeerSeconds     float64
}

func (b *Bench) train(ctx context.Context) error {
	if b.TrainData == "" {
		return errors.New("this part needs --train-data")
	}
	t, err := results.Measured(b.Saved, fmt.Sprint("train ", b.Checkpoint, " ", filepath.Base(b.TrainData), " ", b.TrainRecords), func() (training, error) {
		t, steps, err := b.trainDeg(ctx, b.device)
		if err == nil {
			t.PeerSeconds, err = b.trainPyTorch(ctx, steps)
		}
		return t, err
	})
	if err != nil {
		return err
	}
	results.PrintHeader(fmt.Sprintf("Training tokens a second, over one epoch of %d records of %s. PyTorch takes steps of the same lengths in "+
		"float32, with the adapter but no heads:", b.TrainRecords, filepath.Base(b.TrainData)),
		"Model", "Context tokens", "Branch tokens", "deg", "PyTorch", "Ratio")
	tokens := float64(t.ContextTokens + t.BranchTokens)
	fmt.Printf("| %s | %d | %d | %.0f | %.0f | %.2f |\n", b.Checkpoint, t.ContextTokens, t.BranchTokens,
		tokens/t.DegSeconds, tokens/t.PeerSeconds, t.PeerSeconds/t.DegSeconds)
	return nil
}

// trainDeg trains for any schema on records from all over the file, and gives what each step held.
func (b *Bench) trainDeg(ctx context.Context, device kernels.Trainable) (t training, steps [][]lengths, err error) {
	all, err := records.Read(b.TrainData)
	if err != nil {
		return t, nil, err
	}
	if len(all) <= b.TrainRecords {
		return t, nil, fmt.Errorf("%s has %d records, and this needs %d and one to hold out", b.TrainData, len(all), b.TrainRecords)
	}
	out, err := os.MkdirTemp("", "deg-train")
	if err != nil {
		return t, nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	watched := &watchedDevice{Trainable: device}
	config := train.Config{
		Engine: engine.Config{Model: b.folder(b.Checkpoint), Own: watched}, HeldOut: all[len(all)-1:], Out: out, General: true, Epochs: 1,
		Batch: 12, // as in a long run
	}
	for i := range b.TrainRecords {
		config.Records = append(config.Records, all[i*(len(all)-1)/b.TrainRecords])
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(b.Threads)) // the heads use all that Go has
	if _, err := train.Run(ctx, config); err != nil {
		return t, nil, err
	}
	// A watched CPU is not shared between two halves, so the time is that of a second run.
	config.Engine.Own, config.Overwrite = device, true
	report, err := train.Run(ctx, config)
	if err != nil {
		return t, nil, err
	}
	t.DegSeconds = report.Speed.Time.Seconds()
	for _, step := range watched.steps {
		for _, record := range step {
			t.ContextTokens += record.Context
			for _, length := range record.Branches {
				t.BranchTokens += length
			}
		}
	}
	if seen := t.ContextTokens + t.BranchTokens; seen != report.Speed.Tokens {
		err = fmt.Errorf("the trainer counted %d tokens and its device %d", report.Speed.Tokens, seen)
	}
	return t, watched.steps, err
}

func (b *Bench) trainPyTorch(ctx context.Context, steps [][]lengths) (seconds float64, err error) {
	input, err := json.Marshal(steps)
	if err != nil {
		return 0, err
	}
	command := exec.CommandContext(ctx, filepath.Join(b.Peers, "python/bin/python"), "-c", trainScript, b.folder(b.Checkpoint), strconv.Itoa(b.Threads))
	command.Stdin = bytes.NewReader(input)
	output, err := process.Output(command)
	if err == nil {
		err = json.Unmarshal(output, &seconds)
	}
	return seconds, err
}

// lengths describes a context and its branches to train.py. A start that branches share counts once, as its own branch.
type lengths struct {
	Context  int   `json:"context"`
	Branches []int `json:"branches"`
}

// watchedDevice notes the passes that are taken backward, step by step.
type watchedDevice struct {
	kernels.Trainable
	steps [][]lengths
}

func (d *watchedDevice) Learn(p *kernels.Program, c kernels.Capacity) (kernels.Learner, error) {
	learner, err := d.Trainable.Learn(p, c)
	return &watchedLearner{Learner: learner, device: d}, err
}

type watchedLearner struct {
	kernels.Learner
	device *watchedDevice
	// prefix is the length of the prompt's fixed start, which the first pass reads once for all contexts.
	prefix   int
	stepping bool
}

func (l *watchedLearner) Start(p *kernels.Pass) {
	if l.prefix == 0 {
		l.prefix = len(p.Tokens)
	}
	l.Learner.Start(p)
}

// Refresh comes before each step.
func (l *watchedLearner) Refresh() error {
	l.stepping = false
	return l.Learner.Refresh()
}

func (l *watchedLearner) Backward(p *kernels.Pass, g *kernels.Gradient) error {
	if !l.stepping {
		l.stepping, l.device.steps = true, append(l.device.steps, nil)
	}
	step := &l.device.steps[len(l.device.steps)-1]
	owners := map[int32]int{} // of each live node, and of the trunks' ends
	for n, node := range p.Nodes {
		if !node.Live() {
			continue
		}
		if _, known := owners[node.Parent]; !known {
			owners[node.Parent], *step = len(*step), append(*step, lengths{Context: int(node.Position) - l.prefix})
		}
		owner := owners[node.Parent]
		owners[int32(n)], (*step)[owner].Branches = owner, append((*step)[owner].Branches, int(node.Len))
	}
	return l.Learner.Backward(p, g)
}
