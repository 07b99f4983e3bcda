package llamacpp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"deg/bench/process"
	"deg/bench/results"
	"deg/bench/versus"
)

// rates has the tokens a second of each run of one test.
type rates struct{ Deg, Peer []float64 }

// speedTest is llama-bench's notion: untimed context, then a timed prefill or a timed decode.
type speedTest struct {
	name                   string
	depth, prefill, decode int
	// target is the least ratio that will do, or 0.
	target float64
}

func prefill(tokens int, target float64) speedTest {
	return speedTest{name: fmt.Sprint("prefill ", tokens), prefill: tokens, target: target}
}

func (b *Bench) prefill(ctx context.Context) error {
	return b.speed(ctx, prefill(b.Prefill, 2.5), prefill(b.ShortPrefill, 2), prefill(b.LongPrefill, 2))
}

func (b *Bench) decode(ctx context.Context) error {
	return b.speed(ctx, speedTest{name: fmt.Sprint("decode ", b.Decode), decode: b.Decode},
		speedTest{name: fmt.Sprint("decode ", b.Decode, " after ", b.Prefill), depth: b.Prefill, decode: b.Decode})
}

func (b *Bench) speed(ctx context.Context, tests ...speedTest) error {
	results.PrintHeader(fmt.Sprintf("Tokens a second, medians of %d runs in turn with llama-bench:", b.Repeats),
		"Model", "Test", "deg", "llama.cpp", "Ratio")
	for _, name := range b.Shapes {
		all, err := results.Measured(b.Saved, fmt.Sprint("speed ", name, " ", tests, b.Repeats),
			func() ([]rates, error) { return b.measureSpeed(ctx, name, tests) })
		if err != nil {
			return err
		}
		for i, r := range all {
			deg, peer := versus.Median(r.Deg), versus.Median(r.Peer)
			if fmt.Printf("| %s | %s | %.1f | %.1f | %.2f |\n", name, tests[i].name, deg, peer, deg/peer); tests[i].target > 0 {
				b.aim(name+": "+tests[i].name+", over llama.cpp", tests[i].target, deg/peer)
			}
		}
	}
	return nil
}

func (b *Bench) measureSpeed(ctx context.Context, name string, tests []speedTest) ([]rates, error) {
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
	tokens := m.randomTokens(max(b.Prefill, b.ShortPrefill, b.LongPrefill))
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

func (b *Bench) llamaBench(ctx context.Context, name string, t speedTest) (float64, error) {
	command := exec.CommandContext(ctx, b.llamaCpp("build/bin/llama-bench"), "--model", b.gguf(name),
		"--threads", strconv.Itoa(b.Threads), "--repetitions", "1", "--output", "jsonl",
		"--n-depth", strconv.Itoa(t.depth), "--n-prompt", strconv.Itoa(t.prefill), "--n-gen", strconv.Itoa(t.decode))
	// Its warm-up is the whole prompt again, and what that saves is under a hundredth of a long one's time.
	if t.prefill >= 4096 {
		command.Args = append(command.Args, "--no-warmup")
	}
	output, err := process.Output(command)
	if err != nil {
		return 0, err
	}
	var result struct {
		Rate float64 `json:"avg_ts"`
	}
	err = json.Unmarshal(output, &result)
	return result.Rate, err
}
