package weights

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const llamaConfig = `{"model_type":"llama","hidden_size":128,"intermediate_size":256,"num_hidden_layers":1,
	"num_attention_heads":2,"vocab_size":10,"rope_scaling":null}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func safetensors(header string, data ...any) string {
	file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	for _, values := range data {
		file = must(binary.Append(file, binary.LittleEndian, values))
	}
	return string(file)
}

var threeTypes = safetensors(`{"__metadata__":{"format":"pt"},
	"model.b":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]},
	"model.language_model.h":{"dtype":"F16","shape":[2,1,2],"data_offsets":[8,16]},
	"f":{"dtype":"F32","shape":[2,2],"data_offsets":[16,32]},
	"i":{"dtype":"I8","shape":[1],"data_offsets":[32,33]}}`,
	[]uint16{0x3f80, 0xc020, 0x3380, 0x7f80}, []uint16{0x3c00, 0xc100, 0x0001, 0x7c00},
	[]float32{1, -2.5, 0x1p-24, float32(math.Inf(1))}, int8(1))

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		dir = must(dir, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestReadEachType(t *testing.T) {
	// More values than one read takes, and not a multiple of the unrolled loop.
	const rows, cols = 3, readBlock/2 + 3
	stored, widened := make([]uint16, rows*cols), make([]float32, rows*cols)
	for i := range stored {
		stored[i] = uint16(i % 0x7f00)
		widened[i] = math.Float32frombits(uint32(stored[i]) << 16)
	}
	header := fmt.Sprintf(`{"long":{"dtype":"BF16","shape":[%d,%d],"data_offsets":[0,%d]}}`, rows, cols, 2*rows*cols)
	c := must(Open(folder(t, map[string]string{
		configFile: llamaConfig, indexFile: `{"weight_map":{"b":"1","f":"1","long":"2"}}`, "1": threeTypes, "2": safetensors(header, stored),
	})))
	defer c.Close()

	small := []float32{1, -2.5, 0x1p-24, float32(math.Inf(1))}
	for name, want := range map[string][]float32{"b": small, "h": small, "f": small, "long": widened} {
		tensor := must(c.Tensor(name))
		rows, cols := tensor.Shape()
		last := make([]float32, cols)
		if err := tensor.ReadRows(last, rows-1); err != nil || !slices.Equal(last, want[len(want)-cols:]) {
			t.Errorf("%s: wrong last row, %v", name, err)
		}
		if !slices.Equal(must(tensor.Values()), want) {
			t.Errorf("%s: wrong values", name)
		}
		wantError(t, tensor.ReadRows(last, rows), "outside its shape")
	}
	_, err := c.Tensor("i")
	wantError(t, err, "tensor i is I8")
	_, err = c.Tensor("absent")
	wantError(t, err, "has no tensor absent")
}

func TestOpenNamesTheFault(t *testing.T) {
	entry := func(shape, offsets string) string {
		return safetensors(`{"t":{"dtype":"F32","shape":`+shape+`,"data_offsets":`+offsets+`}}`, float32(0))
	}
	for _, c := range []struct{ file, content, want string }{
		{singleFile, threeTypes[:len(threeTypes)-1], "model.safetensors: the file is cut short"},
		{singleFile, threeTypes[:20], "cut short, at 20 of"},
		{singleFile, "", "cut short, at 0 of"},
		{singleFile, "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
		{singleFile, "<!doctype html>", "not a valid safetensors file"},
		{singleFile, safetensors(`[1]`), "not a valid safetensors file"},
		{singleFile, entry("[2]", "[0,4]"), "does not take 4 bytes"},
		{singleFile, entry("[-1,-1]", "[0,4]"), "bad shape"},
		{singleFile, entry("[4294967296,4294967296]", "[0,0]"), "bad shape"},
		{singleFile, entry("[1]", "[-4,0]"), "bad data_offsets"},
		{"pytorch_model.bin", "", "deg reads safetensors only"},
		{indexFile, `{"weight_map":{"t":"gone"}}`, "gone: no such file"},
		{indexFile, `{"weight_map":{"t":"../up"}}`, "outside the model's folder"},
		{indexFile, `{"weight_map":`, "no valid weight_map"},
	} {
		_, err := Open(folder(t, map[string]string{configFile: llamaConfig, c.file: c.content}))
		wantError(t, err, c.want)
	}
	_, err := Open(t.TempDir())
	wantError(t, err, "has no config.json")
}

func TestConfigLayouts(t *testing.T) {
	const text = `"hidden_size":1024,"intermediate_size":3584,"num_hidden_layers":4,"num_attention_heads":8,
		"num_key_value_heads":2,"vocab_size":248320,"linear_num_value_heads":16,"max_position_embeddings":262144`
	qwen35 := Config{
		Architecture: Qwen35, Layers: []Mixer{DeltaNet, DeltaNet, DeltaNet, Attention}, Hidden: 1024, MLP: 3584,
		EmbeddingRows: 248320, Tied: true, Positions: 262144, Eps: 1e-6, Heads: 8, KVHeads: 2, HeadSize: 256, Rotated: 64,
		Theta: 1e7, KeyHeads: 16, ValueHeads: 16, DeltaHeadSize: 128,
	}
	for config, want := range map[string]Config{
		llamaConfig: {
			Architecture: Llama, Layers: []Mixer{Attention}, Hidden: 128, MLP: 256, EmbeddingRows: 10, Positions: 2048,
			Eps: 1e-6, Heads: 2, KVHeads: 2, HeadSize: 64, Rotated: 64, Theta: 1e4,
		},
		`{"model_type":"qwen3_5","tie_word_embeddings":true,"vision_config":{"hidden_act":"gelu"},"text_config":{` + text + `,
			"rope_parameters":{"rope_type":"default","rope_theta":1e7,"partial_rotary_factor":0.25,"mrope_interleaved":true}}}`: qwen35,
		`{"model_type":"qwen3_5_text","tie_word_embeddings":true,"rope_theta":1e7,` + text + `,"sliding_window":4096,
			"use_sliding_window":false,"layer_types":["linear_attention","linear_attention","linear_attention","full_attention"]}`: qwen35,
	} {
		if got, err := parseConfig([]byte(config)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}

func TestConfigRefusesByName(t *testing.T) {
	for setting, want := range map[string]string{
		`"model_type":"gpt2"`:                                `unknown architecture "gpt2"`,
		`"model_type":"qwen3_5_moe"`:                         `unknown architecture "qwen3_5_moe"`,
		`"rope_scaling":{"rope_type":"llama3"}`:              "rope_scaling = llama3 is not supported",
		`"rope_scaling":{"type":"linear"}`:                   "rope_scaling = linear",
		`"rope_parameters":{"rope_type":"yarn"}`:             "rope_type = yarn",
		`"rope_interleaved":true`:                            "rope_interleaved = true",
		`"attention_bias":true`:                              "attention_bias = true",
		`"mlp_bias":true`:                                    "mlp_bias = true",
		`"sliding_window":512`:                               "sliding_window = 512",
		`"hidden_act":"gelu"`:                                "hidden_act = gelu",
		`"quantization_config":{"bits":4}`:                   "quantization_config is set",
		`"layer_types":["sliding_attention"]`:                `layer_types has "sliding_attention"`,
		`"layer_types":["linear_attention"]`:                 "not supported for llama",
		`"layer_types":[]`:                                   "has 0 entries",
		`"num_attention_heads":0`:                            "num_attention_heads is missing",
		`"num_attention_heads":8,"num_key_value_heads":3`:    "not a multiple",
		`"hidden_size":"wide"`:                               "not a valid configuration",
		`"model_type":"qwen3_5","attn_output_gate":false`:    "attn_output_gate = false",
		`"model_type":"qwen3_5","linear_conv_kernel_dim":3`:  "linear_conv_kernel_dim = 3",
		`"model_type":"qwen3_5","linear_value_head_dim":256`: "linear_value_head_dim = 256",
	} {
		_, err := parseConfig([]byte(strings.TrimSuffix(llamaConfig, "}") + "," + setting + "}"))
		wantError(t, err, want)
	}
}

func TestFolderID(t *testing.T) {
	locate := func(weights string) Location {
		return must(Fetch(t.Context(), folder(t, map[string]string{configFile: llamaConfig, singleFile: weights}), FetchOptions{}))
	}
	first, copied, tuned := locate(threeTypes), locate(threeTypes), locate(strings.Replace(threeTypes, "\x80\x3f", "\x81\x3f", 1))
	if first.Commit != copied.Commit || first.Commit == tuned.Commit || first.ID() != filepath.Base(first.Dir)+"@"+first.Commit[:12] {
		t.Errorf("got %s, %s for a copy and %s after a change", first.ID(), copied.ID(), tuned.ID())
	}
}

func FuzzHeader(f *testing.F) {
	f.Add([]byte(threeTypes))
	f.Add([]byte(safetensors(`{"s":{"dtype":"F16","shape":[],"data_offsets":[0,2]},"e":{"dtype":"F32","shape":[0,9],"data_offsets":[2,2]}}`, uint16(1))))
	f.Fuzz(func(t *testing.T, file []byte) {
		tensors, _ := parseHeader(bytes.NewReader(file), int64(len(file)))
		for name, tensor := range tensors {
			if _, known := valueBytes[tensor.dtype]; !known {
				continue
			}
			if _, err := tensor.Values(); err != nil {
				t.Errorf("%q was accepted but cannot be read: %v", name, err)
			}
		}
	})
}
