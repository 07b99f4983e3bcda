package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"deg/engine/records"
	"deg/schema/schematest"
)

func mustGrammar(t *testing.T) *grammar {
	t.Helper()
	g, err := loadGrammar()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// mustBeRight checks a record with the engine's own candidates, and with an independent validator.
func mustBeRight(t *testing.T, r records.Record) {
	t.Helper()
	_, err := check(r)
	if err == nil {
		var validate func([]byte) error
		if validate, err = schematest.Validator(r.Schema); err == nil {
			err = validate(r.Expect)
		}
	}
	if err != nil {
		t.Fatalf("%v\n%s\n%s\n%s", err, r.Context, r.Schema, r.Expect)
	}
}

func TestGeneratedRecordsCanBeFilled(t *testing.T) {
	g := mustGrammar(t)
	for _, task := range g.tasks {
		t.Run(task.name, func(t *testing.T) {
			t.Parallel()
			d := newDice(1, task.name)
			for range max(task.share, 200) {
				r := g.generate(task, d)
				mustBeRight(t, r)
				if r.LabelledBy != "model" || tokens(r.Context) > mostContextTokens {
					t.Fatalf("unmarked or too long: %+v", r)
				}
			}
		})
	}
}

func TestCheckRefusesGoldOutOfReach(t *testing.T) {
	for _, c := range []struct {
		property, gold string
		usable         bool
	}{
		{`{"type":"string"}`, `"AB-12"`, true},
		{`{"type":"string"}`, `"ab-12"`, false},
		{`{"type":"string"}`, `null`, false},
		{`{"type":"string"}`, `{"any_of":["x","paid"]}`, true},
		{`{"type":"number"}`, `1234.5`, true},
		{`{"type":"number"}`, `99`, false},
		{`{"type":"string","format":"date"}`, `"2024-03-04"`, false},
		{`{"enum":["a","b"]}`, `"c"`, false},
		{`{"type":"array","items":{"enum":["a","b"]}}`, `["a","c"]`, false},
		{`{"type":"array","items":{"type":"string"}}`, `["paid","owed"]`, false},
	} {
		_, err := check(records.Record{Context: "AB-12 paid $1,234.50 on 03/04/2024", Expect: []byte(`{"x":` + c.gold + `}`),
			Schema: []byte(`{"type":"object","properties":{"x":` + c.property + `},"required":["x"]}`)})
		if (err == nil) != c.usable {
			t.Errorf("%s with %s: %v", c.property, c.gold, err)
		}
	}
}

func TestRoutingKeepsTheRightOptionOrOffersAnother(t *testing.T) {
	g, d, others := mustGrammar(t), newDice(1, ""), 0
	for range 300 {
		e, err := parseExample(records.Record{Context: "lost my card", Expect: []byte(`{"intent":"lost_card"}`), Schema: []byte(`{"type":"object",
			"properties":{"intent":{"type":"string","enum":["top_up","lost_card","new_pin","fees","close"],"description":"The intent."}},"required":["intent"]}`)})
		if err != nil {
			t.Fatal(err)
		}
		g.newWriter(d).vary(e, intents)
		r := e.record("", "")
		mustBeRight(t, r)
		offered := strings.Contains(strings.ToLower(string(r.Schema)), "lost")
		if offered != (e.gold["intent"] == "lost_card") {
			t.Fatalf("%s\n%s", r.Schema, r.Expect)
		}
		if !offered {
			others++
		}
	}
	if others == 0 {
		t.Error("the right option was never taken away")
	}
}

func TestTheSeedDecidesTheFile(t *testing.T) {
	const data = "../../../shared/data/train"
	if _, err := os.Stat(data); err != nil {
		t.Skip("the public training sets are not here")
	}
	run := func(seed uint64) []byte {
		c := command{Data: data, Out: filepath.Join(t.TempDir(), "mix.jsonl.gz"), Seed: seed, Records: 400}
		if err := c.run(&bytes.Buffer{}); err != nil {
			t.Fatal(err)
		}
		if mixed, err := records.Read(c.Out); err != nil || len(mixed) < 380 || len(mixed) > 420 {
			t.Fatalf("%d records: %v", len(mixed), err)
		}
		file, _ := os.ReadFile(c.Out)
		return file
	}
	if first := run(1); !slices.Equal(first, run(1)) || slices.Equal(first, run(2)) {
		t.Error("the file does not follow the seed")
	}
}

func TestExampleTicketsCanBeFilled(t *testing.T) {
	tickets, err := records.Read("../../examples/tickets.jsonl")
	if err != nil || len(tickets) != 11 {
		t.Fatalf("%d tickets: %v", len(tickets), err)
	}
	for _, r := range tickets {
		mustBeRight(t, r)
	}
}
