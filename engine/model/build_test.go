package model_test

import (
	"strings"
	"testing"

	"deg/engine/model"
	"deg/engine/model/synthetic"
	"deg/kernels"
	"deg/weights"
)

func TestTablesAndBuffersAreShared(t *testing.T) {
	for _, m := range synthetic.Tiny {
		checkpoint := open(t, written(t, m))
		program := must(model.Build(checkpoint, m.Tokens))
		embed, readout := program.Ops[0].(*kernels.Embed), program.Ops[len(program.Ops)-1].(*kernels.Readout)
		if tied := embed.Table == readout.Table; tied != m.Tied {
			t.Errorf("%s: table shared: %v, want %v", m.Name, tied, m.Tied)
		}
		if len(program.Widths) > 6 {
			t.Errorf("%s: layers do not share buffers: %v", m.Name, program.Widths)
		}
	}
}

func TestBuildRefuses(t *testing.T) {
	narrow := synthetic.TinyLlama
	narrow.MLP = 200
	for _, c := range []struct {
		model  synthetic.Model
		change func(*weights.Config)
		want   string
	}{
		{synthetic.TinyLlama, func(c *weights.Config) { c.KVHeads = 3 },
			"layers.0.self_attn.k_proj.weight has shape [128 192] but config.json calls for [192 192]"},
		{synthetic.TinyQwen35, func(c *weights.Config) { c.KeyHeads = 4 }, "layers.0.linear_attn.in_proj_qkv.weight has shape"},
		{synthetic.TinyQwen35, func(c *weights.Config) { c.Layers[0] = weights.Attention }, "no tensor layers.0.self_attn."},
		{synthetic.TinyLlama, func(c *weights.Config) { c.Tied = false }, "no tensor lm_head.weight"},
		{synthetic.TinyLlama, func(c *weights.Config) { c.EmbeddingRows = 999 }, "the tokenizer has 1000 tokens but the model has 999"},
		{narrow, func(*weights.Config) {}, "from 200 to 192 values"},
	} {
		checkpoint := open(t, written(t, c.model))
		c.change(&checkpoint.Config)
		if _, err := model.Build(checkpoint, c.model.Tokens); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
