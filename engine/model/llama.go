package model

import "deg/kernels"

// llama is the plain transformer, as in SmolLM2:
//
//	h = E[token]
//	each layer:  h += W_o attention(rope(W_q x), rope(W_k x), W_v x)    with x = norm(h)
//	             h += W_down (silu(W_gate x) ⊙ W_up x)                  with x = norm(h)
//	logits = E · norm(h)
func llama(b *builder) {
	b.embed()
	for range b.layers() {
		b.attend(&kernels.Attention{})
		b.feedForward()
	}
	b.readOut()
}
