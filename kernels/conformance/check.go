package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"deg/kernels"
	"deg/kernels/reference"
)

// The buffers of a case's program.
const (
	input kernels.Buffer = iota
	output
)

// program embeds each token's row of inputs and applies the operation.
func (c Case) program(inputs, residual *kernels.Dense) *kernels.Program {
	p := &kernels.Program{Widths: []int{c.inputs, residual.Cols}}
	p.Add(&kernels.Embed{Out: input, Table: inputs}, &kernels.Embed{Out: output, Table: residual})
	if c.op != nil {
		p.Add(c.op)
	}
	if _, ok := c.op.(*kernels.Tap); ok {
		p.Add(&kernels.Tap{In: output})
	}
	if _, ok := c.op.(*kernels.Readout); !ok {
		const width = 64
		unread := p.NewBuffer(width)
		table := &kernels.Dense{Cols: width, Values: make([]float32, width*width)}
		p.Add(&kernels.Readout{In: unread, Norm: kernels.Norm{Scale: make([]float32, width), Eps: 1}, Table: table, Vocabulary: width})
	}
	return p
}

// outputs is the width of the operation's output.
func (c Case) outputs() int {
	outputs := c.inputs
	switch op := c.op.(type) {
	case *kernels.Project:
		outputs, _ = op.W.Shape()
	case *kernels.Attention:
		outputs = op.Heads * op.HeadSize
	case *kernels.DeltaNet:
		outputs = op.ValueHeads * op.HeadSize
	}
	return outputs
}

func (c Case) tables() (inputs, residual *kernels.Dense) {
	random := rand.New(rand.NewPCG(3, 4))
	return randomMatrix(random, c.forest.Len(), c.inputs, 1), randomMatrix(random, c.forest.Len(), c.outputs(), 0.5)
}

// Accuracy returns the device's largest error on any token, relative to the reference's typical output. It is an
// error for that to pass twice the device's tolerance, or for the error over all tokens to pass it once.
func (c Case) Accuracy(d kernels.Device) (float64, error) {
	inputs, residual := c.tables()
	got, err := Schedule{Rows: c.forest.Len() * 3 / 4}.Run(d, c.program(inputs, residual), c.forest, input, output)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", c.Name, err)
	}
	// The reference starts from the inputs as the device rounded them, so that only the operation is judged.
	inputs.Values = inputs.Values[:0]
	for _, token := range got {
		inputs.Values = append(inputs.Values, token.Rows[0]...)
	}
	program := c.program(inputs, residual)
	want, err := Schedule{}.Run(reference.Device{}, program, c.forest.joined(), input, output)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", c.Name, err)
	}

	var worst, errors, energy, count float64
	for t := range want {
		a, b := got[t].Rows[1], want[t].Rows[1]
		switch c.op.(type) {
		case *kernels.Tap:
			a, b = got[t].Features, want[t].Features
		case *kernels.Readout:
			a, b = got[t].Scores, want[t].Scores
			if err := checkSample(got[t], c.forest.tokens[t].reads, d.Tolerance()); err != nil {
				return 0, fmt.Errorf("%s, token %d: %w", c.Name, t, err)
			}
		}
		var tokenErrors, tokenEnergy float64
		for i := range b {
			tokenErrors += float64(a[i]-b[i]) * float64(a[i]-b[i])
			tokenEnergy += float64(b[i]) * float64(b[i])
		}
		errors, energy, count = errors+tokenErrors, energy+tokenEnergy, count+float64(len(b))
		if len(b) > 0 {
			worst = max(worst, math.Sqrt(tokenErrors/max(tokenEnergy, energy/count*float64(len(b)))))
		}
	}
	if overall := math.Sqrt(errors / energy); !(overall <= d.Tolerance() && worst <= 2*d.Tolerance()) {
		return worst, fmt.Errorf("%s is wrong on %s: error %.2g overall and %.2g on one token, tolerance %.2g",
			c.Name, d.Name(), overall, worst, d.Tolerance())
	}
	return worst, nil
}

// checkSample holds a sample to the device's own scores for the allowed tokens, which the read before it lists.
// The reference's sample would differ whenever two tokens are within rounding of each other.
func checkSample(got TokenOutcome, reads []Read, tolerance float64) error {
	if len(got.Sampled) == 0 {
		return nil
	}
	sample, allowed := reads[len(reads)-1], reads[len(reads)-2].Listed
	scores := slices.Clone(got.Scores[len(got.Scores)-len(allowed):])
	for i, token := range allowed {
		scores[i] += sample.Temperature * kernels.Gumbel(sample.Seed, token)
	}
	picked := slices.Index(allowed, got.Sampled[0])
	if picked < 0 || float64(slices.Max(scores)-scores[picked]) > 4*tolerance {
		return fmt.Errorf("sampled %d, which is not the best allowed token", got.Sampled[0])
	}
	return nil
}

// Invariance checks that each token gets the same bits in one pass, in many, and with its path alone. Twins are
// devices that must agree with d, such as the same one with other thread counts.
func (c Case) Invariance(d kernels.Device, twins ...kernels.Device) error {
	program := c.program(c.tables())
	want, err := Schedule{}.Run(d, program, c.forest, output)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	compare := func(d kernels.Device, s Schedule, f *Forest, numbers []int) error {
		got, err := s.Run(d, program, f, output)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		for i := range got {
			t := i
			if numbers != nil {
				t = numbers[i]
			}
			if !reflect.DeepEqual(got[i], want[t]) {
				return fmt.Errorf("%s on %s: token %d changes with schedule %+v over %d tokens", c.Name, d.Name(), t, s, f.Len())
			}
		}
		return nil
	}
	for _, s := range []Schedule{{Rows: 1, Seed: 1}, {Rows: 30, Seed: 2}} {
		if err := compare(d, s, c.forest, nil); err != nil {
			return err
		}
	}
	for _, twin := range twins {
		if err := compare(twin, Schedule{Rows: 100, Seed: 3}, c.forest, nil); err != nil {
			return err
		}
	}
	alone, numbers := c.forest.path(c.forest.Len() / 2)
	if err := compare(d, Schedule{}, alone, numbers); err != nil {
		return err
	}
	return c.matchesStock(d, want)
}

// matchesStock checks that the tokens which get no term have the bits of a program without adapters.
func (c Case) matchesStock(d kernels.Device, got Outcome) error {
	op, ok := c.op.(*kernels.Project)
	if !ok || len(op.Adapters) == 0 {
		return nil
	}
	stock := *op
	stock.Adapters, c.op = nil, &stock
	want, err := Schedule{}.Run(d, c.program(c.tables()), c.forest, output)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	for i, t := range c.forest.tokens {
		if op.Term(t.adapter) == nil && !reflect.DeepEqual(got[i], want[i]) {
			return fmt.Errorf("%s on %s: token %d gets no term, but changes with the program's adapters", c.Name, d.Name(), i)
		}
	}
	return nil
}

// SelfTest checks the accuracy of each case, and names the first that fails.
func SelfTest(d kernels.Device, cases []Case) error {
	for _, c := range cases {
		if _, err := c.Accuracy(d); err != nil {
			return fmt.Errorf("kernel self-test: %w", err)
		}
	}
	return nil
}
