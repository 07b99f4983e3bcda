package schema_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"deg/schema"
)

type answer = schema.Answer

const order = "Order AB-1234 of 03/04/2024: 2 teas, 2 teas, $1,234.50"

func copied(raw, value string, confidence float64) *answer {
	start := strings.Index(order, raw)
	return &answer{Confidence: confidence, Span: schema.Span{Start: start, End: start + len(raw), Value: value}}
}

func decided(probabilities ...float64) *answer {
	return &answer{Probabilities: probabilities, Picked: []int{slices.Index(probabilities, slices.Max(probabilities))}}
}

func of(children ...*answer) *answer { return &answer{Children: children} }

func TestAssemble(t *testing.T) {
	absent := &answer{NullReason: schema.NotInText, Confidence: 0.75}
	id, tea, two := copied("AB-1234", `"AB-1234"`, 0.9), copied("teas", `"teas"`, 0.6), copied("2 ", "2", 1)
	ambiguous := copied("03/04/2024", "", 0.8)
	ambiguous.Span.Ambiguity = schema.AmbiguousDate
	const rows = `"items": {"properties": {"n": {"type": "integer"}, "s": {}}, "required": ["n", "s"]}`

	for _, c := range []struct {
		name, schema, options string
		answer                *answer
		value, meta, failure  string // meta and failure are parts of the whole
	}{
		{
			"each mode", `{"properties": {"d": {"enum": ["a", "b"]}, "u": {"type": "boolean"}, "o": {}, "r": {"x-generate": true}}, "required": ["d", "u", "o", "r"]}`, "",
			of(decided(0.9, 0.1), decided(0.2, 0.8), id, &answer{Text: "<Sorry>", OutputTokens: 4, FinishReason: "stop"}),
			`{"d":"a","u":true,"o":"AB-1234","r":"<Sorry>"}`,
			`{"/d":{"mode":"decide.choice","answer_confidence":0.9,"probabilities":{"a":0.9,"b":0.1}},` +
				`"/u":{"mode":"decide.noul","answer_confidence":0.8,"probabilities":{"false":0.2,"true":0.8}},` +
				`"/o":{"mode":"extract","answer_confidence":0.9,"span":[6,13]},"/r":{"mode":"generate","output_tokens":4,"finish_reason":"stop"}}`, "",
		},
		{
			"null and missing stay apart", `{"properties": {"a": {"type": ["string", "null"]}, "b": {"default": "x"}}}`, "", of(absent, absent),
			`{"a":null}`, `"/b":{"mode":"extract","answer_confidence":0.75,"null_reason":"not_in_text"}`, "",
		},
		{
			"absence is an outcome", `{"enum": ["a", null]}`, "", &answer{NullReason: schema.NotInText, Probabilities: []float64{0.3}, Absence: 0.7},
			`null`, `"answer_confidence":0.7,"probabilities":{"a":0.3,"null":0.7},"null_reason":"not_in_text"`, "",
		},
		{"weak evidence", `{}`, "", &answer{Span: id.Span, Confidence: 0.1, LikelyAbsent: true}, `"AB-1234"`, `"likely_absent":true`, ""},
		{"raw text", `{"type": "number"}`, "", copied("$1,234.50", "1234.50", 1), `1234.50`, `"span":[45,54],"raw":"$1,234.50"`, ""},
		{"ambiguous", `{"type": ["string", "null"], "format": "date"}`, "", ambiguous, `null`, `"raw":"03/04/2024","null_reason":"ambiguous_date_order"`, ""},
		{
			"unfillable keeps the rest", `{"properties": {"d": {"format": "date"}, "o": {}}, "required": ["d", "o"]}`, "", of(ambiguous, id),
			`{"o":"AB-1234"}`, `"/o":{`, `"/d": the date can be read in more than one order; set the option date_order`,
		},
		{
			"a container that may be absent", `{"properties": {"c": {"type": ["object", "null"], "required": ["a"]}}}`, "", of(of(absent)),
			`{"c":null}`, `{"/c":{"mode":"object","null_reason":"not_in_text"}}`, "",
		},
		{
			"rows", `{` + rows + `}`, "", of(of(two, tea), of(absent, id), of(two, tea)),
			`[{"n":2,"s":"teas"},{"n":2,"s":"teas"}]`, `{"":{"mode":"list","dropped":1,"dropped_reason":"not_in_text"},"/0/n":`, "",
		},
		{"too few rows", `{"minItems": 2, ` + rows + `}`, "", of(of(absent, id), of(two, tea)), `[{"n":2,"s":"teas"},{"s":"AB-1234"}]`, "", `"/1/n"`},
		{"no rows", `{"minItems": 1}`, "", of(), `null`, "", "minItems"},
		{"unique and capped", `{"uniqueItems": true, "maxItems": 2}`, "", of(tea, tea, id, copied("of", `"of"`, 1)), `["teas","AB-1234"]`, `"capped":true`, ""},
		{
			"labels", `{"items": {"enum": ["a", "b", "c"]}}`, "", &answer{Probabilities: []float64{0.6, 0.1, 0.9}, Picked: []int{2, 0}},
			`["a","c"]`, `"probabilities":{"a":0.6,"b":0.1,"c":0.9}`, "",
		},
		{"a short tuple", `{"prefixItems": [{}, {"type": "number"}]}`, "", of(id, absent), `["AB-1234"]`, `"/1":{`, ""},
		{"free keys", `{"additionalProperties": {"type": "integer"}}`, "", of(of(tea, two), of(tea, two)), `{"teas":2}`, `"/teas":{"mode":"extract"`, ""},
		{
			"a union", `{"type": ["integer", "string"]}`, "", &answer{Probabilities: []float64{0.5, 0.5}, Picked: []int{1}, Children: []*answer{id}},
			`"AB-1234"`, `"variant":"text","variant_probabilities":{"integer":0.5,"text":0.5},"answer_confidence":0.45`, "",
		},
		{
			"the less sure answer gives way", `{"properties": {"a": {}, "b": {}, "c": {}}, "not": {"required": ["a", "b"]}}`, "", of(id, tea, copied("of", `"of"`, 0.1)),
			`{"a":"AB-1234","c":"of"}`, `"null_reason":"conflicts_with_schema"`, "",
		},
		{"a rule that cannot be met", `{"properties": {"a": {}, "b": {}}, "required": ["a"], "dependentRequired": {"a": ["b"]}}`, "", of(id, absent), `{"a":"AB-1234"}`, "", "dependentRequired"},
		{"a short generation", `{"x-generate": true, "minLength": 3}`, "", &answer{Text: "a"}, `null`, "", "minLength"},
		{"at the floor", `{"enum": ["a", "b"]}`, `{"min_confidence": 0.6}`, decided(0.6, 0.4), `"a"`, `"b":0.4}}`, ""},
		{"kept under the floor", `{"enum": ["a", "b"]}`, `{"min_confidence": 0.7}`, decided(0.6, 0.4), `"a"`, `"abstained":true`, ""},
		{"null under the floor", `{"enum": ["a", "b", null]}`, `{"min_confidence": 0.7}`, decided(0.6, 0.4), `null`, `"null_reason":"low_confidence","abstained":true`, ""},
		{"a tie abstains", `{"enum": ["a", "b", null]}`, `{"min_confidence": 0.1}`, decided(0.5, 0.5), `null`, `"abstained":true`, ""},
		{
			"a pick falls to the next", `{"properties": {"d": {"enum": ["a", "b", "c"]}}}`, `{"min_confidence": {"d": {"a": 0.9, "b": 0.35}, "default": 0.1}}`,
			of(decided(0.5, 0.3, 0.2)), `{"d":"c"}`, `"answer_confidence":0.2,"probabilities":{"a":0.5,"b":0.3,"c":0.2,"null":0},"fell_back_from":"a"`, "",
		},
		{"floors by field", `{"properties": {"a": {}, "b": {}}}`, `{"min_confidence": {"/b": 0.7}}`, of(tea, tea), `{"a":"teas"}`, `"low_confidence"`, ""},
		{
			"floors on labels", `{"items": {"enum": ["a", "b"]}}`, `{"min_confidence": 0.7}`, &answer{Probabilities: []float64{0.6, 0.9}, Picked: []int{0, 1}},
			`["b"]`, `"abstained":true`, "",
		},
	} {
		filled, err := compile(t, c.schema).Assemble(schema.NewText(order), c.answer, parseOptions(t, c.options))
		if string(filled.Value) != c.value || !strings.Contains(string(filled.Meta), c.meta) ||
			(err != nil) != (c.failure != "") || err != nil && (code(err) != schema.Unfillable || !strings.Contains(err.Error(), c.failure)) {
			t.Errorf("%s: got %s %s, %v", c.name, filled.Value, filled.Meta, err)
		}
	}
}

func TestSpansSliceTheInputInEveryUnit(t *testing.T) {
	random, plan := rand.New(rand.NewPCG(7, 8)), compile(t, `{"type": "array"}`)
	pieces := []string{"a", " ", "😀", "e\u0301", "東", "\x00", "\r\n", `"`, `\`, "<|im_end|>"}
	input := repeated(2000, "", func(int) string { return pieces[random.IntN(len(pieces))] })
	quoted, _ := json.Marshal(map[string]string{"k": input})
	parsed, err := schema.ParseText(quoted)
	if err != nil {
		t.Fatal(err)
	}
	for unit, slice := range map[schema.Unit]func(from, to int) string{
		"":           func(from, to int) string { return string([]rune(input)[from:to]) },
		schema.UTF16: func(from, to int) string { return string(utf16.Decode(utf16.Encode([]rune(input))[from:to])) },
		schema.Bytes: func(from, to int) string { return input[from:to] },
	} {
		for _, text := range []*schema.Text{schema.NewText(input), parsed} {
			list := of()
			for range 100 {
				list.Children = append(list.Children, newStandIn(t, random.Uint64(), text, schema.Options{}).answer(plan.Root.Item))
			}
			filled, err := plan.Assemble(text, list, schema.Options{OffsetUnit: unit})
			var values []string
			if err != nil || json.Unmarshal(filled.Value, &values) != nil || len(values) != 100 {
				t.Fatalf("got %s, %v", filled.Value, err)
			}
			for i, entry := range filled.Entries[1:] {
				if got := slice(entry.Span.Start, entry.Span.End); got != values[i] {
					t.Fatalf("%q: the span holds %q and the value is %q", unit, got, values[i])
				}
			}
		}
	}
}

func TestRoundedProbabilitiesSumToOneAndKeepTheWinner(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 2000 {
		exact, spread := make([]float64, 1+random.IntN(255)), math.Pow(10, -float64(random.IntN(9)))
		for i := range exact {
			exact[i] = 1 - spread*random.Float64()
		}
		rounded, sum := schema.RoundProbabilities(exact), 0.0
		best := slices.Index(exact, slices.Max(exact))
		for i, p := range rounded {
			if sum += p; p < 0 || i != best && p >= rounded[best] {
				t.Fatalf("%v became %v", exact, rounded)
			}
		}
		if math.Abs(sum-1) > 1e-9 {
			t.Fatalf("the sum is %v", sum)
		}
	}
}
