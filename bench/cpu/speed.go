package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"time"

	"deg/bench/versus"
)

// rates has the tokens a second of each run of one test.
type rates struct{ Deg, Peer []float64 }

// speedTest is llama-bench's notion: untimed context, then a timed prefill or a timed decode.
type speedTest struct {
	name                   string
	depth, prefill, decode int
}

func (b *bench) speed(ctx context.Context) error {
	tests := []speedTest{
		{name: fmt.Sprint("prefill ", b.Prefill), prefill: b.Prefill},
		{name: fmt.Sprint("decode ", b.Decode), decode: b.Decode},
		{name: fmt.Sprint("decode ", b.Decode, " after ", b.Prefill), depth: b.Prefill, decode: b.Decode},
	}
	printHeader(fmt.Sprintf("Tokens a second, medians of %d runs in turn with llama-bench:", b.Repeats),
		"Model", "Test", "deg", "llama.cpp", "Ratio")
	for _, name := range b.Shapes {
		all, err := measured(b.saved, fmt.Sprint("speed ", name, " ", b.Prefill, b.Decode, b.Repeats),
			func() ([]rates, error) { return b.measureSpeed(ctx, name, tests) })
		if err != nil {
			return err
		}
		for i, r := range all {
			deg, peer := versus.Median(r.Deg), versus.Median(r.Peer)
			fmt.Printf("| %s | %s | %.1f | %.1f | %.2f |\n", name, tests[i].name, deg, peer, deg/peer)
		}
	}
	return nil
}

func (b *bench) measureSpeed(ctx context.Context, name string, tests []speedTest) ([]rates, error) {
	m, err := b.open(name)
	if err != nil {
		return nil, err
	}
	defer m.close()
	capacity := b.device.Suggest(m.program)
	runner, err := b.device.Load(m.program, capacity)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	blank := blankSequence(m, runner, capacity.Rows)
	tokens := make([]int32, b.Prefill)
	for i := range tokens {
		tokens[i] = rand.Int32N(int32(m.tokenizer.Size()))
	}
	if _, err := tests[0].onDeg(blank, tokens); err != nil { // llama-bench warms up too
		return nil, err
	}

	all := make([]rates, len(tests))
	for range b.Repeats {
		for i, test := range tests {
			deg, degErr := test.onDeg(blank, tokens)
			peer, peerErr := b.llamaBench(ctx, name, test)
			if err := errors.Join(degErr, peerErr); err != nil {
				return nil, err
			}
			all[i] = rates{append(all[i].Deg, deg), append(all[i].Peer, peer)}
		}
	}
	return all, nil
}

func (t speedTest) onDeg(s sequence, tokens []int32) (float64, error) {
	next, depthErr := s.read(tokens[:t.depth])
	start := time.Now()
	_, prefillErr := s.read(tokens[:t.prefill])
	decodeErr := s.generate(next, t.decode)
	return float64(t.prefill+t.decode) / time.Since(start).Seconds(), errors.Join(depthErr, prefillErr, decodeErr)
}

func (b *bench) llamaBench(ctx context.Context, name string, t speedTest) (float64, error) {
	output, err := outputOf(exec.CommandContext(ctx, b.llamaCpp("build/bin/llama-bench"), "--model", b.gguf(name),
		"--threads", strconv.Itoa(b.Threads), "--repetitions", "1", "--output", "jsonl",
		"--n-depth", strconv.Itoa(t.depth), "--n-prompt", strconv.Itoa(t.prefill), "--n-gen", strconv.Itoa(t.decode)))
	if err != nil {
		return 0, err
	}
	var result struct {
		Rate float64 `json:"avg_ts"`
	}
	err = json.Unmarshal(output, &result)
	return result.Rate, err
}

// outputOf runs a command, and puts what it complained of into the error.
func outputOf(command *exec.Cmd) ([]byte, error) {
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w\n%s", command.Path, err, exit.Stderr)
	}
	return output, err
}
