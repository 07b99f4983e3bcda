package engine

import (
	"encoding/json"
	"testing"

	"deg/engine/model/synthetic"
	"deg/schema"
	"deg/schema/schematest"
)

// Random weights at a high temperature stray into every corner of the vocabulary, broken characters included.
func TestGeneratedTextKeepsItsBounds(t *testing.T) {
	var fields []string
	for name, keywords := range map[string]string{
		"short":     `"maxLength": 3`,
		"empty":     `"maxLength": 0`,
		"exact":     `"minLength": 9, "maxLength": 9`,
		"tokens":    `"x-max-tokens": 3`,
		"code":      `"pattern": "^[A-Z]{2}-\\d{4}$"`,
		"lookahead": `"pattern": "^(?=.*\\d)(?!.*e)[a-z\\d ]+$", "minLength": 6, "maxLength": 12`,
		"ending":    `"pattern": "!$", "maxLength": 10`,
		"cjk":       `"pattern": "^[東京]{2}$"`,
	} {
		fields = append(fields, name, `{"type": "string", "x-generate": true, `+keywords+`}`)
	}
	source := object(append(fields, "steps",
		`{"type": "array", "x-generate": true, "minItems": 2, "maxItems": 3, "items": {"type": "string", "minLength": 2, "maxLength": 6}}`)...)
	check := must(schematest.Validator([]byte(source)))
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		e := open(t, m, Config{CacheBytes: 1 << 26})
		for seed := range int64(4) {
			r := request(source, "Refund today!")
			r.Options = schema.Options{Temperature: float64(min(seed, 2)), Seed: seed}
			reply, tokens := fill(t, e, r), 0
			if err := check(reply.Value); err != nil {
				t.Errorf("%s: %v", reply.Value, err)
			}
			for _, entry := range reply.Entries {
				if tokens += entry.OutputTokens; entry.Field.Mode == schema.Generate && (entry.OutputTokens > entry.Field.MaxTokens || entry.FinishReason == "") {
					t.Errorf("%s has %d tokens and the finish reason %q", entry.Pointer, entry.OutputTokens, entry.FinishReason)
				}
			}
			if tokens == 0 || tokens > reply.Usage.GeneratedTokens {
				t.Errorf("the fields have %d tokens, and the usage is %s", tokens, must(json.Marshal(reply.Usage)))
			}
		}
	})
}

func TestHugeMaxLengthCostsNothing(t *testing.T) {
	e := open(t, synthetic.TinyLlama, Config{Limits: Limits{GeneratedTokens: 16}})
	run := func(keywords string) (Cost, string) {
		job := must(e.Prepare(request(`{"type": "string", "x-generate": true, "pattern": "^[a-z ]+$"`+keywords+`}`, "Refund today!")))
		return job.Cost, string(must(e.Run(t.Context(), job)).Value)
	}
	wantCost, want := run("")
	if cost, text := run(`, "maxLength": 1000000`); cost != wantCost || text != want {
		t.Errorf("got %s at %+v, and %s at %+v with no bound", text, cost, want, wantCost)
	}
}

func TestShortFieldIsNotHeldToTheLimitOfLongOnes(t *testing.T) {
	fill(t, open(t, synthetic.TinyLlama, Config{Limits: Limits{GeneratedTokens: 10000}}), request(writtenField, "Refund today!"))
}
