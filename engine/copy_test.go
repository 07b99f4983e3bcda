package engine

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"deg/engine/model/synthetic"
	"deg/schema"
)

const awkward = "😀 👩\u200d👩\u200d👧 cafe\u0301 re\u0301sume\u0301 東京の日本語\x00nul\r\nnext \"quoted\" back\\slash \u1112\u1161\u11ab \u212b 𝒳y AB-1234 end"

func slice(s string, start, end int, unit schema.Unit) string {
	switch unit {
	case schema.Bytes:
		return s[start:end]
	case schema.UTF16:
		return string(utf16.Decode(utf16.Encode([]rune(s))[start:end]))
	default:
		return string([]rune(s)[start:end])
	}
}

func TestCopiedStringIsTheSpanOfTheContext(t *testing.T) {
	source := object("id", `{"type": "string", "pattern": "^AB-\\d+$"}`, "long", `{"type": "string", "minLength": 30}`,
		"bits", `{"type": "array", "minItems": 6, "maxItems": 6, "items": {"type": "string", "maxLength": 5}}`)
	long := strings.Repeat(awkward[:strings.Index(awkward, "AB")], 3) + awkward
	contexts := []struct {
		value   any
		sources map[string]string
	}{
		{awkward, map[string]string{"": awkward}},
		{long, map[string]string{"": long}},
		{map[string]any{"a/b": []string{"x😀", awkward}}, map[string]string{"/a~1b/0": "x😀", "/a~1b/1": awkward}},
	}
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		e := open(t, m, Config{Format: formatWith(t, open(t, m, Config{}).Info().Format, `"reach": 200`)})
		for i, context := range contexts {
			r := request(source, "")
			r.Text = must(schema.ParseText(must(json.Marshal(context.value))))
			job := must(e.Prepare(r))
			answer, usage, err := e.answer(t.Context(), job)
			if err != nil || (usage.Windows > 1) != (i == 1) {
				t.Fatalf("context %d has %d windows: %v", i, usage.Windows, err)
			}
			for _, unit := range []schema.Unit{schema.CodePoints, schema.UTF16, schema.Bytes} {
				filled, copied := must(r.Plan.Assemble(r.Text, answer, schema.Options{OffsetUnit: unit})), 0
				var meta map[string]struct {
					Span   []int
					Source string
				}
				must(0, json.Unmarshal(filled.Meta, &meta))
				for pointer, entry := range meta {
					if entry.Span != nil {
						var value string
						must(0, json.Unmarshal([]byte(filled.Entry(pointer).Value), &value))
						if copied++; slice(context.sources[entry.Source], entry.Span[0], entry.Span[1], unit) != value {
							t.Errorf("context %d: %s is %q, but %v in %s is not", i, pointer, value, entry, unit)
						}
					}
				}
				if copied != 8 {
					t.Errorf("context %d: %d values were copied: %s", i, copied, filled.Value)
				}
			}
		}
	})
}

func TestUnfillableOnlyWhenNoSpanFits(t *testing.T) {
	var crowd []string
	for i := range 100 {
		crowd = append(crowd, fmt.Sprintf(`"%c%c"`, 'a'+i%26, 'a'+i/26), fmt.Sprintf(`"%c"`, 0x100+i*20))
	}
	cases := []struct {
		keywords, context string
		fits              bool
	}{
		{`"minLength": 0`, `""`, false},
		{`"minLength": 0`, `{"key": null, "other": ""}`, false},
		{`"minLength": 0`, `{"key": "?"}`, true},
		{`"minLength": 11`, `"refund today"`, true},
		{`"minLength": 14`, `" refund today "`, true},
		{`"minLength": 13`, `"refund today"`, false},
		{`"maxLength": 2`, `"refund"`, true},
		{`"minLength": 3, "maxLength": 3`, `"refund today"`, true},
		{`"minLength": 2, "maxLength": 2`, `"😀😀😀"`, true},
		{`"minLength": 4`, `"😀😀😀"`, false},
		{`"minLength": 1500`, `"` + strings.Repeat("no 1 ", 300) + `"`, true},
		{`"minLength": 5, "maxLength": 5`, `["a\n\"b\tc"]`, true},
		{`"minLength": 8`, `["refund", " today  "]`, true},
		{`"minLength": 7`, `["refund", "today"]`, false},
		{`"minLength": 6`, `[` + strings.Join(crowd, ",") + `, "aa two"]`, true},
		{`"not": {"pattern": "a"}`, `"a ba ca da e fa"`, true},
		{`"pattern": "^\\d{3}$"`, `"code 12345"`, true},
		{`"pattern": "^\\d{6}$"`, `"code 12345"`, false},
		{`"pattern": "und to"`, `"please refund today"`, true},
		{`"pattern": "und to", "maxLength": 6`, `"please refund today"`, true},
		{`"pattern": "und to", "maxLength": 5`, `"please refund today"`, false},
		{`"pattern": "day", "minLength": 19`, `"please refund today"`, true},
		{`"pattern": "^(?=.*\\d)(?=.*[A-Z])\\w+$"`, `"abc 123 ABC aB3"`, true},
	}
	for _, e := range []*Engine{
		open(t, synthetic.TinyLlama, Config{Format: formatWith(t, "smollm2", `"reach": 512`)}), open(t, synthetic.TinyQwen35EqualHeads, Config{}),
	} {
		for _, c := range cases {
			source := `{"type": "string", ` + c.keywords + `}`
			plan, err := schema.Compile([]byte(source))
			if err == nil {
				err = fillChecked(t, e, []byte(source), Request{Plan: plan, Text: must(schema.ParseText([]byte(c.context)))})
			}
			if (err == nil) != c.fits {
				t.Errorf("%s: %s on %.60s gives %v", e.Info().Format, c.keywords, c.context, err)
			}
		}
	}
}

func TestBlankContextsHoldNothingToCopy(t *testing.T) {
	source := object("urgent", `{"type": "boolean"}`, "id", `{"type": ["string", "null"]}`, "total", `{"type": ["number", "null"]}`,
		"names", `{"type": "array", "items": {"type": "string"}}`, "reply", writtenField)
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		e := open(t, m, Config{})
		for _, text := range []string{"", " ", "\r\n\t \u00a0\u3000\n"} {
			if value := string(fill(t, e, request(source, text)).Value); !strings.Contains(value, `"id":null,"total":null,"names":[],"reply":"`) {
				t.Errorf("%q gives %s", text, value)
			}
		}
	})
}
