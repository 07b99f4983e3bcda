package backward

import (
	"math"
	"slices"

	"deg/kernels"
	"deg/kernels/dense"
)

type rotation struct {
	half  int
	theta float64
}

// anglesOf gives each row's cosines and then its sines.
func (t *tape) anglesOf(op *kernels.Attention) dense.Matrix {
	r := rotation{op.Rotated / 2, op.Theta}
	angles, known := t.angles[r]
	if !known {
		angles = dense.New(t.rows, op.Rotated)
		for i := range r.half {
			frequency := math.Pow(r.theta, -float64(i)/float64(r.half))
			for _, node := range t.pass.Nodes {
				for k := int32(0); node.Live() && k < node.Len; k++ {
					sin, cos := math.Sincos(float64(node.Position+k) * frequency)
					row := angles.Row(int(node.Row + k))
					row[i], row[r.half+i] = float32(cos), float32(sin)
				}
			}
		}
		t.angles[r] = angles
	}
	return angles
}

// turn applies a row's rotary position, or with a direction of -1 undoes it.
func turn(x, angles []float32, direction float32) {
	half := len(angles) / 2
	first, second, sines := x[:half], x[half:][:half], angles[half:][:half]
	for i, cos := range angles[:half] {
		sin := direction * sines[i]
		first[i], second[i] = first[i]*cos-second[i]*sin, second[i]*cos+first[i]*sin
	}
}

// attending is one key head of one family.
type attending struct {
	*tape
	op         *kernels.Attention
	head       int
	in, angles dense.Matrix
	scratch    *[12]dense.Matrix

	// These follow the positions of the current node's path. Its live part starts at trunk.
	keys, values dense.Matrix
	slots, rows  []int32
	trunk        int
}

func (t *tape) attention(op *kernels.Attention, in dense.Matrix) {
	angles := t.anglesOf(op)
	t.host.Each(len(t.families)*op.KVHeads, func(task int) {
		family, longest := t.families[task/op.KVHeads], 0
		for _, n := range family {
			longest = max(longest, int(t.pass.Nodes[n].Position+t.pass.Nodes[n].Len))
		}
		scratch := t.scratch.Get().(*[12]dense.Matrix)
		defer t.scratch.Put(scratch)
		a := &attending{
			tape: t, op: op, head: task % op.KVHeads, in: in, angles: angles, scratch: scratch,
			keys: scratch[0].Zeros(longest+8, op.HeadSize), values: scratch[1].Zeros(longest+8, op.HeadSize),
			slots: slices.Repeat([]int32{kernels.None}, longest), rows: make([]int32, longest), trunk: int(t.pass.Nodes[family[0]].Position),
		}
		for _, n := range family {
			a.loadPath(n)
			a.node(&t.pass.Nodes[n])
		}
		for _, n := range family {
			a.finishKeys(&t.pass.Nodes[n])
		}
	})
}

func (a *attending) loadPath(n int32) {
	for ; n != kernels.None; n = a.pass.Nodes[n].Parent {
		node := &a.pass.Nodes[n]
		for k := range node.Len {
			if at := int(node.Position + k); a.slots[at] != node.Slot+k {
				a.slots[at], a.rows[at] = node.Slot+k, node.Row+k
				a.host.Memory(a.op, node.Slot+k, a.head, a.keys.Row(at), a.values.Row(at))
			}
		}
	}
}

// node finds the gradient of a node's queries, and adds to those of the live keys and values that they saw.
func (a *attending) node(node *kernels.Node) {
	op, size, group := a.op, a.op.HeadSize, a.op.Heads/a.op.KVHeads
	count, length := int(node.Len)*group, int(node.Position+node.Len)
	dIn, scale := a.slope(op.In), float32(1/math.Sqrt(float64(size)))
	// A query is one head of one token.
	place := func(i int) (row, head int) { return int(node.Row) + i/group, a.head*group + i%group }

	queries, dOut := a.scratch[2].Resize(count, size), a.scratch[3].Resize(count, size)
	for i := range count {
		row, head := place(i)
		normalise(queries.Row(i), a.in.Row(row)[head*op.QueryStride():][:size], op.QueryNorm)
		turn(queries.Row(i), a.angles.Row(row), 1)
		dense.Scale(queries.Row(i), queries.Row(i), scale)
		copy(dOut.Row(i), a.slope(op.Out).Row(row)[head*size:])
	}
	whole := (length + 7) &^ 7 // the products are faster so, and what is past a query's own position is cleared
	keys, values := a.keys.Slice(0, whole), a.values.Slice(0, whole)
	weights, dScores := a.scratch[4].Zeros(count, whole), a.scratch[5].Zeros(count, whole)
	dense.AddDots(weights, queries, keys)
	for i := range count {
		seen := int(node.Position) + i/group + 1
		dense.Softmax(weights.Row(i)[:seen])
		clear(weights.Row(i)[seen:])
	}
	if op.Gated {
		mixed := a.scratch[6].Zeros(count, size)
		dense.AddProduct(mixed, weights, values)
		for i := range count {
			row, head := place(i)
			at := head*op.QueryStride() + size
			for d, gate := range a.in.Row(row)[at:][:size] {
				open := dense.Sigmoid(gate)
				dOut.Row(i)[d] *= open
				dIn.Row(row)[at+d] += dOut.Row(i)[d] * mixed.Row(i)[d] * (1 - open)
			}
		}
	}
	dense.AddDots(dScores, dOut, values)
	for i := range count {
		w, d := weights.Row(i), dScores.Row(i)
		mean := dense.Dot(w, d)
		dense.Multiply(d, d, w, 1)
		dense.AddScaled(d, w, -mean)
	}

	dQueries := a.scratch[6].Zeros(count, size)
	dense.AddProduct(dQueries, dScores, keys)
	for i := range count {
		row, head := place(i)
		dense.Scale(dQueries.Row(i), dQueries.Row(i), scale)
		turn(dQueries.Row(i), a.angles.Row(row), -1)
		addUnnormed(dIn.Row(row)[head*op.QueryStride():][:size], dQueries.Row(i), a.in.Row(row)[head*op.QueryStride():][:size], op.QueryNorm)
	}
	dKeys, dValues := a.scratch[7].Zeros(length-a.trunk, size), a.scratch[8].Zeros(length-a.trunk, size)
	dense.AddTransposedProduct(dKeys, dScores.Columns(a.trunk, length), queries)
	dense.AddTransposedProduct(dValues, weights.Columns(a.trunk, length), dOut)
	keysAt, valuesAt, _ := op.Layout()
	for i, row := range a.rows[a.trunk:length] {
		dense.AddScaled(dIn.Row(int(row))[keysAt+a.head*size:][:size], dKeys.Row(i), 1)
		dense.AddScaled(dIn.Row(int(row))[valuesAt+a.head*size:][:size], dValues.Row(i), 1)
	}
}

// finishKeys takes the gradient of a node's keys back through their rotation and norm.
func (a *attending) finishKeys(node *kernels.Node) {
	keysAt, _, _ := a.op.Layout()
	at, turned := keysAt+a.head*a.op.HeadSize, a.scratch[2].Resize(1, a.op.HeadSize).Row(0)
	for row := int(node.Row); row < int(node.Row+node.Len); row++ {
		slope := a.slope(a.op.In).Row(row)[at:][:a.op.HeadSize]
		copy(turned, slope)
		clear(slope)
		turn(turned, a.angles.Row(row), -1)
		addUnnormed(slope, turned, a.in.Row(row)[at:][:a.op.HeadSize], a.op.KeyNorm)
	}
}
