//go:build cuda

package cuda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"

	"deg/kernels"
	"deg/kernels/conformance"
	"deg/kernels/reference"
)

// selfTest checks each kernel that a program needs against the reference, unless it has passed on this device.
func (d *Device) selfTest(p *kernels.Program, learns bool) error {
	bare := *d
	bare.testing, bare.tune = true, false
	once := func(names string, test func() error) error {
		if _, passed := d.passed.Load(names); passed {
			return nil
		}
		if err := test(); err != nil {
			return fmt.Errorf("the self-test of %s failed: %w", names, err)
		}
		d.passed.Store(names, true)
		return nil
	}
	// The suite's cases, with the operation's head size and grouping but as few heads as those allow.
	suite := func(names string, op kernels.Op) error {
		return once(names, func() error {
			_, err := conformance.For(&kernels.Program{Widths: []int{64}, Ops: []kernels.Op{op}})[0].Accuracy(&bare)
			return err
		})
	}

	if err := suite("stage", &kernels.Embed{}); err != nil {
		return err
	}
	var tiles []tile
	if err := d.inContext(func() (err error) { tiles, err = d.tiles(); return err }); err != nil {
		return fmt.Errorf("%s: %w", d.Name(), err)
	}
	products := &productTest{}
	for _, t := range tiles {
		if err := once(t.kernel.name, func() error { return products.run(bare, t) }); err != nil {
			return err
		}
	}
	for _, op := range p.Ops {
		var err error
		switch op := op.(type) {
		case *kernels.Project:
			if hasAdapters(op) {
				err = once("adapt", func() error { return (&productTest{adapted: true}).run(bare, tiles[0]) })
			}
		case *kernels.Attention:
			few := *op
			few.Heads, few.KVHeads = op.Heads/op.KVHeads, 1
			_, name := d.variant.attention(op.HeadSize)
			err = suite(fmt.Sprintf("rotate_%d and %s", op.HeadSize, name), &few)
		case *kernels.DeltaNet:
			err = suite("delta_prepare, delta_advance and delta_chains",
				&kernels.DeltaNet{KeyHeads: 1, ValueHeads: op.ValueHeads / op.KeyHeads, HeadSize: op.HeadSize})
		case *kernels.Readout:
			err = suite("read_listed, read_vocabulary and read_answers", &kernels.Readout{})
		}
		if err != nil {
			return err
		}
	}
	if !learns {
		return nil
	}
	lesson := conformance.LessonFor(p)
	return once(lesson.Name, func() error {
		_, err := lesson.Accuracy(&bare)
		return err
	})
}

// productTest takes each tile through what single operations do not reach: norms that pass from one product to the
// next, several tiles in both directions, and more steps than a pipeline has stages. All must give the same bits.
type productTest struct {
	// adapted gives two rows in three an adapter, in runs of many lengths.
	adapted     bool
	program     *kernels.Program
	forest      conformance.Forest
	want, first conformance.Outcome
}

// The buffers of a productTest.
const (
	deepBuffer kernels.Buffer = iota
	streamBuffer
	gatedBuffer
	resultBuffer
)

func (t *productTest) prepare() (err error) {
	const rows, deep, stream, gated, result = 135, 832, 320, 64, 72
	random := rand.New(rand.NewPCG(5, 6))
	matrix := func(rows, columns int, mean, deviation float64) *kernels.Dense {
		m := &kernels.Dense{Cols: columns, Values: make([]float32, rows*columns)}
		for i := range m.Values {
			m.Values[i] = widen(narrow(float32(mean + deviation*random.NormFloat64())))
		}
		return m
	}
	norm := func() *kernels.Norm { return &kernels.Norm{Scale: matrix(1, stream, 1, 0.2).Values, Eps: 1e-6} }
	table := matrix(rows, stream, 0, 1)
	t.program = &kernels.Program{Widths: []int{deep, stream, gated, result}, Ops: []kernels.Op{
		&kernels.Embed{Out: deepBuffer, Table: matrix(rows, deep, 0, 1)},
		&kernels.Embed{Out: streamBuffer, Table: table},
		&kernels.Project{Out: streamBuffer, In: deepBuffer, W: matrix(stream, deep, 0, 0.1), Epilogue: kernels.Residual},
		&kernels.Project{
			Out: gatedBuffer, In: streamBuffer, Norm: norm(), Epilogue: kernels.SwiGLU,
			W: matrix(gated, stream, 0, 0.1), Up: matrix(gated, stream, 0, 0.1),
		},
		&kernels.Project{Out: streamBuffer, In: gatedBuffer, W: matrix(stream, gated, 0, 0.2), Epilogue: kernels.Residual},
		&kernels.Project{Out: resultBuffer, In: streamBuffer, Norm: norm(), W: matrix(result, stream, 0, 0.1)},
		&kernels.Readout{In: streamBuffer, Norm: *norm(), Table: table, Vocabulary: rows},
	}}
	for row := range rows {
		t.forest.Branch(row-1, int32(row))
		t.forest.Adapt(row, int32(math.Sqrt(float64(row)))%3)
	}
	for _, op := range t.program.Ops {
		if p, ok := op.(*kernels.Project); ok && t.adapted && p.Epilogue != kernels.SwiGLU {
			out, in := p.W.Shape()
			for range 2 {
				p.Adapters = append(p.Adapters, &kernels.LowRank{Down: matrix(kernels.Rank, in, 0, 0.1).Values, Up: matrix(kernels.Rank, out, 0, 0.2).Values})
			}
		}
	}
	t.want, err = conformance.Schedule{}.Run(reference.Device{}, t.program, &t.forest, resultBuffer)
	return err
}

func (t *productTest) run(d Device, only tile) error {
	if t.program == nil {
		if err := t.prepare(); err != nil {
			return err
		}
	}
	d.only = &only
	got, err := conformance.Schedule{}.Run(&d, t.program, &t.forest, resultBuffer)
	if err != nil {
		return err
	}
	for row := range got {
		var errors, energy float64
		for i, want := range t.want[row].Rows[0] {
			errors += math.Pow(float64(got[row].Rows[0][i]-want), 2)
			energy += math.Pow(float64(want), 2)
		}
		if relative := math.Sqrt(errors / energy); !(relative <= d.Tolerance()) {
			return fmt.Errorf("row %d has an error of %.2g on %s, tolerance %.2g", row, relative, d.Name(), d.Tolerance())
		}
	}
	if t.first == nil {
		t.first = got
	} else if !reflect.DeepEqual(got, t.first) {
		return fmt.Errorf("its bits differ from the first tile's on %s, so results would depend on the batch", d.Name())
	}
	return nil
}
