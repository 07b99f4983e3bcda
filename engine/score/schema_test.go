package score

import (
	"slices"
	"testing"

	"deg/engine/records"
	"deg/schema"
)

// Training, evaluation and calibration all score their records, so each must take any schema that deg fills.
func TestFieldsAreScoredAsDegFillsThem(t *testing.T) {
	for _, tc := range []struct {
		name, field, valid, invalid string
		want                        Kind
	}{
		{"lookahead", `{"type": "string", "pattern": "^(?!0)\\d+$"}`, `"10"`, `"01"`, Copied},
		{"an escaped letter", `{"type": "string", "pattern": "^caf\\u00e9$"}`, `"café"`, `"cafe"`, Copied},
		{"a space that does not break", `{"type": "string", "pattern": "^1\\s000$"}`, `"1\u00a0000"`, `"1000"`, Copied},
		{"a long repeat", `{"type": "string", "pattern": "^a{1,2000}$"}`, `"aa"`, `"b"`, Copied},
		{"draft 7's tuple", `{"type": "array", "items": [{"type": "string"}]}`, `["a"]`, `[1]`, Copied},
		{"draft 4's bound", `{"type": "number", "minimum": 0, "exclusiveMinimum": true}`, `1`, `0`, Copied},
		{"any of some constants", `{"anyOf": [{"const": "A-"}, {"const": "A+"}, {"type": "null"}]}`, `"A-"`, `"A"`, Decided},
		{"any of some enums", `{"anyOf": [{"enum": ["a"]}, {"enum": ["b", "c"]}]}`, `"c"`, `"d"`, Decided},
		{"a constant or any text", `{"oneOf": [{"const": 0}, {"type": "string"}]}`, `"d"`, `1`, Copied},
		{"11 levels between exclusive bounds", `{"type": "integer", "exclusiveMinimum": 0, "exclusiveMaximum": 12}`, `11`, `12`, Decided},
		{"12 levels between exclusive bounds", `{"type": "integer", "exclusiveMinimum": 0, "maximum": 12}`, `12`, `0`, Copied},
		{"levels in steps", `{"type": "integer", "minimum": 0, "maximum": 100, "multipleOf": 10}`, `20`, `21`, Decided},
		{"an object with a condition", `{"properties": {"b": {"type": "boolean"}}, "allOf": [{"required": ["b"]}]}`, `{"b": true}`, `{}`, Decided},
		{"an object in parts", `{"allOf": [{"properties": {"b": {"type": "boolean"}}}, {"properties": {"c": {}}}]}`, `{"b": true}`, `{"b": 1}`, Decided},
		{"generated items", `{"type": "array", "items": {"type": "string", "x-generate": true}}`, `["Call Ann", "Pay"]`, `[1]`, Generated},
		{"a generated list", `{"type": "array", "x-generate": true, "items": {"type": "string"}}`, `["Call Ann", "Pay"]`, `[1]`, Generated},
	} {
		t.Run(tc.name, func(t *testing.T) {
			record := records.Record{Schema: []byte(`{"properties": {"a": ` + tc.field + `}}`), Expect: []byte(`{"a": ` + tc.valid + `}`)}
			plan, err := schema.Compile(record.Schema)
			if err != nil {
				t.Fatal(err)
			}
			if decides := slices.ContainsFunc(plan.Fields(), func(f *schema.Field) bool { return f.Options != nil && f.Mode != schema.Union }); tc.want == Decided && !decides {
				t.Error("deg does not decide it")
			}
			var sheet Sheet
			for _, output := range []string{tc.valid, tc.invalid} {
				if err := sheet.Add(record, []byte(`{"a": `+output+`}`), nil); err != nil {
					t.Fatal(err)
				}
			}
			if valid := sheet.Graded[0]; valid.Failure != "" || valid.Fields[0].Kind != tc.want || valid.Fields[0].Credit < 1 {
				t.Errorf("the label itself gets %+v, %q", valid.Fields, valid.Failure)
			}
			if sheet.Graded[1].Failure == "" {
				t.Errorf("%s counts as valid", tc.invalid)
			}
		})
	}
}
