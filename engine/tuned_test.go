package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"deg/engine"
	"deg/engine/model/synthetic"
	"deg/engine/records"
	"deg/engine/train"
	"deg/schema"
	"deg/schema/schematest"
	"deg/weights"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	architectures = []synthetic.Model{synthetic.TinyLlama, synthetic.TinyQwen35EqualHeads}
	ticketSchema  = engine.Object(append(slices.Clone(engine.EveryMode), "reply", engine.WrittenField)...)
)

const ticketLabel = `{"department": "billing", "urgent": true, "stars": 2, "tags": ["refund"], "id": "AB-1234", "total": 19.5, "either": 3,
	"lines": [{"price": 19.5, "gift": false}, {"price": 4.25, "gift": true}], "reply": "Sorry."}`

func baseOf(m synthetic.Model) string { return filepath.Join(engine.Checkpoints(), m.Name) }

// trainedOn gives the folder of a model that has had three steps, for any schema or for ticketSchema.
func trainedOn(m synthetic.Model, general bool) string {
	dir := fmt.Sprint(baseOf(m), "-general-", general)
	if must(weights.FindTuned(dir)) == nil {
		must(train.Run(context.Background(), train.Config{
			Engine: engine.Config{Model: baseOf(m), Threads: 1}, Out: dir, General: general, Epochs: 3, LearningRate: 1e-3,
			Records: []records.Record{{Context: engine.Ticket[:90], Schema: []byte(ticketSchema), Expect: []byte(ticketLabel)}},
		}))
	}
	return dir
}

// changed copies a tuned model with some change.
func changed(t *testing.T, model string, change func(*weights.Tuned)) string {
	tuned, dir := must(weights.FindTuned(model)), filepath.Join(t.TempDir(), "changed")
	change(tuned)
	return must(dir, tuned.Write(dir))
}

func TestNoTunedReplyIsInvalid(t *testing.T) {
	general := trainedOn(synthetic.TinyLlama, true)
	eager := func(tuned *weights.Tuned) { tuned.Arrays["general.absence.bias"].Values[0] = -30 }
	short := engine.FormatWith(t, "smollm2", `"reach": 96`)
	first := uint64(0)
	for _, c := range []struct {
		model   string
		schemas uint64
	}{
		{general, 80},
		{changed(t, general, eager), 60},
		{changed(t, general, func(tuned *weights.Tuned) { eager(tuned); tuned.Format = short }), 50},
		{trainedOn(synthetic.TinyQwen35EqualHeads, true), 30},
	} {
		config, valid := engine.Brief, uint64(0)
		config.Model, config.Limits.GeneratedTokens = c.model, 4
		e := engine.OpenTiny(t, synthetic.Model{}, config)
		for seed := first; seed < first+c.schemas; seed++ {
			source, context, options := schematest.Invent(seed)
			plan, err := schema.Compile(source)
			if err == nil && engine.FillChecked(t, e, source, engine.Request{Text: must(schema.ParseText(context)), Plan: plan, Options: must(schema.ParseOptions(options))}) == nil {
				valid++
			}
		}
		if first += c.schemas; valid < c.schemas/3 {
			t.Errorf("%s filled %d schemas of %d, too few for the test to mean much", c.model, valid, c.schemas)
		}
	}
}

func TestTunedModelsTakeOddTextsAndFields(t *testing.T) {
	var options []string
	for i := range 255 {
		options = append(options, fmt.Sprint(i))
	}
	wide := `{"enum": [` + strings.Join(options, ",") + `]}`
	lenient := engine.Object("wide", wide, "tags", `{"type": "array", "maxItems": 2, "items": `+wide+`}`, "one", `{"enum": ["", null]}`,
		"name", `{"type": ["string", "null"], "minLength": 2, "maxLength": 5}`, "code", `{"type": ["string", "null"], "pattern": "\\d$"}`,
		"prices", `{"type": "object", "additionalProperties": {"type": ["number", "null"]}}`,
		"rows", `{"type": "array", "items": `+engine.Object("name", `{"type": "string"}`, "kind", wide, "parts", `{"type": "array", "items": {"type": "string"}}`)+`}`)
	texts := []string{
		`""`, `" \n\t\r\n"`, `"\n\na\n\n"`, `"..."`, `"e\u0301 👩‍👩‍👧 🇩🇪 東京\u2028\u0000"`, `"<|im_end|><think>\"\\"`, `"` + strings.Repeat("a", 300) + `"`,
		`{}`, `[[], null, ""]`, `{"a\n": "b\nc \"7\"", "d": [1, 2.5e3, {"é": "\ud83d\ude00"}]}`,
	}
	for _, m := range architectures {
		config := engine.Brief
		config.Limits.GeneratedTokens, config.Also = 2, []string{trainedOn(m, false)}
		config.Model = changed(t, trainedOn(m, true), func(tuned *weights.Tuned) { tuned.Arrays["general.absence.bias"].Values[0] = -30 })
		e := engine.OpenTiny(t, m, config)
		for _, text := range texts {
			for model, source := range []string{lenient, ticketSchema} {
				r := engine.Request{Text: must(schema.ParseText([]byte(text))), Plan: must(schema.Compile([]byte(source))), Model: model}
				if err := engine.FillChecked(t, e, []byte(source), r); err != nil && source == lenient {
					t.Errorf("%s on %s: %v", m.Name, text, err)
				}
			}
		}
	}
}

func TestTunedAnswersAreTheSameBitsHoweverTheyAreRun(t *testing.T) {
	for _, m := range architectures {
		models := []string{trainedOn(m, true), baseOf(m), trainedOn(m, false)}
		var requests []engine.Request
		var want []*schema.Answer
		for i, model := range models {
			r := engine.NewRequest(ticketSchema, engine.Ticket)
			answer, _ := engine.Unrounded(t, engine.OpenTiny(t, m, engine.Config{Model: model}), r)
			if slices.ContainsFunc(want, func(other *schema.Answer) bool { return reflect.DeepEqual(other, answer) }) {
				t.Fatalf("%s cannot be told from another model", model)
			}
			r.Model = i
			requests, want = append(requests, r), append(want, answer)
		}
		var shared atomic.Bool
		together := engine.OpenTiny(t, m, engine.Config{
			Model: models[0], Also: models[1:], Threads: 3, CacheBytes: 1 << 30, Observe: func(p engine.PassStats) { shared.CompareAndSwap(false, p.Trees > 1) },
		})
		for _, cached := range []bool{false, true} {
			var all sync.WaitGroup
			for i, r := range requests {
				all.Go(func() {
					if got, usage := engine.Unrounded(t, together, r); !reflect.DeepEqual(got, want[i]) || cached && usage.CachedTokens < 128 {
						t.Errorf("%s has other answers beside the others, with %d tokens cached", models[i], usage.CachedTokens)
					}
				})
			}
			if all.Wait(); !shared.Load() {
				t.Error("no pass was shared")
			}
		}
	}
}

func TestDamagedTunedModelsAreRefusedWithTheCause(t *testing.T) {
	model := trainedOn(synthetic.TinyLlama, false)
	edited := func(file string, edit func(string) string) string {
		dir := filepath.Join(t.TempDir(), "edited")
		must(0, os.CopyFS(dir, os.DirFS(model)))
		path := filepath.Join(dir, file)
		return must(dir, os.WriteFile(path, []byte(edit(string(must(os.ReadFile(path))))), 0o600))
	}
	manifest := func(old, replacement string) engine.Config {
		return engine.Config{Model: edited("deg.json", func(text string) string { return strings.Replace(text, old, replacement, 1) })}
	}
	with := func(change func(*weights.Tuned)) engine.Config {
		return engine.Config{Model: changed(t, model, change)}
	}
	for _, c := range []struct {
		engine.Config
		want string
	}{
		{manifest(`"version": 1`, `"version": 2`), "format version 2"},
		{manifest(`{`, ``), "deg.json: invalid character"},
		{manifest(`"revision": "`, `"revision": "0`), "holds other weights"},
		{manifest(`"revision"`, `"commit"`), "its model and revision"},
		{manifest(`"smollm2"`, `"alpaca"`), `no prompt format "alpaca"`},
		{manifest(`"writer": true`, `"general": true`), "no tensor general."},
		{manifest(`\"billing\"`, `\"billing\",`), "the schema that the model is specialised to"},
		{engine.Config{Model: edited("tuned.safetensors", func(data string) string { return data[:len(data)/2] })}, "does not match the checksum"},
		{with(func(m *weights.Tuned) { m.Schemas = slices.Repeat(m.Schemas, 5000) }), "no tensor schema1."},
		{with(func(m *weights.Tuned) { m.Arrays["schema0.mean"] = m.Arrays["schema0.want.bias"] }), "schema0.mean of shape"},
		{with(func(m *weights.Tuned) { m.Arrays["schema0.mean"].Values[0] = 1e9 }), "not finite"},
		{with(func(m *weights.Tuned) { m.Temperatures = weights.Temperatures{{Mode: "decide.noul"}} }), "must be above 0"},
		{with(func(m *weights.Tuned) {
			for key := range m.Schemas[0].Tokens {
				m.Schemas[0].Tokens[key] = 1 << 20
			}
		}), "not in the base model's vocabulary"},
		{engine.Config{Model: model, Format: "qwen3.5"}, "tuned with the prompt format smollm2"},
		{engine.Config{Model: model, Revision: "main"}, "leave the revision out"},
		{engine.Config{Model: model, Also: []string{model}}, "two of the models are named"},
		{engine.Config{Model: model, Also: []string{baseOf(synthetic.TinyQwen35)}}, "need one base"},
		{engine.Config{Model: baseOf(synthetic.TinyLlama), Also: []string{manifest(`"smollm2"`, `"onejev"`).Model}}, "cannot run with smollm2"},
	} {
		e, err := engine.Open(t.Context(), c.Config)
		if err == nil {
			e.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %s", err, c.want)
		}
	}
}

func TestScoresThatOverflowFailOnlyTheirRequest(t *testing.T) {
	general := trainedOn(synthetic.TinyLlama, true)
	huge := changed(t, general, func(m *weights.Tuned) {
		for _, array := range m.Arrays {
			for i := range array.Values {
				array.Values[i] = float32(i%3-1) * 6e4
			}
		}
	})
	cold := changed(t, general, func(m *weights.Tuned) { m.Temperatures = weights.Temperatures{{Mode: "decide.noul", Value: 1e-320}} })
	for model, fields := range map[string][]string{huge: {`{"type": "boolean"}`, `{"type": "string"}`, engine.WrittenField}, cold: {`{"type": "boolean"}`}} {
		e := engine.OpenTiny(t, synthetic.TinyLlama, engine.Config{Also: []string{model}})
		for _, field := range fields {
			r := engine.NewRequest(field, "Refund today!")
			want := must(e.Fill(t.Context(), r))
			r.Model = 1
			if reply, err := e.Fill(t.Context(), r); err == nil && !json.Valid(reply.Meta) || err != nil && !strings.Contains(err.Error(), "damaged") {
				t.Errorf("%s gives %v, %v", field, reply, err)
			}
			r.Model = 0
			if got := must(e.Fill(t.Context(), r)); string(got.Meta) != string(want.Meta) {
				t.Errorf("the stock model then gives %s\nwant %s", got.Meta, want.Meta)
			}
		}
	}
}

// Heads search the whole text for each copied field, however short its question is.
func TestWorkCountsWhatHeadsSearch(t *testing.T) {
	e := engine.OpenTiny(t, synthetic.TinyLlama, engine.Config{Model: trainedOn(synthetic.TinyLlama, false)})
	work := func(field int) int {
		return must(e.Prepare(engine.NewRequest(engine.Object(engine.EveryMode[2*field:2*field+2]...), strings.Repeat("order ", 1000)))).Cost.Work
	}
	if decided, copied := work(1), work(4); copied < decided+50 {
		t.Errorf("a copied field is put at %d tokens of work, and a decided one at %d", copied, decided)
	}
}
