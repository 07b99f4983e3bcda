package reference

import "deg/kernels"

func (r *runner) project(op *kernels.Project) (step, error) {
	w, err := r.matrix(op.W)
	up := w
	if err == nil && op.Epilogue == kernels.SwiGLU {
		up, err = r.matrix(op.Up)
	}
	return func(p *kernels.Pass) {
		x := make([][]float32, len(p.Tokens))
		for i := range x {
			x[i] = normed(r.row(op.In, i), op.Norm)
		}
		y := r.product(x, w)
		var gated [][]float32
		if op.Epilogue == kernels.SwiGLU {
			gated = r.product(x, up)
		}
		for _, node := range p.Nodes {
			if term := op.Term(node.Adapter); term != nil && node.Live() {
				for i := node.Row; i < node.Row+node.Len; i++ {
					adapt(y[i], x[i], term)
				}
			}
		}
		for i := range y {
			out := r.row(op.Out, i)
			for n, v := range y[i] {
				switch op.Epilogue {
				case kernels.Store:
					out[n] = v
				case kernels.Residual:
					out[n] += v
				case kernels.SwiGLU:
					out[n] = silu(v) * gated[i][n]
				}
			}
		}
	}, err
}

func adapt(y, x []float32, term *kernels.LowRank) {
	for k := range kernels.Rank {
		inner := dot(x, term.Down[k*len(x):])
		for n := range y {
			y[n] += inner * term.Up[k*len(y)+n]
		}
	}
}

// product gives y[i][n] = x[i] · w[n]. Tiles at the edges repeat the last row, so every sum takes the same code.
func (r *runner) product(x [][]float32, w *kernels.Dense) [][]float32 {
	outputs, _ := w.Shape()
	y := make([][]float32, len(x))
	for i := range y {
		y[i] = make([]float32, outputs)
	}
	r.each((outputs+3)/4, func(tile int) {
		var weights [4][]float32
		for j := range weights {
			weights[j] = row(w, min(4*tile+j, outputs-1))
		}
		for i := 0; i < len(x); i += 2 {
			next := min(i+1, len(x)-1)
			first, second := dots(x[i], x[next], &weights)
			copy(y[i][4*tile:], first[:])
			copy(y[next][4*tile:], second[:])
		}
	})
	return y
}

// dots keeps eight sums in flight, which is several times faster than one after another.
func dots(x, y []float32, w *[4][]float32) (xw, yw [4]float32) {
	y, w0, w1, w2, w3 := y[:len(x)], w[0][:len(x)], w[1][:len(x)], w[2][:len(x)], w[3][:len(x)]
	var x0, x1, x2, x3, y0, y1, y2, y3 float32
	for k, a := range x {
		b := y[k]
		x0, y0 = x0+a*w0[k], y0+b*w0[k]
		x1, y1 = x1+a*w1[k], y1+b*w1[k]
		x2, y2 = x2+a*w2[k], y2+b*w2[k]
		x3, y3 = x3+a*w3[k], y3+b*w3[k]
	}
	return [4]float32{x0, x1, x2, x3}, [4]float32{y0, y1, y2, y3}
}
