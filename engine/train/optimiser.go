package train

import (
	"errors"
	"math"

	"deg/engine/heads"
	"deg/kernels/dense"
)

// optimiser is AdamW, with a running average of the parameters, which does better than their last values.
type optimiser struct {
	parameters []*heads.Parameter
	// These follow the parameters.
	means, squares, averages [][]float32
	// typical is a running mean of the gradient's length.
	typical float32
}

func newOptimiser(parameters []*heads.Parameter) *optimiser {
	o := &optimiser{parameters: parameters}
	for _, p := range parameters {
		o.means, o.squares = append(o.means, make([]float32, len(p.Values))), append(o.squares, make([]float32, len(p.Values)))
		o.averages = append(o.averages, append([]float32(nil), p.Values...))
	}
	return o
}

// step uses up the gradients. It counts from 1, and the average reaches back about so many steps.
func (o *optimiser) step(number int, rate, decay, memory float64) error {
	const forgetMean, forgetSquare = 0.1, 0.01
	var total float64
	for _, p := range o.parameters {
		total += float64(dense.Dot(p.Gradient.Values, p.Gradient.Values))
	}
	length := float32(math.Sqrt(total))
	if !(length <= math.MaxFloat32) {
		return errors.New("the gradient is no longer a finite number; try a lower --learning-rate")
	}
	// One odd batch must not undo many steps, so none counts for more than twice the usual.
	clip := float32(1)
	if number > 1 && length > 2*o.typical && o.typical > 0 {
		clip = 2 * o.typical / length
	}
	o.typical += (clip*length - o.typical) / float32(min(number, 20))
	unbiased := math.Sqrt(1-math.Pow(1-forgetSquare, float64(number))) / (1 - math.Pow(1-forgetMean, float64(number)))
	blend := float32(1 / min(float64(number), memory))
	return inParallel(len(o.parameters), func(k int) error {
		p := o.parameters[k]
		values, size, kept := p.Values, p.Rate*float32(rate*unbiased), 1-p.Rate*float32(rate*decay)
		gradient, means, squares, averages := p.Gradient.Values[:len(values)], o.means[k][:len(values)], o.squares[k][:len(values)], o.averages[k][:len(values)]
		for i := range values {
			g := clip*gradient[i] + 1e-15 // keeps the running means of unused parameters from becoming denormal
			mean, square := means[i]+forgetMean*(g-means[i]), squares[i]+forgetSquare*(g*g-squares[i])
			value := kept*values[i] - size*mean/(float32(math.Sqrt(float64(square)))+1e-7)
			values[i], gradient[i], means[i], squares[i] = value, 0, mean, square
			averages[i] += blend * (value - averages[i])
		}
		return nil
	})
}

// swap exchanges the parameters' values with their averages.
func (o *optimiser) swap() {
	for k, p := range o.parameters {
		for i := range p.Values {
			p.Values[i], o.averages[k][i] = o.averages[k][i], p.Values[i]
		}
	}
}
