//go:build cuda

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"

	"golang.org/x/sync/errgroup"

	"deg/engine/model"
	"deg/engine/model/synthetic"
	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/cuda"
	"deg/kernels/reference"
	"deg/weights"
)

// largestDifference is how far a probability may be from float32's.
const largestDifference = 0.02

// judged prints a cell, with a mark in place of its value if there is an error, and returns the error.
func judged(c cell, err error) error {
	if err != nil {
		c.Value, c.Text = 0, "**FAILED**"
		err = fmt.Errorf("%s: %w", c.Row, err)
	}
	c.print()
	return err
}

func checkInstructions(device *cuda.Device, variant cuda.Variant) error {
	checks, err := device.CheckInstructions()
	for _, c := range checks {
		err = errors.Join(err, judged(cell{Table: instructionTable, Row: c.Instruction, Column: string(variant), Text: "agrees"}, c.Err))
	}
	return err
}

func checkCases(device *cuda.Device, variant cuda.Variant, cases []conformance.Case) (failures error) {
	for _, c := range cases {
		worst, err := c.Accuracy(device)
		if err == nil {
			err = c.Invariance(device)
		}
		failures = errors.Join(failures, judged(cell{Table: kernelTable, Row: c.Name, Column: string(variant), Value: worst}, err))
	}
	return failures
}

func checkLessons(device *cuda.Device, variant cuda.Variant, lessons []conformance.Lesson) (failures error) {
	for _, lesson := range lessons {
		worst, err := lesson.Accuracy(device)
		failures = errors.Join(failures, judged(cell{Table: gradientTable, Row: lesson.Name, Column: string(variant), Value: worst}, err))
	}
	return failures
}

// withProgram calls use with the forward pass of the checkpoint in a folder.
func withProgram(folder string, m synthetic.Model, use func(*kernels.Program) error) error {
	checkpoint, err := weights.Open(folder)
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	program, err := model.Build(checkpoint, m.Tokens)
	if err != nil {
		return err
	}
	for _, op := range program.Ops {
		if p, ok := op.(*kernels.Project); ok && p.Epilogue == kernels.Residual {
			p.W = damped{p.W}
		}
	}
	return use(program)
}

// damped shrinks what a layer adds to the stream, until the embedding still shows in it after all of them.
// At full strength, 24 random layers amplify rounding so much that any use of bf16 moves probabilities by 0.02.
type damped struct{ kernels.Weights }

func (d damped) ReadRows(dst []float32, first int) error {
	err := d.Weights.ReadRows(dst, first)
	for i := range dst {
		dst[i] /= 64 // a power of two keeps the weights exact in bf16
	}
	return err
}

// selfTest takes every kernel through little work, for the sanitizers.
func (s *settings) selfTest(device *cuda.Device) error {
	folder, err := os.MkdirTemp(s.Work, "tiny")
	if err != nil {
		return err
	}
	for _, m := range []synthetic.Model{synthetic.TinyQwen35, synthetic.TinyLlama} {
		folder := filepath.Join(folder, m.Name)
		if err := synthetic.Write(folder, m); err != nil {
			return err
		}
		err := withProgram(folder, m, func(p *kernels.Program) error {
			_, err := conformance.Schedule{}.Run(device, p, s.questions(m, 1))
			return err
		})
		if err != nil {
			return err
		}
	}
	return checkLessons(device, s.Variants[0], conformance.Lessons())
}

// questions is a context with three fields, each a question and three options, in several copies. The end of each
// is asked to choose among four tokens, and for the likelihoods of four.
func (s *settings) questions(m synthetic.Model, copies int) *conformance.Forest {
	f, context := &conformance.Forest{}, 140
	if s.Tiny {
		context = 20
	}
	for range copies {
		random := rand.New(rand.NewPCG(1, 2))
		tokens := func(n int) []int32 { return randomTokens(random, n, m.Tokens) }
		trunk := f.Trunk(conformance.Root, tokens(context)...)
		for range 3 {
			ends := []int{f.Branch(trunk, tokens(9)...)}
			for option := range 3 {
				ends = append(ends, f.Branch(ends[0], tokens(1+option)...))
			}
			for _, end := range ends {
				f.Read(end, conformance.Read{Kind: kernels.Among, Listed: tokens(4)})
				f.Read(end, conformance.Read{Kind: kernels.Likelihood, Listed: tokens(4)})
			}
		}
	}
	return f
}

func randomTokens(random *rand.Rand, n, vocabulary int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = random.Int32N(int32(vocabulary))
	}
	return ids
}

func (s *settings) answersPath(m synthetic.Model) string { return s.folder(m) + ".json" }

// writeReference makes the checkpoints, and their answers in float32 on the host.
func (s *settings) writeReference() error {
	var group errgroup.Group
	for _, m := range s.models() {
		group.Go(func() error {
			if err := synthetic.Write(s.folder(m), m); err != nil {
				return err
			}
			return withProgram(s.folder(m), m, func(p *kernels.Program) error {
				want, err := conformance.Schedule{}.Run(reference.Device{}, p, s.questions(m, 1))
				if err != nil {
					return err
				}
				data, err := json.Marshal(want)
				return errors.Join(err, os.WriteFile(s.answersPath(m), data, 0o666))
			})
		})
	}
	return group.Wait()
}

func (s *settings) checkModels(device *cuda.Device, variant cuda.Variant) (failures error) {
	for _, m := range s.models() {
		var worst float64
		err := withProgram(s.folder(m), m, func(p *kernels.Program) (err error) {
			if worst, err = s.compare(device, m, p); err != nil || s.Tiny {
				return err
			}
			return checkCases(device, variant, conformance.For(p))
		})
		failures = errors.Join(failures, judged(cell{Table: modelTable, Row: m.Name, Column: string(variant), Value: worst}, err))
	}
	return failures
}

// compare holds a request to float32 alone and in several passes, and then to its own bits in one pass with copies of
// itself, which takes the largest tiles and more blocks than run at once.
func (s *settings) compare(device *cuda.Device, m synthetic.Model, p *kernels.Program) (worst float64, err error) {
	var want conformance.Outcome
	data, err := os.ReadFile(s.answersPath(m))
	if err != nil {
		return 0, err
	}
	if err := json.Unmarshal(data, &want); err != nil {
		return 0, err
	}
	alone, err := conformance.Schedule{Rows: 12, Seed: 1}.Run(device, p, s.questions(m, 1))
	if err != nil {
		return 0, err
	}
	for token := range want {
		for i, score := range want[token].Scores {
			worst = max(worst, math.Abs(math.Exp(float64(score))-math.Exp(float64(alone[token].Scores[i]))))
		}
	}
	if !(worst <= largestDifference) {
		return 0, fmt.Errorf("a probability is %.3g from float32's", worst)
	}
	copies := 40
	if s.Tiny {
		copies = 2
	}
	batched, err := conformance.Schedule{}.Run(device, p, s.questions(m, copies))
	for token := range batched {
		if !reflect.DeepEqual(batched[token], alone[token%len(alone)]) {
			return 0, fmt.Errorf("token %d of copy %d has other bits in a batch than alone", token%len(alone), token/len(alone))
		}
	}
	return worst, err
}
