package llamacpp

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"deg/bench/process"
	"deg/bench/results"
	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/reference"
)

//go:embed logits/logits.c
var logitsSource string

// divergence compares both systems' next-token distributions with those of deg's float32 reference, which the
// parity tests hold to transformers.
func (b *Bench) divergence(ctx context.Context) error {
	kl, err := results.Measured(b.Saved, fmt.Sprint("kl ", b.Checkpoint, " ", b.KLSource, " ", b.KLTokens),
		func() ([2]float64, error) { return b.measureDivergence(ctx) })
	if err != nil {
		return err
	}
	results.PrintHeader(fmt.Sprintf("Mean next-token KL divergence from float32, in nats, over %d tokens of %s's texts:", b.KLTokens, b.KLSource),
		"Model", "deg int8", "llama.cpp Q8_0", "Ratio")
	fmt.Printf("| %s | %.5f | %.5f | %.2f |\n", b.Checkpoint, kl[0], kl[1], kl[0]/kl[1])
	return nil
}

func (b *Bench) measureDivergence(ctx context.Context) (kl [2]float64, err error) {
	all, err := b.firstRecords(b.KLSource, b.KLTokens)
	if err != nil {
		return kl, err
	}
	m, err := b.open(b.Checkpoint)
	if err != nil {
		return kl, err
	}
	defer m.close()
	var texts []string
	for _, record := range all {
		texts = append(texts, record.Context)
	}
	tokens, err := m.tokenizer.Encode(strings.Join(texts, "\n\n"))
	if err != nil || len(tokens) < b.KLTokens {
		return kl, errors.Join(err, fmt.Errorf("%s gives only %d tokens", b.KLSource, len(tokens)))
	}
	tokens = tokens[:b.KLTokens]

	exact, exactErr := m.logits(reference.Device{Threads: b.Threads}, tokens)
	ours, oursErr := m.logits(b.device, tokens)
	theirs, theirsErr := b.peerLogits(ctx, tokens)
	if err := errors.Join(exactErr, oursErr, theirsErr); err != nil {
		return kl, err
	}
	for i, p := range exact {
		kl[0] += klDivergence(p, ours[i]) / float64(len(tokens))
		kl[1] += klDivergence(p, theirs[i][:len(p)]) / float64(len(tokens))
	}
	return kl, nil
}

// logits gives a row for each token, up to a constant.
func (m *openModel) logits(device kernels.Device, tokens []int32) (rows [][]float32, err error) {
	everyToken := make([]int32, m.tokenizer.Size())
	for i := range everyToken {
		everyToken[i] = int32(i)
	}
	var forest conformance.Forest
	forest.Trunk(conformance.Root, tokens...)
	for i := range tokens {
		forest.Read(i, conformance.Read{Kind: kernels.Likelihood, Listed: everyToken})
	}
	outcome, err := conformance.Schedule{Rows: kernels.Cell}.Run(device, m.program, &forest)
	for _, token := range outcome {
		rows = append(rows, token.Scores)
	}
	return rows, err
}

func (b *Bench) peerLogits(ctx context.Context, tokens []int32) ([][]float32, error) {
	dir, err := os.MkdirTemp("", "deg-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program, libraries := filepath.Join(dir, "logits"), b.llamaCpp("build/bin")
	compile := exec.CommandContext(ctx, "cc", "-x", "c", "-", "-o", program, "-I", b.llamaCpp("include"),
		"-I", b.llamaCpp("ggml/include"), "-L", libraries, "-Wl,-rpath,"+libraries, "-lllama")
	compile.Stdin = strings.NewReader(logitsSource)
	if _, err := process.Output(compile); err != nil {
		return nil, err
	}
	arguments := []string{b.gguf(b.Checkpoint), strconv.Itoa(b.Threads)}
	for _, token := range tokens {
		arguments = append(arguments, strconv.Itoa(int(token)))
	}
	output, err := process.Output(exec.CommandContext(ctx, program, arguments...))
	if err != nil {
		return nil, err
	}
	logits := make([]float32, len(output)/4)
	_, err = binary.Decode(output, binary.NativeEndian, logits)
	return slices.Collect(slices.Chunk(logits, len(logits)/len(tokens))), err
}

// klDivergence is KL(softmax(p) ‖ softmax(q)).
func klDivergence(p, q []float32) (sum float64) {
	totalP, totalQ := logSumExp(p), logSumExp(q)
	for i := range p {
		logP := float64(p[i]) - totalP
		sum += math.Exp(logP) * (logP - (float64(q[i]) - totalQ))
	}
	return sum
}

func logSumExp(logits []float32) float64 {
	largest, sum := float64(slices.Max(logits)), 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - largest)
	}
	return largest + math.Log(sum)
}
