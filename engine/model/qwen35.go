package model

import (
	"deg/kernels"
	"deg/weights"
)

// qwen35 is dense Qwen3.5's text path. It differs from llama in three ways: most layers mix tokens with a Gated
// DeltaNet, attention normalises its queries and keys and gates its output, and norms multiply by 1 + w.
func qwen35(b *builder) {
	b.normOffset = 1
	b.embed()
	for mixer := range b.layers() {
		if mixer == weights.DeltaNet {
			deltaNet(b)
		} else {
			b.attend(&kernels.Attention{
				QueryNorm: b.norm("self_attn.q_norm", b.HeadSize),
				KeyNorm:   b.norm("self_attn.k_norm", b.HeadSize),
				Gated:     true,
			})
		}
		b.feedForward()
	}
	b.readOut()
}

// deltaNet is h += W_out DeltaNet(W_qkv x | W_z x | W_b x | W_a x), with x = norm(h).
func deltaNet(b *builder) {
	values := b.ValueHeads * b.DeltaHeadSize
	channels := 2*b.KeyHeads*b.DeltaHeadSize + values
	in := b.project("input_layernorm",
		b.matrix("linear_attn.in_proj_qkv", channels, b.Hidden),
		b.matrix("linear_attn.in_proj_z", values, b.Hidden),
		b.matrix("linear_attn.in_proj_b", b.ValueHeads, b.Hidden),
		b.matrix("linear_attn.in_proj_a", b.ValueHeads, b.Hidden))
	mixed := b.buffer("mixed", values)
	b.program.Add(&kernels.DeltaNet{
		Out: mixed, In: in, KeyHeads: b.KeyHeads, ValueHeads: b.ValueHeads, HeadSize: b.DeltaHeadSize,
		Conv:   b.values("linear_attn.conv1d.weight", channels, 1, kernels.ConvTaps),
		ALog:   b.values("linear_attn.A_log", b.ValueHeads),
		DtBias: b.values("linear_attn.dt_bias", b.ValueHeads),
		// The one norm that multiplies by w itself.
		Norm: kernels.Norm{Scale: b.values("linear_attn.norm.weight", b.DeltaHeadSize), Eps: b.Eps},
	})
	b.addToStream("linear_attn.out_proj", mixed)
}
