package heads

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"deg/engine/model"
	"deg/kernels"
	"deg/kernels/dense"
	"deg/weights"
)

// The parts of a tuned model lead the names of their arrays.
const (
	GeneralPart = "general."
	WriterPart  = "writer."
)

// SchemaPart is the part that serves one of the manifest's Schemas.
func SchemaPart(index int) string { return fmt.Sprintf("schema%d.", index) }

// Parameter is a matrix that training sets.
type Parameter struct {
	Value
	Name     string
	Gradient dense.Matrix
	// Rate is its share of the learning rate.
	Rate float32
}

// Store gives out the parameters of one part of a tuned model. It keeps its first error.
type Store struct {
	Arrays map[string]weights.Array
	Part   string
	// Random, for training, draws what Arrays lacks. The parameters are then copies, with gradients.
	Random *rand.Rand

	Parameters []*Parameter
	Err        error
}

// get gives a parameter, and whether it is new. A new one is drawn with the given standard deviation.
func (s *Store) get(name string, rows, cols int, spread, rate float64) (p *Parameter, fresh bool) {
	p = &Parameter{Name: name, Rate: float32(rate)}
	p.parameter, s.Parameters = p, append(s.Parameters, p)
	array, found := s.Arrays[s.Part+name]
	if fits := slices.Equal(array.Dims, []int{rows, cols}); fits && s.Random == nil {
		p.Matrix = dense.Of(array.Values, cols)
		return p, false
	} else if !fits && (found || s.Random == nil) && s.Err == nil {
		s.Err = fmt.Errorf("the tuned model has no tensor %s of shape [%d %d], which its base model calls for", s.Part+name, rows, cols)
	}
	p.Matrix, p.Gradient = dense.New(rows, cols), dense.New(rows, cols)
	copy(p.Values, array.Values)
	for i := 0; !found && s.Random != nil && spread != 0 && i < len(p.Values); i++ {
		p.Values[i] = float32(s.Random.NormFloat64() * spread)
	}
	return p, !found
}

// Adapter gives a program its next adapter, whose id is given. For training it also gives the terms' gradients, by
// operation.
func (s *Store) Adapter(p *kernels.Program, id int32) []*kernels.LowRank {
	gradients := make([]*kernels.LowRank, len(p.Ops))
	for _, site := range model.Sites(p) {
		outputs, inputs := site.W.Shape()
		down, _ := s.get(site.Name+".down", kernels.Rank, inputs, 1/math.Sqrt(float64(inputs)), 28/math.Sqrt(float64(inputs)))
		up, _ := s.get(site.Name+".up", kernels.Rank, outputs, 0, s.typical(site.W)/0.024)
		site.Adapters = append(site.Adapters[:id-1], &kernels.LowRank{Down: down.Values, Up: up.Values})
		gradients[slices.Index(p.Ops, kernels.Op(site.Project))] = &kernels.LowRank{Down: down.Gradient.Values, Up: up.Gradient.Values}
	}
	return gradients
}

// typical is the size of a matrix's weights, which differs tenfold between models and sets how far a step should go.
func (s *Store) typical(w kernels.Weights) float64 {
	if s.Random == nil {
		return 0
	}
	rows, cols := w.Shape()
	values := make([]float32, min(rows, 64)*cols)
	if err := w.ReadRows(values, 0); err != nil && s.Err == nil {
		s.Err = err
	}
	return 1 / float64(dense.InverseRMS(values, 1e-12))
}

// linear is x Wᵀ + b.
type linear struct{ weight, bias *Parameter }

// linear starts with outputs that are gain times as large as its inputs. Steps are smaller for more inputs, since
// theirs add up.
func (s *Store) linear(name string, inputs, outputs int, gain float64) (l linear) {
	l.weight, _ = s.get(name+".weight", outputs, inputs, gain/math.Sqrt(float64(inputs)), min(1.5, 8/math.Sqrt(float64(inputs))))
	l.bias, _ = s.get(name+".bias", 1, outputs, 0, 3)
	return l
}

func (t *Tape) linear(l linear, x *Value) *Value {
	return t.sum(t.dots(x, &l.weight.Value), &l.bias.Value)
}
