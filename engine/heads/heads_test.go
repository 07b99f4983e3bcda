package heads

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"deg/kernels/dense"
)

// TestGradients holds the tape to central differences, along a random direction of each parameter and input.
func TestGradients(t *testing.T) {
	const features, words, options = 64, 7, 5
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(rows, cols int) dense.Matrix {
		m := dense.New(rows, cols)
		for i := range m.Values {
			m.Values[i] = float32(random.NormFloat64())
		}
		return m
	}
	store := &Store{Random: random}
	h := New(store, features)
	field := h.Field("f", options)
	var tokens [][][]float32
	for i := range words {
		tokens = append(tokens, [][]float32{noise(1, features).Values, noise(1, features).Values}[:1+i%2])
	}
	h.Standardise([][]float32{tokens[0][0], tokens[1][0], tokens[2][0], tokens[3][0], tokens[4][0], tokens[5][0]})
	for _, p := range store.Parameters {
		if p.Rate > 0 { // none may stay at zero, or what comes before it would have no gradient
			p.Add(noise(p.Rows, p.Cols), 0.3/float32(math.Sqrt(float64(p.Cols))))
		}
	}
	branches, listed, pooled := noise(3, features), noise(1, 9), noise(options, features)
	wordClues, optionClues := noise(words-1, WordClues), noise(options, OptionClues)
	weights := []dense.Matrix{noise(words-1, roles), noise(1, 1), noise(options, 1), noise(options, 1), noise(2, 1)}

	run := func(tape *Tape) (loss float64, inputs []*Value) {
		tape.Dropout, tape.Random = 0.2, rand.New(rand.NewPCG(3, 4))
		inputs = []*Value{tape.Variable(branches), tape.Variable(listed)}
		b, w := h.Branches(tape, inputs[0]), h.Words(tape, tokens)
		setting, pick := Setting{field, h.Anchor(tape, w, 1, 3)}, func(row, col int) []int { return []int{row, 8 - col} }
		scores, none := h.Point(tape, b.Part(0, 1), setting, w.Part(1, words), wordClues, tape.Means(inputs[1], words-1, 1, pick))
		ranks := h.Rank(tape, b.Part(0, 1), setting, h.Context(tape, slices.Concat(tokens...)), h.Topics(tape, pooled),
			optionClues, tape.Means(inputs[1], options, Spellings, pick))
		for i, result := range []*Value{scores, none, ranks[0], ranks[1], h.Judge(tape, b.Part(1, 3), setting)} {
			loss += float64(dense.Dot(result.Values, weights[i].Values))
			result.Slope.Copy(weights[i])
		}
		return loss, inputs
	}
	tape := &Tape{}
	_, inputs := run(tape)
	tape.Backward()
	check := func(name string, values, gradient dense.Matrix) {
		// Part of the direction is the gradient's own, so that the slope stands well above rounding.
		direction := noise(values.Rows, values.Cols)
		direction.Add(gradient, dense.InverseRMS(gradient.Values, 1e-20))
		want := float64(dense.Dot(gradient.Values, direction.Values))
		step := float32(0.005 / math.Abs(want))
		values.Add(direction, step)
		above, _ := run(&Tape{})
		values.Add(direction, -2*step)
		below, _ := run(&Tape{})
		values.Add(direction, step)
		if got := (above - below) / 2 / float64(step); !(math.Abs(got/want-1) < 0.02) {
			t.Errorf("%s: the loss has a slope of %g, and the tape says %g", name, got, want)
		}
	}
	for _, p := range store.Parameters {
		if tape.Update(p); p.Rate > 0 {
			check(p.Name, p.Matrix, p.Gradient)
		}
	}
	check("branches", branches, inputs[0].Slope)
	check("listed", listed, inputs[1].Slope)
}
