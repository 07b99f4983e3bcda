package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"deg/schema"
	"deg/schema/schematest"
)

// outline writes a plan's fields as "pointer mode", with ? for nullable, ~ for optional, and the kind or options.
func outline(plan *schema.Plan) string {
	var lines []string
	for _, f := range plan.Fields() {
		line := f.Pointer + " " + strings.TrimPrefix(string(f.Mode), "decide.")
		if f.Nullable {
			line += "?"
		}
		if f.Optional {
			line += "~"
		}
		if f.Integer {
			line += " integer"
		} else {
			line += " " + string(f.Kind)
		}
		for _, option := range f.Options {
			line += strings.TrimSuffix(option.Key+":"+option.Description, ":") + "|"
		}
		lines = append(lines, strings.Trim(line, " |"))
	}
	return strings.Join(lines, "; ")
}

var planCases = [][2]string{
	{`{"enum": ["b", "a", "b"]}`, "choice b|a"},
	{`{"const": {"a": 1}}`, `choice {"a":1}`},
	{`{"enum": ["a", null]}`, "choice? a"},
	{`{"type": ["string", "null"], "enum": ["a"]}`, "choice a"},
	{`{"type": "string", "enum": ["a", "bb", 1, null], "maxLength": 1}`, "choice a"},
	{`{"enum": [1, "1", 1.0]}`, `choice 1|"1"`},
	{`{"enum": [100, 1e2, 1000E-1, 0.5, 5e-1, -0.5, 0, -0.0, 10]}`, "choice 100|0.5|-0.5|0|10"},
	{`{"enum": ["null", null]}`, `choice? "null"`},
	{`{"type": "null"}`, "choice null"},
	{`{"type": ["boolean", "null"]}`, "noul? false|true"},
	{`{"type": "boolean", "oneOf": [{"const": true, "description": "y"}, {"const": false, "description": "n"}]}`, "noul false:n|true:y"},
	{`{"oneOf": [{"const": "a", "description": "A"}, {"const": "b", "title": "B"}, {"type": "null"}]}`, "choice? a:A|b:B"},
	{`{"oneOf": [{"enum": ["a", "b"]}, {"enum": ["b", "c"]}]}`, "choice a|c"},
	{`{"type": "integer", "minimum": 0, "maximum": 1, "oneOf": [{"const": 1, "description": "hi"}, {"const": 0, "description": "lo"}]}`, "score 0:lo|1:hi"},
	{`{"type": "integer", "enum": [1, 2, 3]}`, "choice 1|2|3"},
	{`{"type": "integer", "minimum": 0, "maximum": 10}`, "score 0|1|2|3|4|5|6|7|8|9|10"},
	{`{"type": "integer", "minimum": 0, "maximum": 11}`, "extract integer"},
	{`{"type": "integer", "exclusiveMinimum": -2, "maximum": 1.5}`, "score -1|0|1"},
	{`{"type": "integer", "minimum": 0, "exclusiveMinimum": true, "maximum": 2}`, "score 1|2"},
	{`{"type": "integer", "minimum": -30, "maximum": 60, "multipleOf": 25}`, "score -25|0|25|50"},
	{`{"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991}`, "extract integer"},
	{`{"type": "number", "minimum": 0, "maximum": 1}`, "extract number"},
	{`{"type": "string", "format": "url", "x-note": 1}`, "extract uri"},
	{`{"type": "string", "format": "colour"}`, "extract"},
	{`true`, "extract"},
	{`{"anyOf": [{"type": "string"}, {"type": "null"}], "x-generate": true, "x-max-tokens": 9}`, "generate?"},
	{`{"type": "array", "items": {"type": "string"}, "x-generate": true}`, "/* generate"},
	{`{"type": "array", "items": {"enum": ["a", "b"]}}`, "labels a|b"},
	{`{"type": "array", "items": {"enum": ["a"]}, "minItems": 2}`, "/* choice a"},
	{`{"prefixItems": [{"type": "number"}, {"type": "boolean"}]}`, "/0 extract number; /1 noul false|true"},
	{`{"items": [{"type": "number"}, {"type": "boolean"}], "maxItems": 1}`, "/0 extract number"},
	{`{"type": ["integer", "string", "null"]}`, "union? integer|text; extract integer; extract"},
	{`{"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "null"}]}`, "extract? number"},
	{`{"anyOf": [{"type": "number"}, {"const": "n/a"}]}`, "union fixed value:n/a|number; choice n/a; extract number"},
	{`{"properties": {"z": {}, "a/b": {"type": ["string", "null"]}, "no": false}, "required": ["a/b", "c"]}`, "/z extract~; /a~1b extract?; /c extract"},
	{`{"allOf": [{"properties": {"a": {"type": "number"}}}, {"properties": {"a": {"type": "integer"}}, "required": ["a"]}]}`, "/a extract integer"},
	{`{"allOf": [{"properties": {"a": {}}, "additionalProperties": false}, {"properties": {"b": {}}}]}`, "/a extract~"},
	{`{"type": "object", "additionalProperties": {"type": "number"}}`, "/*# extract; /* extract number"},
	{`{"type": "object", "additionalProperties": false}`, ""},
	{`{"$ref": "#/$defs/a~1b%20c", "maximum": 2, "$defs": {"a/b c": {"type": "integer", "minimum": 1}}}`, "score 1|2"},
	{`{"$ref": "#x", "$defs": {"a": {"$anchor": "x", "const": 1}, "unused": {"$ref": "#"}}}`, "choice 1"},
	{`{"$id": "https://a.test/s", "$ref": "t#/$defs/n", "$defs": {"t": {"$id": "t", "$defs": {"n": {"$ref": "#/$defs/m"}, "m": {"const": 2}}}}}`, "choice 2"},
}

func TestPlans(t *testing.T) {
	for _, c := range planCases {
		if got := outline(compile(t, c[0])); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func repeated(count int, separator string, piece func(i int) string) string {
	pieces := make([]string, count)
	for i := range pieces {
		pieces[i] = piece(i)
	}
	return strings.Join(pieces, separator)
}

func referenceBomb(combine string) string {
	return `{"$ref": "#/$defs/0", "$defs": {"60": {"type": "string"}, ` + repeated(60, ",", func(i int) string {
		return fmt.Sprintf(`"%d": `+combine, i, fmt.Sprintf(`{"$ref": "#/$defs/%d"}`, i+1))
	}) + `}}`
}

func flatSchema(fields int) string {
	kinds := []string{
		`{"type": "string", "description": "The name on the order.", "maxLength": 1000000}`, `{"enum": ["billing", "technical", "sales"]}`,
		`{"type": "boolean"}`, `{"type": "integer", "minimum": 1, "maximum": 5}`, `{"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]}`,
		`{"type": "number", "minimum": 0}`, `{"type": "string", "pattern": "^[A-Z]{2}-\\d{4}$"}`,
	}
	return `{"type": "object", "properties": {` +
		repeated(fields, ",", func(i int) string { return fmt.Sprintf(`"field_%d": %s`, i, kinds[i%len(kinds)]) }) +
		`}, "required": [` + repeated(fields, ",", func(i int) string { return fmt.Sprintf(`"field_%d"`, i) }) + `]}`
}

var refusals = []struct {
	source          string
	code            schema.Code
	pointer, saying string
}{
	{``, schema.InvalidJSON, "", "empty"},
	{`{"type": "string"} x`, schema.InvalidJSON, "", "follows"},
	{`{"type": "string", "type": "number"}`, schema.InvalidJSON, "", "duplicate"},
	{"{\"title\": \"\xff\"}", schema.InvalidJSON, "", "UTF-8"},
	{`"string"`, schema.InvalidSchema, "", "must be an object"},
	{`false`, schema.InvalidSchema, "", "no value"},
	{`{"properties": {"a": {"type": "str"}}}`, schema.InvalidSchema, "/properties/a/type", "type must be"},
	{`{"properties": {"a": {"required": true}}}`, schema.InvalidSchema, "/properties/a/required", "array"},
	{`{"maxLength": -1}`, schema.InvalidSchema, "/maxLength", "whole number"},
	{`{"minimum": 1e999999999}`, schema.InvalidSchema, "/minimum", "digits"},
	{`{"multipleOf": 0}`, schema.InvalidSchema, "/multipleOf", "above 0"},
	{`{"properties": {"a": {"enum": []}}, "required": ["a"]}`, schema.InvalidSchema, "/properties/a", "no value"},
	{`{"minimum": 2, "exclusiveMaximum": 2}`, schema.InvalidSchema, "", "minimum"},
	{`{"items": {"enum": [1]}, "minItems": 2, "uniqueItems": true}`, schema.InvalidSchema, "", "distinct"},
	{`{"properties": {"a": {"type": "number", "x-generate": true}}}`, schema.InvalidSchema, "/properties/a", "x-generate"},
	{`{"enum": ["a"], "x-generate": true}`, schema.InvalidSchema, "", "x-generate"},
	{`{"type": "object", "x-generate": true}`, schema.InvalidSchema, "", "x-generate"},
	{`{"items": {"type": "array"}, "x-generate": true}`, schema.InvalidSchema, "/items", "x-generate"},
	{`{"type": "string", "x-max-tokens": 5}`, schema.InvalidSchema, "", "x-generate"},
	{`{"$ref": "#/$defs/gone"}`, schema.InvalidSchema, "/$ref", "nothing"},
	{`{"$ref": "other.json"}`, schema.UnsupportedSchema, "/$ref", "$defs"},
	{`{"items": {"$ref": "#"}}`, schema.UnsupportedSchema, "/items/$ref", "recursive"},
	{`{"$ref": "#/$defs/p/properties/a", "$defs": {"p": {"properties": {"a": {"$ref": "#/$defs/p"}}}}}`, schema.UnsupportedSchema, "/$defs/p/properties/a", "recursive"},
	{`{"$dynamicRef": "#a"}`, schema.UnsupportedSchema, "/$dynamicRef", "use $ref"},
	{`{"pattern": "(a)\\1"}`, schema.UnsupportedSchema, "/pattern", "backreferences"},
	{`{"format": "regex"}`, schema.UnsupportedSchema, "/format", "pattern"},
	{`{"format": "date", "x-generate": true}`, schema.UnsupportedSchema, "", "format"},
	{`{"pattern": "^a{5}$", "maxLength": 4, "x-generate": true}`, schema.UnsupportedSchema, "", "loosen"},
	{`{"prefixItems": [{}], "items": {"type": "number"}}`, schema.UnsupportedSchema, "", "tuple"},
	{strings.Repeat(`{"items":`, 17) + "{}" + strings.Repeat("}", 17), schema.OverLimit, strings.Repeat("/items", 17), "16 deep"},
	{strings.Repeat("[", 100_000), schema.OverLimit, "", "deep"},
	{flatSchema(1025), schema.OverLimit, "/properties/field_1024", "1024 fields"},
	{`{"enum": [` + repeated(1025, ",", func(i int) string { return fmt.Sprint(i) }) + `]}`, schema.OverLimit, "", "1024 options"},
	{referenceBomb(`{"properties": {"a": %s, "b": %[2]s}}`), schema.OverLimit, "/$defs/44", "written out"},
	{referenceBomb(`{"allOf": [%s, %[2]s]}`), schema.OverLimit, "/$defs/44", "written out"},
	{`{"allOf": [` + strings.Repeat(`{"anyOf": [{}, {}]},`, 60) + `{}]}`, schema.OverLimit, "/allOf/", "too much work"},
	{`{"allOf": [` + strings.Repeat(`{"anyOf": [{}]},`, 20_000) + `{}]}`, schema.OverLimit, "/allOf/", "too much work"},
	{`{"$defs": {"a": {"required": [` + strings.Repeat(`"a",`, 20_000) + `"a"]}}, "prefixItems": [` + strings.Repeat(`{"$ref": "#/$defs/a"},`, 500) + `{}]}`, schema.OverLimit, "/$defs/a", "too much work"},
	{`{"pattern": "` + strings.Repeat(`[\\p{L}\\P{L}]`, 300) + `"}`, schema.UnsupportedSchema, "/pattern", "ranges"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		_, err := schema.Compile([]byte(c.source))
		failure, _ := err.(*schema.Error) //nolint:errorlint // the error must be this type itself
		if failure == nil || failure.Code != c.code || !strings.Contains(failure.Message, c.saying) ||
			failure.Pointer != c.pointer && (c.code != schema.OverLimit || !strings.HasPrefix(failure.Pointer, c.pointer)) {
			t.Errorf("%.100s: got %#v", c.source, err)
		}
	}
}

func TestLimitsCanBeSet(t *testing.T) {
	for limits, source := range map[schema.Limits]string{
		{Depth: 1}: `{"items": {"items": {}}}`, {Fields: 2}: flatSchema(3), {Options: 2}: `{"enum": [1, 2, 3]}`,
	} {
		compile(t, source)
		if _, err := limits.Compile([]byte(source)); code(err) != schema.OverLimit {
			t.Errorf("%+v: got %v", limits, err)
		}
	}
}

func TestLargestDecisionRequestCompiles(t *testing.T) {
	options := repeated(255, ",", func(i int) string { return fmt.Sprintf(`{"const": "o%d", "description": "Option %[1]d"}`, i) })
	plan := compile(t, `{"properties": {`+repeated(400, ",", func(i int) string { return fmt.Sprintf(`"q%d": {"oneOf": [%s]}`, i, options) })+`}}`)
	if last := plan.Fields()[399]; len(last.Options) != 255 || last.Options[254].Description != "Option 254" {
		t.Errorf("got %d options", len(last.Options))
	}
}

func TestNamesAndDescriptions(t *testing.T) {
	plan := compile(t, `{"title": "Order", "$defs": {"A": {"title": "Address", "description": "A place.", "properties": {"zipCode": {}}}}, "properties": {
		"order_id": {"title": "Order Id"}, "HTTPStatus": {}, "userIDs": {}, "amt": {"title": "Amount due"},
		"billing": {"$ref": "#/$defs/A", "description": "Who pays."}, "shipping": {"anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]},
		"lines": {"items": {"properties": {"unit-price": {}}}}, "names": {"type": "array", "description": "Everyone named."}}}`)
	var names []string
	for _, f := range plan.Fields() {
		names = append(names, f.Name)
	}
	if want := []string{"order id", "http status", "user ids", "Amount due", "billing zip code", "shipping zip code", "lines unit price", "names"}; !slices.Equal(names, want) {
		t.Errorf("got %q", names)
	}
	fields := plan.Root.Fields
	if got := fields[4].Description + fields[5].Description + fields[7].Item.Description; got != "Who pays.A place.Everyone named." {
		t.Errorf("got %q", got)
	}
}

func TestHash(t *testing.T) {
	inline := compile(t, `{"properties":{"a":{"type":["number","null"],"minimum":1}}}`)
	shared := compile(t, `{"$comment": "x", "properties": {"a": {"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]}}, "$defs": {"n": {"minimum": 1.0, "type": "number"}}}`)
	if inline.Hash != shared.Hash {
		t.Error("equal plans have different hashes")
	}
	seen := map[string]string{}
	for _, source := range []string{
		`{}`, `{"description": "a"}`, `{"pattern": "a"}`, `{"pattern": "b"}`, `{"maxLength": 3}`, `{"not": {"const": "a"}}`, `{"not": {"const": "b"}}`,
		`{"minimum": 1}`, `{"maximum": 1}`, `{"exclusiveMinimum": 1}`, `{"multipleOf": 1}`, `{"enum": [1, 2]}`, `{"enum": [2, 1]}`, `{"x-generate": true}`,
	} {
		hash := compile(t, source).Hash
		if seen[hash] != "" {
			t.Errorf("%s and %s have one hash", source, seen[hash])
		}
		seen[hash] = source
	}
}

func TestExportedSchemas(t *testing.T) {
	order := []string{"/count extract integer", "/stars score 1|2|3|4|5", "/contact extract email", "/link extract~ uri", "/status choice? open|closed",
		"/local extract? date-time", "/tags labels gift|rush", "/size/1 extract", "/stock/* extract number", "/payment union card", "/both/b noul", "/reply generate"}
	want := map[string][]string{
		"Invoice": {"/kind choice invoice", "/due extract?~ date", "/billing/postcode extract?~", "/lines/*/price extract number", "/currency extract~"},
		"Ticket":  {"/priority choice~ low|high", "/escalation choice? low|high", "/urgent noul?", "/tags labels", "/reply generate?", "/steps/* generate"},
		"Payment": {"/by union card:Paid by card.|transfer:has method, account", "/fallback union?~", "/reference union integer|text"},
		"Names":   {"/* extract"},
		"Order":   order, "OrderInput": order, "OrderDraft7": order,
	}
	for name, source := range schematest.Exports(t) {
		plan := compile(t, string(source))
		for _, line := range want[name] {
			if !strings.Contains(outline(plan), line) {
				t.Errorf("%s lacks %q: %s", name, line, outline(plan))
			}
		}
		if valid, err := fillMany(t, source, plan, schema.NewText(schematest.EveryKind), schema.Options{}, 20); valid < 20 {
			t.Errorf("%s is filled %d times of 20: %v", name, valid, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range planCases {
		f.Add(c[0])
	}
	for _, c := range refusals {
		if len(c.source) < 200 {
			f.Add(c.source)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		plan, err := schema.Compile([]byte(source))
		if err != nil {
			if code(err) == "" {
				t.Fatalf("untyped error %v", err)
			}
			return
		}
		_, _ = fillMany(t, []byte(source), plan, schema.NewText(schematest.EveryKind), schema.Options{}, 2)
	})
}
