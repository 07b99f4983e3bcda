package weights

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// Architecture is a family of models that share their formulas.
type Architecture string

// The architectures that deg runs.
const (
	Llama  Architecture = "llama"
	Qwen35 Architecture = "qwen3_5"
)

// Mixer is the part of a layer that carries information between tokens.
type Mixer string

// The mixers, as config.json spells them.
const (
	Attention Mixer = "full_attention"
	DeltaNet  Mixer = "linear_attention"
)

// Config is a model's config.json with its defaults filled in, whichever layout it was saved in.
type Config struct {
	Architecture Architecture
	Layers       []Mixer
	// Hidden and MLP are the widths of the residual stream and of the feed-forward block.
	Hidden, MLP int
	// EmbeddingRows may exceed the tokenizer's size; the rest is padding.
	EmbeddingRows int
	// Tied says that the embedding table is also the output head.
	Tied bool
	// Positions is the longest sequence that the model was made for.
	Positions int
	Eps       float32

	Heads, KVHeads, HeadSize int
	// Rotated counts the values of an attention head that are turned, at frequencies that follow from Theta.
	Rotated int
	Theta   float64

	// KeyHeads, ValueHeads and DeltaHeadSize shape the DeltaNet layers.
	KeyHeads, ValueHeads, DeltaHeadSize int
}

// settings is the part of config.json that bears on the text model's maths.
type settings struct {
	ModelType     string          `json:"model_type"`
	Text          json.RawMessage `json:"text_config"`
	Layers        int             `json:"num_hidden_layers"`
	LayerTypes    []Mixer         `json:"layer_types"`
	Interval      int             `json:"full_attention_interval"`
	Hidden        int             `json:"hidden_size"`
	MLP           int             `json:"intermediate_size"`
	Vocabulary    int             `json:"vocab_size"`
	Tied          bool            `json:"tie_word_embeddings"`
	Positions     int             `json:"max_position_embeddings"`
	Eps           float32         `json:"rms_norm_eps"`
	Heads         int             `json:"num_attention_heads"`
	KVHeads       int             `json:"num_key_value_heads"`
	HeadSize      int             `json:"head_dim"`
	KeyHeads      int             `json:"linear_num_key_heads"`
	ValueHeads    int             `json:"linear_num_value_heads"`
	KeyHeadSize   int             `json:"linear_key_head_dim"`
	ValueHeadSize int             `json:"linear_value_head_dim"`
	ConvTaps      int             `json:"linear_conv_kernel_dim"`

	// Older files have the rotary settings at the top and in rope_scaling, newer ones in rope_parameters.
	Theta           float64 `json:"rope_theta"`
	RotatedShare    float64 `json:"partial_rotary_factor"`
	Rope            rope    `json:"rope_parameters"`
	RopeScaling     rope    `json:"rope_scaling"`
	RopeInterleaved bool    `json:"rope_interleaved"`

	Activation       string `json:"hidden_act"`
	AttentionBias    bool   `json:"attention_bias"`
	MLPBias          bool   `json:"mlp_bias"`
	OutputGate       bool   `json:"attn_output_gate"`
	SlidingWindow    int    `json:"sliding_window"`
	UseSlidingWindow bool   `json:"use_sliding_window"`
	Quantization     any    `json:"quantization_config"`
}

type rope struct {
	Type         string  `json:"rope_type"`
	OldType      string  `json:"type"`
	Theta        float64 `json:"rope_theta"`
	RotatedShare float64 `json:"partial_rotary_factor"`
}

func (r rope) kind() string { return cmp.Or(r.Type, r.OldType, "default") }

// The bounds keep a damaged file from asking for absurd amounts of memory.
const (
	maxLayers    = 1 << 10
	maxDimension = 1 << 24
)

func readConfig(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	config, err := parseConfig(data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func parseConfig(data []byte) (Config, error) {
	var top settings
	if err := json.Unmarshal(data, &top); err != nil {
		return Config{}, fmt.Errorf("not a valid configuration (%w); download it again", err)
	}
	// The defaults are those of transformers.
	s := settings{Eps: 1e-6, Theta: 1e4, Activation: "silu", OutputGate: true, UseSlidingWindow: true, ConvTaps: 4}
	var architecture Architecture
	switch top.ModelType {
	case "llama":
		architecture, s.Positions, s.Interval, s.RotatedShare = Llama, 2048, 1, 1
	case "qwen3_5", "qwen3_5_text":
		architecture, s.Positions, s.Interval, s.RotatedShare = Qwen35, 32768, 4, 0.25
		s.KVHeads, s.HeadSize, s.KeyHeads, s.ValueHeads, s.KeyHeadSize, s.ValueHeadSize = 4, 256, 16, 32, 128, 128
	default:
		return Config{}, fmt.Errorf("unknown architecture %q: deg runs dense Qwen3.5 (qwen3_5) and Llama (llama) "+
			"models; choose one such as %s", top.ModelType, LatestRepository)
	}
	if top.Text != nil && string(top.Text) != "null" {
		data = top.Text
	}
	if err := json.Unmarshal(data, &s); err != nil {
		return Config{}, fmt.Errorf("text_config is not valid (%w); download it again", err)
	}
	s.Tied = s.Tied || top.Tied
	if top.Quantization != nil {
		s.Quantization = top.Quantization
	}
	if err := s.refuseUnsupported(architecture); err != nil {
		return Config{}, err
	}
	return s.normalise(architecture)
}

func (s *settings) refuseUnsupported(architecture Architecture) error {
	if s.Quantization != nil {
		return errors.New("quantization_config is set, and deg quantises weights itself; " +
			"choose the BF16, F16 or F32 checkpoint that this one was made from")
	}
	for _, setting := range []struct {
		name    string
		value   any
		refused bool
	}{
		{"rope_scaling", s.RopeScaling.kind(), s.RopeScaling.kind() != "default"},
		{"rope_parameters.rope_type", s.Rope.kind(), s.Rope.kind() != "default"},
		{"rope_interleaved", true, s.RopeInterleaved},
		{"hidden_act", s.Activation, s.Activation != "silu" && s.Activation != "swish"},
		{"attention_bias", true, s.AttentionBias},
		{"mlp_bias", true, s.MLPBias},
		{"sliding_window", s.SlidingWindow, s.SlidingWindow != 0 && s.UseSlidingWindow},
		{"attn_output_gate", false, architecture == Qwen35 && !s.OutputGate},
		{"linear_conv_kernel_dim", s.ConvTaps, s.ConvTaps != 4},
		{"linear_value_head_dim", s.ValueHeadSize, s.ValueHeadSize != s.KeyHeadSize},
	} {
		if setting.refused {
			return fmt.Errorf("%s = %v is not supported; choose a checkpoint without it, such as %s",
				setting.name, setting.value, LatestRepository)
		}
	}
	return nil
}

func (s *settings) normalise(architecture Architecture) (Config, error) {
	c := Config{
		Architecture: architecture, Layers: s.LayerTypes, Hidden: s.Hidden, MLP: s.MLP, EmbeddingRows: s.Vocabulary,
		Tied: s.Tied, Positions: s.Positions, Eps: s.Eps,
		Heads: s.Heads, KVHeads: cmp.Or(s.KVHeads, s.Heads), HeadSize: cmp.Or(s.HeadSize, s.Hidden/max(1, s.Heads)),
		Theta:    cmp.Or(s.Rope.Theta, s.RopeScaling.Theta, s.Theta),
		KeyHeads: s.KeyHeads, ValueHeads: s.ValueHeads, DeltaHeadSize: s.KeyHeadSize,
	}
	c.Rotated = int(float64(c.HeadSize) * cmp.Or(s.Rope.RotatedShare, s.RopeScaling.RotatedShare, s.RotatedShare))

	type size struct {
		name         string
		value, limit int
	}
	sizes := []size{
		{"num_hidden_layers", s.Layers, maxLayers}, {"full_attention_interval", s.Interval, maxLayers},
		{"hidden_size", c.Hidden, maxDimension}, {"intermediate_size", c.MLP, maxDimension},
		{"vocab_size", c.EmbeddingRows, maxDimension}, {"max_position_embeddings", c.Positions, 1 << 30},
		{"num_attention_heads", c.Heads, maxDimension}, {"num_key_value_heads", c.KVHeads, c.Heads},
		{"head_dim", c.HeadSize, maxDimension}, {"head_dim × partial_rotary_factor", c.Rotated, c.HeadSize},
	}
	if architecture == Qwen35 {
		sizes = append(sizes, size{"linear_num_value_heads", c.ValueHeads, maxDimension},
			size{"linear_num_key_heads", c.KeyHeads, c.ValueHeads}, size{"linear_key_head_dim", c.DeltaHeadSize, maxDimension})
	}
	for _, size := range sizes {
		if size.value < 1 || size.value > size.limit {
			return Config{}, fmt.Errorf("%s is missing or out of range: %d is not within 1 to %d", size.name, size.value, size.limit)
		}
	}
	switch {
	case c.Heads%c.KVHeads != 0:
		return Config{}, errors.New("num_attention_heads is not a multiple of num_key_value_heads")
	case architecture == Qwen35 && c.ValueHeads%c.KeyHeads != 0:
		return Config{}, errors.New("linear_num_value_heads is not a multiple of linear_num_key_heads")
	case c.Rotated%2 != 0:
		return Config{}, errors.New("head_dim × partial_rotary_factor is odd")
	case c.Theta <= 0 || c.Eps <= 0:
		return Config{}, errors.New("rope_theta and rms_norm_eps must be positive")
	}

	if c.Layers == nil {
		for layer := 1; layer <= s.Layers; layer++ {
			mixer := DeltaNet
			if layer%s.Interval == 0 {
				mixer = Attention
			}
			c.Layers = append(c.Layers, mixer)
		}
	}
	if len(c.Layers) != s.Layers {
		return Config{}, fmt.Errorf("layer_types has %d entries but num_hidden_layers is %d", len(c.Layers), s.Layers)
	}
	for _, mixer := range c.Layers {
		if mixer != Attention && (mixer != DeltaNet || architecture != Qwen35) {
			return Config{}, fmt.Errorf("layer_types has %q, which is not supported for %s", mixer, architecture)
		}
	}
	return c, nil
}
