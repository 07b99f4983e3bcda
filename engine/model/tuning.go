package model

import (
	"fmt"
	"slices"

	"deg/kernels"
)

// TapCount is how many depths of the stream make up a token's features.
const TapCount = 4

// tapDepths are in thirtieths of the layers. Tuned models' heads depend on them.
var tapDepths = [TapCount]int{0, 12, 20, 27}

// layerStarts gives the index of each layer's first operation, which projects for its mixer.
func layerStarts(p *kernels.Program) (starts []int) {
	for i, op := range p.Ops {
		switch op.(type) {
		case *kernels.Attention, *kernels.DeltaNet:
			starts = append(starts, i-1)
		}
	}
	return starts
}

// AddTaps makes a program give the features that heads read.
func AddTaps(p *kernels.Program) {
	starts, stream := layerStarts(p), p.Ops[0].(*kernels.Embed).Out
	for i, depth := range slices.Backward(tapDepths[:]) {
		at := starts[len(starts)*depth/30]
		p.Ops = slices.Insert(p.Ops, at, kernels.Op(&kernels.Tap{In: stream, At: i * p.Widths[stream]}))
	}
}

// Site is a product that takes an adapter's term.
type Site struct {
	// Name is "layers.7.in", "layers.7.out" or "layers.7.down".
	Name string
	*kernels.Project
}

// Sites lists the products that adapters act on. The first fifth of the layers has none, which shortens the
// backward pass, and neither has SwiGLU, which lets a device add the term after a fused product.
func Sites(p *kernels.Program) (sites []Site) {
	starts := layerStarts(p)
	for layer := len(starts) / 5; layer < len(starts); layer++ {
		roles := []string{"in", "out", "down"}
		for _, op := range p.Ops[starts[layer]:] {
			if project, ok := op.(*kernels.Project); ok && project.Epilogue != kernels.SwiGLU && len(roles) > 0 {
				sites, roles = append(sites, Site{fmt.Sprintf("layers.%d.%s", layer, roles[0]), project}), roles[1:]
			}
		}
	}
	return sites
}
