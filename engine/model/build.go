package model

import (
	"fmt"
	"iter"
	"slices"

	"deg/kernels"
	"deg/weights"
)

var architectures = map[weights.Architecture]func(*builder){weights.Llama: llama, weights.Qwen35: qwen35}

// Build gives a checkpoint's forward pass over a tokenizer of the given size. The program reads its matrices from
// the checkpoint, which must stay open until a device has loaded it.
func Build(c *weights.Checkpoint, vocabulary int) (*kernels.Program, error) {
	if vocabulary < 1 || vocabulary > c.Config.EmbeddingRows {
		return nil, fmt.Errorf("%s: the tokenizer has %d tokens but the model has %d; use the tokenizer.json that came with it",
			c.Dir, vocabulary, c.Config.EmbeddingRows)
	}
	b := &builder{Config: c.Config, checkpoint: c, vocabulary: vocabulary, buffers: map[bufferKey]kernels.Buffer{}}
	architectures[c.Config.Architecture](b)
	if b.err != nil {
		return nil, b.err
	}
	for _, op := range b.program.Ops {
		if p, ok := op.(*kernels.Project); ok {
			if rows, cols := p.W.Shape(); cols%64 != 0 || rows%8 != 0 {
				return nil, fmt.Errorf("%s has a projection from %d to %d values, and the kernels need multiples of 64 and 8; "+
					"choose another model", c.Dir, cols, rows)
			}
		}
	}
	return &b.program, nil
}

// builder reads tensors and adds operations. It keeps its first error and carries on with empty tensors, so that
// the architectures need no error handling.
type builder struct {
	weights.Config
	checkpoint *weights.Checkpoint
	vocabulary int
	// normOffset is added to the stored weights of a norm.
	normOffset float32

	program kernels.Program
	buffers map[bufferKey]kernels.Buffer
	stream  kernels.Buffer
	table   kernels.Weights
	// prefix leads the names of the current layer's tensors.
	prefix string
	err    error
}

type bufferKey struct {
	role  string
	width int
}

// buffer gives the buffer for a role, which all layers share.
func (b *builder) buffer(role string, width int) kernels.Buffer {
	key := bufferKey{role, width}
	if _, found := b.buffers[key]; !found {
		b.buffers[key] = b.program.NewBuffer(width)
	}
	return b.buffers[key]
}

// layers yields each layer's mixer, and meanwhile tensors are looked up in that layer.
func (b *builder) layers() iter.Seq[weights.Mixer] {
	return func(yield func(weights.Mixer) bool) {
		defer func() { b.prefix = "" }()
		for layer, mixer := range b.Layers {
			if b.prefix = fmt.Sprintf("layers.%d.", layer); !yield(mixer) {
				return
			}
		}
	}
}

func (b *builder) tensor(name string, dims ...int) *weights.Tensor {
	var t *weights.Tensor
	if b.err == nil {
		t, b.err = b.checkpoint.Tensor(b.prefix + name)
	}
	if b.err == nil && !slices.Equal(t.Dims, dims) {
		b.err = fmt.Errorf("%s: tensor %s has shape %v but config.json calls for %v; use files from one checkpoint",
			b.checkpoint.Dir, b.prefix+name, t.Dims, dims)
	}
	if b.err != nil {
		return &weights.Tensor{}
	}
	return t
}

func (b *builder) matrix(module string, rows, cols int) kernels.Weights {
	return b.tensor(module+".weight", rows, cols)
}

func (b *builder) values(name string, dims ...int) (values []float32) {
	if t := b.tensor(name, dims...); b.err == nil {
		values, b.err = t.Values()
	}
	return values
}

func (b *builder) norm(module string, width int) *kernels.Norm {
	scale := b.values(module+".weight", width)
	for i := range scale {
		scale[i] += b.normOffset
	}
	return &kernels.Norm{Scale: scale, Eps: b.Eps}
}
