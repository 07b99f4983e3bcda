//go:build cuda

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"deg/kernels"
	"deg/kernels/cuda"
)

// workload is a pass of requests that are each a context and some fields.
type workload struct{ requests, context, fields, fieldTokens int }

func (w workload) rows() int { return w.requests * (w.context + w.fields*w.fieldTokens) }

// String is also how peers.py learns the shape.
func (w workload) String() string {
	name := fmt.Sprintf("%d-token context", w.context)
	if w.fields > 0 {
		name += fmt.Sprintf(", %d fields of %d", w.fields, w.fieldTokens)
	}
	if w.requests > 1 {
		name += fmt.Sprintf(", %d requests", w.requests)
	}
	return name
}

// workloads starts with the request that the rate is measured with.
func (s *settings) workloads() []workload {
	if s.Tiny {
		return []workload{{1, 16, 2, 4}}
	}
	return []workload{{1, 256, 5, 32}, {1, 1, 0, 0}, {1, 2048, 0, 0}, {1, 8192, 0, 0}}
}

// pass has a choice among four labels at the end of each field, or of a context without fields.
func (w workload) pass(vocabulary int) *kernels.Pass {
	p, random := &kernels.Pass{}, rand.New(rand.NewPCG(3, 4))
	add := func(parent int32, position, tokens int, shared bool) int32 {
		for end := position + tokens; position < end; position += kernels.Cell {
			node := kernels.Node{
				Parent: parent, Position: int32(position), Len: int32(min(end-position, kernels.Cell)), Row: int32(len(p.Tokens)),
				Slot: int32(len(p.Nodes) * kernels.Cell), State: kernels.None, Trace: kernels.None, Shared: shared,
			}
			parent = int32(len(p.Nodes))
			p.Nodes, p.Tokens = append(p.Nodes, node), append(p.Tokens, randomTokens(random, int(node.Len), vocabulary)...)
		}
		if !shared || w.fields == 0 {
			p.Reads = append(p.Reads, kernels.Read{Row: int32(len(p.Tokens) - 1), Kind: kernels.Among, First: int32(len(p.Listed)), Count: 4})
			p.Listed = append(p.Listed, randomTokens(random, 4, vocabulary)...)
		}
		return parent
	}
	for range w.requests {
		trunk := add(kernels.None, 0, w.context, true)
		for range w.fields {
			add(trunk, w.context, w.fieldTokens, false)
		}
	}
	p.Scores, p.Sampled = make([]float32, len(p.Listed)), make([]int32, len(p.Reads))
	return p
}

func (s *settings) time(device *cuda.Device, variant cuda.Variant) error {
	m, workloads, repeats := s.models()[0], s.workloads(), 30
	if s.Tiny {
		repeats = 2
	}
	longest, full := workloads[len(workloads)-1], workloads[0]
	full.requests = longest.rows() / full.rows()
	rows := max(kernels.Cell, longest.rows())
	capacity := kernels.Capacity{Rows: rows, Nodes: rows, Reads: rows, Listed: rows, Slots: 4 * rows, InFlight: 2}
	return withProgram(s.folder(m), m, func(program *kernels.Program) error {
		runner, err := device.Load(program, capacity)
		if err != nil {
			return err
		}
		defer runner.Close()
		for _, w := range slices.Compact(append(workloads, full)) {
			if err := timePass(runner.(*cuda.Runner), w.String(), string(variant), w.pass(m.Tokens), repeats); err != nil {
				return err
			}
		}
		p, started := full.pass(m.Tokens), time.Now()
		runner.Start(p)
		for range repeats - 1 {
			runner.Start(p)
			err = errors.Join(err, runner.Wait(p))
		}
		if err := errors.Join(err, runner.Wait(p)); err != nil {
			return err
		}
		cell{Table: rateTable, Row: full.String(), Column: string(variant), Value: float64(repeats*full.rows()) / time.Since(started).Seconds()}.print()
		return nil
	})
}

// timePass prints the median time from Start to the end of Wait, and then the time of each kind of launch.
func timePass(runner *cuda.Runner, name, column string, p *kernels.Pass, repeats int) error {
	var times []time.Duration
	for range repeats {
		started := time.Now()
		runner.Start(p)
		if err := runner.Wait(p); err != nil {
			return err
		}
		times = append(times, time.Since(started))
	}
	slices.Sort(times)
	cell{Table: passTable, Row: name, Column: column, Value: times[repeats/2].Seconds() * 1e3}.print()

	timings, err := runner.Profile(p)
	for _, t := range timings {
		c := cell{Table: launchTable, Column: column, Value: t.Each.Seconds() * 1e6}
		// Products share a row whatever their tile, which then goes beside the time.
		if tile, product := strings.CutPrefix(t.Kernel, "gemm_"); product {
			_, size, _ := strings.Cut(tile, "_")
			t.Kernel, c.Text = fmt.Sprintf("product of %d rows,", len(p.Tokens)), fmt.Sprintf("%s (%s)", c.format(), size)
		}
		t.Kernel = strings.Replace(t.Kernel, "_wgmma", "", 1)
		c.Row = fmt.Sprintf("%s: %d × %s %s", name, t.Launches, t.Kernel, t.Shape)
		c.print()
	}
	return err
}
