package schema_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"deg/schema"
)

func parseOptions(t testing.TB, source string) schema.Options {
	t.Helper()
	options, err := schema.ParseOptions([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func TestCandidates(t *testing.T) {
	const (
		number, integer = `{"type": "number"}`, `{"type": "integer"}`
		date, dateTime  = `{"format": "date"}`, `{"format": "date-time"}`
	)
	for _, c := range []struct{ schema, text, options, want string }{
		{number, "2,34", "", "2.34"},
		{number, "1.250", "", schema.AmbiguousNumber},
		{number, "$1,250 for 2,000", "", "1250 2000"},
		{number, "1.250", `{"decimal_mark": ","}`, "1250"},
		{number, "1.250", `{"decimal_mark": "."}`, "1.250"},
		{number, "1.250 and 2,34", "", "1250 2.34"},
		{number, "1.250 and 2,34", `{"decimal_mark": "."}`, "1.250 2.34"},
		{number, "1.250 and 2,34 and 5.6", "", schema.AmbiguousNumber + " 2.34 5.6"},
		{`{"type": "number", "maximum": 1000}`, "1,250", "", schema.AmbiguousNumber},
		{`{"type": "number", "multipleOf": 0.01, "exclusiveMinimum": 0}`, "0 0.07 0.075 19.99", "", "0.07 19.99"},
		{integer, "1,000 or two", "", "1000 2"},
		{integer, "12.00, 2.5, 1.250, 1e3", "", "12 1000"},
		{`{"type": "integer", "maximum": 9007199254740992}`, "9007199254740993 9007199254740992", "", "9007199254740992"},
		{`{"type": "integer", "not": {"const": 2}}`, "1 2 3", "", "1 3"},
		{date, "03/04/2024", "", schema.AmbiguousDate},
		{date, "03/04/2024", `{"date_order": "MDY"}`, `"2024-03-04"`},
		{date, "03/04/2024 to 25/04/2024", "", `"2024-04-03" "2024-04-25"`},
		{date, "03/04/2024, 25/04/2024, 04/25/2024", "", schema.AmbiguousDate + ` "2024-04-25" "2024-04-25"`},
		{date, "03/04/05", `{"date_order": "YMD"}`, `"2003-04-05"`},
		{date, "03/04/2024", `{"date_order": "YMD"}`, schema.AmbiguousDate},
		{`{"format": "date", "pattern": "^2025"}`, "5 May 2024, 6 May 2025", "", `"2025-05-06"`},
		{dateTime, "5 May 2024 10:00", "", schema.MissingOffset},
		{dateTime, "5 May 2024 10:00", `{"default_offset": "-03:00"}`, `"2024-05-05T10:00:00-03:00"`},
		{dateTime, "5 May 2024 10:00, until 12:00 CEST", "", `"2024-05-05T10:00:00+02:00"`},
		{dateTime, "5 May 2024 10:00 IST, or 04:30 UTC", "", schema.MissingOffset},
		{`{"format": "date-time", "pattern": "Z$"}`, "2024-05-05T01:00:00+02:00", "", `"2024-05-04T23:00:00Z"`},
		{`{"format": "time"}`, "3pm", `{"default_offset": "Z"}`, `"15:00:00Z"`},
		{`{"pattern": "^[A-Z]{2}-\\d+$"}`, "XAB-99 (AB-1234), 注文CD-5です", "", `"AB-1234" "CD-5"`},
		{`{"pattern": "^\\d{4}$"}`, "123456 INV2023 2024 1.2345", "", `"2024"`},
		{`{"pattern": "^\\d{4}$"}`, "123456 INV2023", "", `"2023"`},
		{`{"pattern": "^\\d{4}$"}`, "12345", "", `"1234" "2345"`},
		{`{"type": ["string", "null"], "pattern": "^\\d{4}$"}`, "12345", "", ""},
		{`{"pattern": "^\\w+$", "minLength": 3, "maxLength": 4}`, "a bbb ccccc dddd", "", `"bbb" "dddd"`},
		{`{"pattern": "^https?://"}`, "see https://a.org/x, then", "", `"https://a.org/x"`},
		{`{"pattern": "\\d{3}"}`, "call me on x555-12 now", "", `"x555-12"`},
	} {
		spans, err := compile(t, c.schema).Root.Candidates(schema.NewText(c.text), parseOptions(t, c.options))
		var got []string
		for _, span := range spans {
			got = append(got, span.Value+span.Ambiguity)
		}
		if strings.Join(got, " ") != c.want || err != nil {
			t.Errorf("%s in %q with %s: got %s, %v", c.schema, c.text, cmp.Or(c.options, "no options"), got, err)
		}
	}
}

func TestAPatternThatFitsEverywhereIsRefused(t *testing.T) {
	_, err := compile(t, `{"pattern": "^[0-9 ]+$"}`).Root.Candidates(schema.NewText(strings.Repeat("1 ", 100_000)), schema.Options{})
	if code(err) != schema.OverLimit {
		t.Errorf("got %v", err)
	}
}

func TestTyped(t *testing.T) {
	for source, want := range map[string]bool{
		`{"type": "number"}`: true, `{"format": "uuid"}`: true, `{"pattern": "^\\d+$"}`: true,
		`{}`: false, `{"pattern": "^.*$"}`: false, `{"pattern": "\\d"}`: false, `{"pattern": "^a$", "x-generate": true}`: false,
	} {
		if compile(t, source).Root.Typed() != want {
			t.Errorf("%s: typed should be %v", source, want)
		}
	}
}

func TestCopy(t *testing.T) {
	f, text := compile(t, `{"minLength": 2, "maxLength": 3, "pattern": "^[^x]"}`).Root, schema.NewText("é\"\x00😀x!")
	for span, want := range map[[2]int]string{
		{0, 3}: `"é\""`, {3, 9}: `"\u0000😀x"`,
		{0, 2}: "", {0, 8}: "", {1, 4}: "", {2, 6}: "", {8, 10}: "", {3, 3}: "", {-1, 3}: "", {4, 11}: "",
	} {
		if got, ok := f.Copy(text, span[0], span[1]); got.Value != want || ok != (want != "") {
			t.Errorf("%v: got %s, %v", span, got.Value, ok)
		}
	}
}

func TestJSONContext(t *testing.T) {
	text, err := schema.ParseText([]byte(`{"z/":["a\"\n\u00e9😀 1,250\u0001 x",1.250,{}],"a":null}`))
	if want := "{\n  \"z/\": [\n    \"a\\\"\\né😀 1,250\\u0001 x\",\n    1.250,\n    {}\n  ],\n  \"a\": null\n}"; err != nil || text.String() != want {
		t.Fatalf("got %q, %v", text, err)
	}
	at := func(s string) int { return strings.Index(text.String(), s) }
	for start, want := range map[int]int{0: 0, at("z/"): at("z/"), at(`a\`): at(`x"`) + 1, at(`"\n`): at(`"\n`), at("null"): at("null")} {
		if got := text.Limit(start); got != want {
			t.Errorf("the limit at %d is %d, want %d", start, got, want)
		}
	}
	plan := compile(t, `{}`)
	if _, ok := plan.Root.Copy(text, at(" x"), at("1.250")+1); ok {
		t.Error("a span crossed two values")
	}
	span, _ := plan.Root.Copy(text, at(`\n`), at(" x"))
	filled, err := plan.Assemble(text, &schema.Answer{Span: span, Confidence: 1}, schema.Options{OffsetUnit: schema.UTF16})
	if want := `"\né😀 1,250\u0001" {"":{"mode":"extract","answer_confidence":1,"span":[2,13],"source":"/z~1/0"}}`; err != nil || string(filled.Value)+" "+string(filled.Meta) != want {
		t.Errorf("got %s %s, %v", filled.Value, filled.Meta, err)
	}
	numbers, _ := compile(t, `{"type": "number"}`).Root.Candidates(text, schema.Options{})
	if len(numbers) != 2 || numbers[0].Start != at("1,250") || numbers[0].Ambiguity == "" || numbers[1].Value != "1.250" {
		t.Errorf("got %+v", numbers)
	}
}

func TestBadContexts(t *testing.T) {
	deep := strings.Repeat("[", 100) + strings.Repeat("1,", 10_000) + "1" + strings.Repeat("]", 100)
	for raw, want := range map[string]schema.Code{
		"\"a\xff\"": schema.InvalidJSON, `"\ud800"`: schema.InvalidJSON, `{"a":1,"a":2}`: schema.InvalidJSON, `[1,]`: schema.InvalidJSON, deep: schema.OverLimit,
	} {
		if _, err := schema.ParseText([]byte(raw)); code(err) != want {
			t.Errorf("%.20q: got %v", raw, err)
		}
	}
	if _, err := compile(t, `{}`).Assemble(schema.NewText("é\ufffd\xe9"), nil, schema.Options{}); err == nil || !strings.Contains(err.Error(), "byte 5") {
		t.Errorf("got %v", err)
	}
}

func TestParseOptions(t *testing.T) {
	const all = `{"temperature":0.5,"seed":-7,"date_order":"DMY","decimal_mark":",","default_offset":"+05:30","offset_unit":"utf16",` +
		`"min_confidence":{"a":{"default":0.2,"x":0.9},"default":0.5}}`
	var decoded schema.Options
	if err := json.Unmarshal([]byte(all), &decoded); err != nil {
		t.Fatal(err)
	}
	for _, options := range []schema.Options{parseOptions(t, all), decoded} {
		if again, err := json.Marshal(options); string(again) != all {
			t.Errorf("got %s, %v", again, err)
		}
	}
	for source, pointer := range map[string]string{
		`[]`: "", `{"temp": 1}`: "/temp", `{"Seed": 1}`: "/Seed", `{"seed": 1.5}`: "/seed", `{"temperature": -1}`: "/temperature",
		`{"temperature": "1"}`: "/temperature", `{"date_order": "DM"}`: "/date_order", `{"decimal_mark": 1}`: "/decimal_mark",
		`{"default_offset": "CET"}`: "/default_offset", `{"offset_unit": "chars"}`: "/offset_unit", `{"min_confidence": 2}`: "/min_confidence",
		`{"min_confidence": {"a": {"x": {"y": 0}}}}`: "/min_confidence/a/x",
	} {
		_, err := schema.ParseOptions([]byte(source))
		if failure, _ := err.(*schema.Error); failure == nil || failure.Code != schema.BadOption || failure.Pointer != pointer { //nolint:errorlint // the error must be this type itself
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestCheckOptions(t *testing.T) {
	plan := compile(t, `{"properties": {"a": {"enum": ["x"]}, "rows": {"items": {"properties": {"b": {}}}}}}`)
	for floors, valid := range map[string]bool{
		`0.5`: true, `{"a": {"x": 1, "null": 0}, "/rows/*/b": 1, "default": 0}`: true, `{"/a": 1}`: true,
		`{"b": 1}`: false, `{"a": {"y": 1}}`: false,
	} {
		if err := plan.CheckOptions(parseOptions(t, `{"min_confidence": `+floors+`}`)); (err == nil) != valid {
			t.Errorf("%s: got %v", floors, err)
		}
	}
}
