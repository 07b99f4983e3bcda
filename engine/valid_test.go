package engine

import (
	"encoding/json"
	"testing"

	"deg/engine/model/synthetic"
	"deg/schema"
	"deg/schema/schematest"
)

// brief keeps random weights from writing and listing on and on.
var brief = Config{Limits: Limits{Rows: 4, GeneratedTokens: 24}, CacheBytes: 1 << 26}

// fillChecked fails the test on an invalid value or on an error that no request may get. It returns why there is no
// valid value, if there is none.
func fillChecked(t *testing.T, e *Engine, source []byte, r Request) error {
	t.Helper()
	check, err := schematest.Validator(source)
	if err != nil {
		return err
	}
	reply, err := e.Fill(t.Context(), r)
	switch code := failure(err).Code; {
	case code == schema.OverLimit:
	case err != nil && code != schema.Unfillable, reply == nil || !json.Valid(reply.Value) || !json.Valid(reply.Meta):
		t.Errorf("%s\non %q\ngave %+v, %v", source, r.Text.String(), reply, err)
	case err == nil:
		if err = check(reply.Value); err != nil {
			t.Errorf("%s\non %q\ngave %s\n%v", source, r.Text.String(), reply.Value, err)
		}
	}
	return err
}

func TestNoReplyIsInvalid(t *testing.T) {
	first := uint64(0)
	for _, c := range []struct {
		model   synthetic.Model
		format  string
		schemas uint64
	}{
		{synthetic.TinyLlama, "", 200},
		{synthetic.TinyLlama, formatWith(t, "smollm2", `"reach": 96`), 60},
		{synthetic.TinyQwen35, "", 40},
		{synthetic.TinyQwen35EqualHeads, "onejev", 40},
	} {
		config, valid := brief, uint64(0)
		config.Format = c.format
		e := open(t, c.model, config)
		for seed := first; seed < first+c.schemas; seed++ {
			source, context, options := schematest.Invent(seed)
			plan, err := schema.Compile(source)
			if err == nil && fillChecked(t, e, source, Request{Text: must(schema.ParseText(context)), Plan: plan, Options: must(schema.ParseOptions(options))}) == nil {
				valid++
			}
		}
		if first += c.schemas; valid < c.schemas/3 {
			t.Errorf("%s filled %d schemas of %d, too few for the test to mean much", c.model.Name, valid, c.schemas)
		}
	}
}

func TestExportedSchemasAreFilled(t *testing.T) {
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		e := open(t, m, brief)
		for name, source := range schematest.Exports(t) {
			if err := fillChecked(t, e, source, request(string(source), schematest.EveryKind)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestJSONSchemaBench(t *testing.T) {
	records, valid := schematest.Bench(t), 0
	e := open(t, synthetic.TinyLlama, brief)
	for _, record := range records {
		plan, err := schema.Compile(record.Schema)
		if err == nil {
			err = fillChecked(t, e, record.Schema, Request{Text: schema.NewText(schematest.TextFor(plan)), Plan: plan, Options: schema.Options{DefaultOffset: "Z"}})
		}
		if err != nil {
			t.Logf("%s: %v", record.ID, err)
		} else {
			valid++
		}
	}
	if t.Logf("%d of %d schemas give a valid value", valid, len(records)); valid*10 < len(records)*9 {
		t.Error("that is under 90%")
	}
}

func TestUnfillableCarriesTheOtherAnswers(t *testing.T) {
	e := open(t, synthetic.TinyLlama, Config{})
	source := object("total", `{"type": "number"}`, "due", `{"type": "string", "format": "date"}`, "urgent", `{"type": "boolean"}`, "reply", writtenField)
	reply, err := e.Fill(t.Context(), request(source, "Pay 12.50 soon"))
	if f := failure(err); f.Code != schema.Unfillable || f.Pointer != "/due" {
		t.Fatal(err)
	}
	var value map[string]any
	if must(0, json.Unmarshal(reply.Value, &value)); len(value) != 3 || value["total"] != 12.5 || value["urgent"] == nil || value["reply"] == nil {
		t.Errorf("the other answers are %s", reply.Value)
	}
}

// With one candidate the weights have no say, so this is the way from options to value.
func TestTypedValues(t *testing.T) {
	e := open(t, synthetic.TinyLlama, Config{})
	const number, date = `{"type": "number"}`, `{"type": "string", "format": "date"}`
	for _, c := range []struct{ schema, text, options, want, raw string }{
		{number, "Preis: 2,34 €", "", "2.34", "2,34"},
		{number, "Preis: 1.250", "", schema.AmbiguousNumber, "1.250"},
		{number, "Preis: 1.250", `{"decimal_mark": ","}`, "1250", "1.250"},
		{`{"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991}`, "id 9007199254740991", "", "9007199254740991", "9007199254740991"},
		{`{"type": "integer", "minimum": 100}`, "3, 42, 250 or 7", "", "250", "250"},
		{date, "due 03/04/2024", "", schema.AmbiguousDate, "03/04/2024"},
		{date, "due 03/04/2024", `{"date_order": "DMY"}`, `"2024-04-03"`, "03/04/2024"},
		{date, "期限は2024年3月5日です", "", `"2024-03-05"`, "2024年3月5日"},
		{`{"type": "string", "format": "email", "pattern": "^(?!\\.)(?!.*\\.\\.)\\S+@\\S+$"}`, "to <ann@example.com>.", "", `"ann@example.com"`, "ann@example.com"},
	} {
		r := request(c.schema, c.text)
		r.Options = must(schema.ParseOptions([]byte(c.options)))
		reply, _ := e.Fill(t.Context(), r)
		if got := reply.Entries[0]; got.Value+got.NullReason != c.want || got.Span == nil || got.Span.Text != c.raw {
			t.Errorf("%q with %s gives %s %s, want %s from %q", c.text, c.options, reply.Value, reply.Meta, c.want, c.raw)
		}
	}
}
