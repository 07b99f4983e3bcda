package heads

import (
	"math/rand/v2"
	"slices"

	"deg/kernels/dense"
)

// Value is a matrix within a computation.
type Value struct {
	dense.Matrix
	// Slope is the loss's gradient with respect to the value. It has no Values where none is needed.
	Slope     dense.Matrix
	parameter *Parameter
}

// Constant is a value that has no gradient.
func Constant(m dense.Matrix) *Value { return &Value{Matrix: m} }

func (v *Value) varies() bool { return v.Slope.Values != nil }

// view takes the same part of a value and of its slope.
func (v *Value) view(part func(dense.Matrix) dense.Matrix) *Value {
	viewed := &Value{Matrix: part(v.Matrix)}
	if v.varies() {
		viewed.Slope = part(v.Slope)
	}
	return viewed
}

// Part views some of the rows.
func (v *Value) Part(from, to int) *Value {
	return v.view(func(m dense.Matrix) dense.Matrix { return m.Slice(from, to) })
}

func (v *Value) columns(from, to int) *Value {
	return v.view(func(m dense.Matrix) dense.Matrix { return m.Columns(from, to) })
}

// folded views one row as several.
func (v *Value) folded(rows int) *Value {
	return v.view(func(m dense.Matrix) dense.Matrix { return dense.Of(m.Row(0), m.Cols/rows) })
}

// Tape notes how values were made, so that it can find their gradients. A nil Tape only computes.
type Tape struct {
	// Dropout is the share of features that are hidden, as drawn from Random.
	Dropout float64
	Random  *rand.Rand

	steps   []func()
	updates map[*Parameter][]func()
}

// Variable is an input whose gradient is wanted.
func (t *Tape) Variable(m dense.Matrix) *Value {
	v := &Value{Matrix: m}
	if t != nil {
		v.Slope = dense.New(m.Rows, m.Cols)
	}
	return v
}

func (t *Tape) zeros(rows, cols int) *Value { return t.Variable(dense.New(rows, cols)) }

// flow notes how to add to an input's slope. A parameter is shared between tapes, so its turn comes in Update.
func (t *Tape) flow(input *Value, add func(slope dense.Matrix)) {
	switch {
	case t == nil:
	case input.parameter != nil:
		if t.updates == nil {
			t.updates = map[*Parameter][]func(){}
		}
		t.updates[input.parameter] = append(t.updates[input.parameter], func() { add(input.parameter.Gradient) })
	case input.varies():
		t.steps = append(t.steps, func() { add(input.Slope) })
	}
}

// Backward carries the slopes that the caller has given the results back to every Variable.
func (t *Tape) Backward() {
	for _, step := range slices.Backward(t.steps) {
		step()
	}
}

// Update adds to a parameter's Gradient, after Backward. Different parameters may be updated at once.
func (t *Tape) Update(p *Parameter) {
	for _, add := range t.updates[p] {
		add()
	}
}
