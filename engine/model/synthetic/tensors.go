package synthetic

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"deg/weights"
)

const convTaps = 4

// tensor is filled from a normal distribution.
type tensor struct {
	name         string
	dims         []int
	mean, spread float32
	// wide stores F32 in place of BF16.
	wide bool
	// adjust, unless nil, changes the value at an index.
	adjust func(index int, value float32) float32
}

// tensors leaves no norm at its neutral value and spreads the decays widely, so that a dropped term shows.
func (m Model) tensors() []tensor {
	var list []tensor
	prefix, normMean := "model.", float32(1)
	if m.Architecture == weights.Qwen35 {
		normMean = 0
	}
	matrix := func(module string, rows, cols int) {
		list = append(list, tensor{name: prefix + module + ".weight", dims: []int{rows, cols}, spread: float32(1 / math.Sqrt(float64(cols)))})
	}
	norm := func(module string, width int) {
		list = append(list, tensor{name: prefix + module + ".weight", dims: []int{width}, mean: normMean, spread: 0.2})
	}

	if m.Multimodal {
		prefix = "mtp."
		norm("norm", m.Hidden)
		prefix = "model.language_model."
	}
	matrix("embed_tokens", m.EmbeddingRows, m.Hidden)
	norm("norm", m.Hidden)
	trunk := prefix
	for layer, mixer := range m.Layers {
		prefix = fmt.Sprintf("%slayers.%d.", trunk, layer)
		norm("input_layernorm", m.Hidden)
		norm("post_attention_layernorm", m.Hidden)
		matrix("mlp.gate_proj", m.MLP, m.Hidden)
		matrix("mlp.up_proj", m.MLP, m.Hidden)
		matrix("mlp.down_proj", m.Hidden, m.MLP)
		if mixer == weights.DeltaNet {
			keys, values := m.KeyHeads*m.DeltaHeadSize, m.ValueHeads*m.DeltaHeadSize
			matrix("linear_attn.in_proj_qkv", 2*keys+values, m.Hidden)
			matrix("linear_attn.in_proj_z", values, m.Hidden)
			matrix("linear_attn.in_proj_b", m.ValueHeads, m.Hidden)
			matrix("linear_attn.in_proj_a", m.ValueHeads, m.Hidden)
			matrix("linear_attn.out_proj", m.Hidden, values)
			list = append(list, m.deltaNetVectors(prefix+"linear_attn.", keys, values)...)
			continue
		}
		queries := m.Heads * m.HeadSize
		matrix("self_attn.o_proj", m.Hidden, queries)
		if m.Architecture == weights.Qwen35 {
			queries *= 2
			norm("self_attn.q_norm", m.HeadSize)
			norm("self_attn.k_norm", m.HeadSize)
		}
		matrix("self_attn.q_proj", queries, m.Hidden)
		matrix("self_attn.k_proj", m.KVHeads*m.HeadSize, m.Hidden)
		matrix("self_attn.v_proj", m.KVHeads*m.HeadSize, m.Hidden)
	}
	if prefix = ""; !m.Tied {
		matrix("lm_head", m.EmbeddingRows, m.Hidden)
	}
	return list
}

func (m Model) deltaNetVectors(prefix string, keys, values int) []tensor {
	// The first key head is so faint that the ε of its norm matters.
	faintKey := func(index int, value float32) float32 {
		if channel := index / convTaps; channel >= keys && channel < keys+m.DeltaHeadSize {
			return value / 2048
		}
		return value
	}
	// Heads range from remembering hundreds of tokens to forgetting at once.
	decays := func(head int, value float32) float32 { return value + float32(head%4*5)/2 }
	return []tensor{
		{name: prefix + "conv1d.weight", dims: []int{2*keys + values, 1, convTaps}, spread: 0.5, adjust: faintKey},
		{name: prefix + "dt_bias", dims: []int{m.ValueHeads}, spread: 0.2},
		{name: prefix + "A_log", dims: []int{m.ValueHeads}, mean: -5, spread: 0.3, wide: true, adjust: decays},
		{name: prefix + "norm.weight", dims: []int{m.DeltaHeadSize}, mean: 1, spread: 0.2, wide: true},
	}
}

func (t tensor) count() int {
	count := 1
	for _, dim := range t.dims {
		count *= dim
	}
	return count
}

func writeTensors(path string, tensors []tensor, seed uint64) error {
	entries, offset := object{"__metadata__": object{"format": "pt"}}, 0
	for _, t := range tensors {
		dtype, bytes := "BF16", 2*t.count()
		if t.wide {
			dtype, bytes = "F32", 4*t.count()
		}
		entries[t.name] = object{"dtype": dtype, "shape": t.dims, "data_offsets": []int{offset, offset + bytes}}
		offset += bytes
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	for len(header)%8 != 0 {
		header = append(header, ' ')
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// The writer keeps its first error for Flush.
	out := bufio.NewWriterSize(file, 1<<20)
	_, _ = out.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...))

	// Drawing from a table of quantiles fills gigabytes in seconds.
	var normal [1 << 12]float32
	for i := range normal {
		normal[i] = float32(math.Sqrt2 * math.Erfinv(float64(2*i+1)/float64(len(normal))-1))
	}
	random := rand.NewPCG(seed, 0)
	var block []byte
	for _, t := range tensors {
		for index := range t.count() {
			// The conversion forbids a fused multiply-add, which would round differently on some processors.
			value := t.mean + float32(t.spread*normal[random.Uint64()>>52])
			if t.adjust != nil {
				value = t.adjust(index, value)
			}
			bits := math.Float32bits(value)
			if t.wide {
				block = binary.LittleEndian.AppendUint16(block, uint16(bits))
			}
			if block = binary.LittleEndian.AppendUint16(block, uint16(bits>>16)); len(block) >= out.Size() {
				_, _ = out.Write(block)
				block = block[:0]
			}
		}
	}
	_, _ = out.Write(block)
	return errors.Join(out.Flush(), file.Close())
}
