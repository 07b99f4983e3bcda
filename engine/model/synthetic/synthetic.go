package synthetic

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"deg/weights"
)

// Model describes a checkpoint to write. Copy one of those below to vary it.
type Model struct {
	Name string
	weights.Config
	// Tokens is the tokenizer's size, at least 512 and at most EmbeddingRows.
	Tokens int
	// Multimodal asks for Qwen3.5's published layout: a nested config, an index file and tensors to skip.
	Multimodal bool
	Seed       uint64
}

var (
	// TinyLlama has heads of SmolLM2's size and grouping, and widths that are not multiples of 128.
	TinyLlama = Model{Name: "tiny-llama", Tokens: 1000, Config: weights.Config{
		Architecture: weights.Llama, Layers: llamaLayers(2), Hidden: 192, MLP: 320, EmbeddingRows: 1000, Tied: true,
		Positions: 8192, Eps: 1e-5, Heads: 6, KVHeads: 2, HeadSize: 64, Rotated: 64, Theta: 1e5,
	}}
	// TinyQwen35 has real head sizes, and two value heads for each key head as the 4B and 9B models do.
	TinyQwen35 = Model{Name: "tiny-qwen35", Tokens: 1003, Multimodal: true, Config: weights.Config{
		Architecture: weights.Qwen35, Layers: qwen35Layers(4), Hidden: 128, MLP: 256, EmbeddingRows: 1024, Tied: true,
		Positions: 262144, Eps: 1e-6, Heads: 4, KVHeads: 2, HeadSize: 256, Rotated: 64, Theta: 1e7,
		KeyHeads: 2, ValueHeads: 4, DeltaHeadSize: 128,
	}}
	// TinyQwen35EqualHeads has as many value heads as key heads, an output head of its own, and the layout of a
	// text-only export.
	TinyQwen35EqualHeads = Model{Name: "tiny-qwen35-equal-heads", Tokens: 1003, Config: weights.Config{
		Architecture: weights.Qwen35, Layers: []weights.Mixer{weights.DeltaNet, weights.Attention, weights.DeltaNet},
		Hidden: 128, MLP: 256, EmbeddingRows: 1024,
		Positions: 262144, Eps: 1e-6, Heads: 4, KVHeads: 1, HeadSize: 256, Rotated: 64, Theta: 1e7,
		KeyHeads: 4, ValueHeads: 4, DeltaHeadSize: 128,
	}}
	// SmolLM2 has the shapes of SmolLM2-135M and takes 270 MB.
	SmolLM2 = Model{Name: "smollm2-shapes", Tokens: 49152, Config: weights.Config{
		Architecture: weights.Llama, Layers: llamaLayers(30), Hidden: 576, MLP: 1536, EmbeddingRows: 49152, Tied: true,
		Positions: 8192, Eps: 1e-5, Heads: 9, KVHeads: 3, HeadSize: 64, Rotated: 64, Theta: 1e5,
	}}
	// Qwen35 has the shapes of Qwen3.5-0.8B and takes 1.5 GB.
	Qwen35 = Model{Name: "qwen35-0.8b-shapes", Tokens: 248077, Multimodal: true, Config: weights.Config{
		Architecture: weights.Qwen35, Layers: qwen35Layers(24), Hidden: 1024, MLP: 3584, EmbeddingRows: 248320, Tied: true,
		Positions: 262144, Eps: 1e-6, Heads: 8, KVHeads: 2, HeadSize: 256, Rotated: 64, Theta: 1e7,
		KeyHeads: 16, ValueHeads: 16, DeltaHeadSize: 128,
	}}

	// Tiny lists the models that take milliseconds to write, and All every one.
	Tiny = []Model{TinyLlama, TinyQwen35, TinyQwen35EqualHeads}
	All  = slices.Concat(Tiny, []Model{SmolLM2, Qwen35})
)

func llamaLayers(count int) []weights.Mixer {
	return slices.Repeat([]weights.Mixer{weights.Attention}, count)
}

func qwen35Layers(count int) []weights.Mixer {
	return slices.Repeat([]weights.Mixer{weights.DeltaNet, weights.DeltaNet, weights.DeltaNet, weights.Attention}, count/4)
}

// Write makes dir a checkpoint folder that deg and transformers both load. The same model gives the same bytes.
func Write(dir string, m Model) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	tensors, shard := m.tensors(), "model.safetensors"
	files := map[string]any{"config.json": m.config(), "tokenizer.json": m.tokenizer()}
	if m.Multimodal {
		shard = "model.safetensors-00001-of-00001.safetensors"
		index := map[string]string{}
		for _, t := range tensors {
			index[t.name] = shard
		}
		files["model.safetensors.index.json"] = object{"metadata": object{}, "weight_map": index}
	}
	for name, content := range files {
		data, err := json.Marshal(content)
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o666)); err != nil {
			return err
		}
	}
	return writeTensors(filepath.Join(dir, shard), tensors, m.Seed)
}

type object = map[string]any

func (m Model) config() object {
	text := object{
		"hidden_size": m.Hidden, "intermediate_size": m.MLP, "num_hidden_layers": len(m.Layers), "hidden_act": "silu",
		"num_attention_heads": m.Heads, "num_key_value_heads": m.KVHeads, "head_dim": m.HeadSize, "rms_norm_eps": m.Eps,
		"vocab_size": m.EmbeddingRows, "tie_word_embeddings": m.Tied, "max_position_embeddings": m.Positions,
	}
	if m.Architecture == weights.Llama {
		text["model_type"], text["architectures"], text["rope_theta"] = "llama", []string{"LlamaForCausalLM"}, m.Theta
		return text
	}
	text["model_type"], text["layer_types"] = "qwen3_5_text", m.Layers
	text["linear_num_key_heads"], text["linear_num_value_heads"] = m.KeyHeads, m.ValueHeads
	text["linear_key_head_dim"], text["linear_value_head_dim"] = m.DeltaHeadSize, m.DeltaHeadSize
	text["linear_conv_kernel_dim"] = convTaps
	text["rope_parameters"] = object{
		"rope_type": "default", "rope_theta": m.Theta, "partial_rotary_factor": float64(m.Rotated) / float64(m.HeadSize),
		"mrope_section": []int{11, 11, 10}, "mrope_interleaved": true,
	}
	if !m.Multimodal {
		text["architectures"] = []string{"Qwen3_5ForCausalLM"}
		return text
	}
	return object{
		"model_type": "qwen3_5", "architectures": []string{"Qwen3_5ForConditionalGeneration"},
		"text_config": text, "tie_word_embeddings": m.Tied,
	}
}
