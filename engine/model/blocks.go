package model

import "deg/kernels"

// embed is h = E[token].
func (b *builder) embed() {
	b.table = b.matrix("embed_tokens", b.EmbeddingRows, b.Hidden)
	b.stream = b.buffer("stream", b.Hidden)
	b.program.Add(&kernels.Embed{Out: b.stream, Table: b.table})
}

// attend is h += W_o attention(W_q x | W_k x | W_v x), with x = norm(h). The caller sets a's norms and gate.
func (b *builder) attend(a *kernels.Attention) {
	a.Heads, a.KVHeads, a.HeadSize, a.Rotated, a.Theta = b.Heads, b.KVHeads, b.HeadSize, b.Rotated, b.Theta
	a.In = b.project("input_layernorm",
		b.matrix("self_attn.q_proj", b.Heads*a.QueryStride(), b.Hidden),
		b.matrix("self_attn.k_proj", b.KVHeads*b.HeadSize, b.Hidden),
		b.matrix("self_attn.v_proj", b.KVHeads*b.HeadSize, b.Hidden))
	a.Out = b.buffer("mixed", b.Heads*b.HeadSize)
	b.program.Add(a)
	b.addToStream("self_attn.o_proj", a.Out)
}

// feedForward is h += W_down (silu(W_gate x) ⊙ W_up x), with x = norm(h).
func (b *builder) feedForward() {
	wide := b.buffer("feed-forward", b.MLP)
	b.program.Add(&kernels.Project{
		Out: wide, In: b.stream, Norm: b.norm("post_attention_layernorm", b.Hidden), Epilogue: kernels.SwiGLU,
		W: b.matrix("mlp.gate_proj", b.MLP, b.Hidden), Up: b.matrix("mlp.up_proj", b.MLP, b.Hidden),
	})
	b.addToStream("mlp.down_proj", wide)
}

// readOut is logits = E · norm(h), with the model's own head in place of E unless they are tied.
func (b *builder) readOut() {
	head := b.table
	if !b.Tied {
		head = b.matrix("lm_head", b.EmbeddingRows, b.Hidden)
	}
	b.program.Add(&kernels.Readout{In: b.stream, Norm: *b.norm("norm", b.Hidden), Table: head, Vocabulary: b.vocabulary})
}

// project gives [W₁ x | W₂ x | …] as one product, with x = norm(h).
func (b *builder) project(norm string, matrices ...kernels.Weights) kernels.Buffer {
	stacked := kernels.Stack(matrices...)
	width, _ := stacked.Shape()
	out := b.buffer("projected", width)
	b.program.Add(&kernels.Project{Out: out, In: b.stream, Norm: b.norm(norm, b.Hidden), W: stacked})
	return out
}

// addToStream is h += W in.
func (b *builder) addToStream(matrix string, in kernels.Buffer) {
	w := b.matrix(matrix, b.Hidden, b.program.Widths[in])
	b.program.Add(&kernels.Project{Out: b.stream, In: in, W: w, Epilogue: kernels.Residual})
}
