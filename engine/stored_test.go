package engine_test

import (
	"encoding/json"
	"flag"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deg/engine"
	"deg/engine/heads"
	"deg/engine/model/synthetic"
	"deg/engine/records"
	"deg/engine/train"
	"deg/weights"
)

var record = flag.Bool("record", false, "write the stored model of the newest format version; never for one that was released")

// A stored model is its deg.json, its tensors' shapes and its answers. The tensors' values come from their names,
// since they would take megabytes, and the manifest's checksum holds them to the bytes that were recorded.
const storedModel = "testdata/version1"

const (
	storedText    = "Invoice from Acme, order AB-12.\nitem | count | price\nlamp | 2 | 19.50\ncard  3  4.25\n\nPlease refund the card by 5 March 2024!"
	specialSchema = `{"required": ["desk", "order", "lines"], "properties": {"desk": {"enum": ["billing", "sales", null]}, "order": {"type": "string"},
		"lines": {"type": "array", "minItems": 2, "maxItems": 2, "items": {"required": ["item", "price"], "properties": {"item": {"type": "string", "pattern": "^(lamp|card)$"}, "price": {"type": ["number", "null"]}}}}}}`
	specialLabel  = `{"desk": "sales", "order": "AB-12", "lines": [{"item": "lamp", "price": 19.5}]}`
	generalSchema = `{"required": ["topic", "urgent", "stars", "tags", "seller", "due", "lines", "reply"], "properties": {
		"topic": {"description": "What is asked for?", "enum": ["refund", "card_arrival", "price", "help", "a", "b", "c", "d", "e"]},
		"urgent": {"type": "boolean", "description": "The order must go today."}, "stars": {"type": "integer", "minimum": 1, "maximum": 3},
		"tags": {"type": "array", "items": {"oneOf": [{"const": "card", "description": "About a card."}, {"const": "bank"}]}},
		"seller": {"type": "string", "description": "Who the invoice is from"}, "due": {"type": "string", "format": "date"},
		"lines": {"type": "array", "minItems": 2, "maxItems": 2, "items": {"required": ["item", "count", "gift"], "properties": {
			"item": {"type": "string", "pattern": "^(lamp|card)$"}, "count": {"type": ["integer", "null"]}, "gift": {"type": "boolean"}}}},
		"reply": {"type": "string", "x-generate": true, "x-max-tokens": 3}}}`
)

func drawn(shapes map[string][]int) map[string]weights.Array {
	arrays := map[string]weights.Array{}
	for name, dims := range shapes {
		seed := fnv.New64a()
		seed.Write([]byte(name))
		random, values := rand.NewPCG(seed.Sum64(), 0), make([]float32, dims[0]*dims[1])
		for i := range values {
			if values[i] = float32(int(random.Uint64()%255)-127) / 2048; strings.HasSuffix(name, ".scale") {
				values[i]++
			}
		}
		if strings.HasSuffix(name, ".hidden_out.bias") {
			values[heads.Inside] = -2 // or one span would take the whole text
		}
		arrays[name] = weights.Array{Dims: dims, Values: values}
	}
	return arrays
}

// storedAnswer is one field's, with its confidence and any probabilities.
type storedAnswer struct {
	Pointer, Value string
	Numbers        []float64
}

func storedAnswers(t *testing.T, model string) (answers []storedAnswer) {
	e := engine.OpenTiny(t, synthetic.TinyLlama, engine.Config{Model: model, Device: "reference"})
	for _, source := range []string{specialSchema, generalSchema} {
		for _, entry := range must(e.Fill(t.Context(), engine.NewRequest(source, storedText))).Entries {
			answer := storedAnswer{entry.Pointer, entry.Value, []float64{entry.Confidence}}
			for _, p := range entry.Probabilities {
				answer.Numbers = append(answer.Numbers, p.Value)
			}
			answers = append(answers, answer)
		}
	}
	return answers
}

func recordStoredModel(t *testing.T) {
	dir := baseOf(synthetic.TinyLlama) + "-recorded"
	c := train.Config{Engine: engine.Config{Model: baseOf(synthetic.TinyLlama)}, Out: dir, Overwrite: true, General: true, Epochs: 1}
	c.Records = []records.Record{{Context: storedText, Schema: []byte(generalSchema), Expect: []byte(`{"urgent": true, "reply": "Yes."}`)}}
	must(train.Run(t.Context(), c))
	c.Engine.Model, c.General, c.Records[0].Schema, c.Records[0].Expect = dir, false, []byte(specialSchema), []byte(specialLabel)
	must(train.Run(t.Context(), c))
	tuned, shapes := must(weights.FindTuned(dir)), map[string][]int{}
	for name, array := range tuned.Arrays {
		shapes[name] = array.Dims
	}
	tuned.Arrays, tuned.Base.Model = drawn(shapes), "../"+synthetic.TinyLlama.Name
	tuned.Temperatures, tuned.GeneralTemperatures = weights.Temperatures{{Mode: "decide.choice", Value: 1.5}}, weights.Temperatures{{Mode: "decide.noul", Value: 2}}
	tuned.Schemas[0].Temperatures = weights.Temperatures{{Mode: "decide.choice", MostOptions: 5, Value: 3}}
	must(0, tuned.Write(dir))
	must(0, os.MkdirAll(storedModel, 0o755))
	for name, data := range map[string][]byte{
		"deg.json": must(os.ReadFile(filepath.Join(dir, "deg.json"))), "shapes.json": must(json.Marshal(shapes)), "answers.json": must(json.Marshal(storedAnswers(t, dir))),
	} {
		must(0, os.WriteFile(filepath.Join(storedModel, name), data, 0o644))
	}
}

// A failure here means that models which users have trained would answer differently, or not open.
func TestAModelOfFormatVersion1GivesItsRecordedAnswers(t *testing.T) {
	if *record {
		recordStoredModel(t)
	}
	var shapes map[string][]int
	var want []storedAnswer
	for name, into := range map[string]any{"shapes.json": &shapes, "answers.json": &want} {
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(storedModel, name))), into))
	}
	dir := must(os.MkdirTemp(engine.Checkpoints(), "stored"))
	must(0, os.CopyFS(dir, os.DirFS(storedModel)))
	must(0, os.WriteFile(filepath.Join(dir, "tuned.safetensors"), weights.EncodeArrays(drawn(shapes), "F16"), 0o600))
	got := storedAnswers(t, dir)
	if len(got) != len(want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}
	for i, w := range want {
		same := got[i].Pointer == w.Pointer && got[i].Value == w.Value && len(got[i].Numbers) == len(w.Numbers)
		for k := 0; same && k < len(w.Numbers); k++ {
			same = math.Abs(got[i].Numbers[k]-w.Numbers[k]) <= 2e-6+1e-3*w.Numbers[k] // instruction sets round differently
		}
		if !same {
			t.Errorf("got %v\nwant %v", got[i], w)
		}
	}
}
