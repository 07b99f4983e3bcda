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
			draw := g.drawer(task, newDice(1, task.name))
			for range max(task.shares[firstStage], task.shares[secondStage], 200) {
				r := draw()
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

func TestTwinsDifferInTheirAnswers(t *testing.T) {
	g := mustGrammar(t)
	draw := g.drawer(g.tasks[slices.IndexFunc(g.tasks, func(t *task) bool { return t.paired })], newDice(1, ""))
	for range 300 {
		a, b := draw(), draw()
		if bytes.Equal(a.Expect, b.Expect) || a.Context == b.Context && bytes.Equal(a.Schema, b.Schema) {
			t.Fatalf("%s\n%s\n%s\n%s", a.Context, a.Expect, b.Context, b.Expect)
		}
	}
}

const publicData = "../../../shared/data/train"

func needPublicData(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(publicData); err != nil {
		t.Skip("the public training sets are not here")
	}
}

func TestTheSeedDecidesTheFiles(t *testing.T) {
	needPublicData(t)
	run := func(seed uint64) (all []byte) {
		c := command{Data: publicData, Out: t.TempDir(), Seed: seed, Records: 400}
		if err := c.run(&bytes.Buffer{}); err != nil {
			t.Fatal(err)
		}
		for _, want := range []struct {
			name        string
			least, most int
		}{{"first", 380, 420}, {"second", 430, 470}, {"spare", 20, 80}} {
			path := filepath.Join(c.Out, want.name+".jsonl.gz")
			if mixed, err := records.Read(path); err != nil || len(mixed) < want.least || len(mixed) > want.most {
				t.Fatalf("%s has %d records: %v", want.name, len(mixed), err)
			}
			file, _ := os.ReadFile(path)
			all = append(all, file...)
		}
		return all
	}
	if first := run(1); !slices.Equal(first, run(1)) || slices.Equal(first, run(2)) {
		t.Error("the files do not follow the seed")
	}
}

func TestTheSpareIsWithheld(t *testing.T) {
	needPublicData(t)
	m, err := newMixer(publicData, 1)
	if err != nil {
		t.Fatal(err)
	}
	first, _ := m.mix(firstStage, 1500, nil)
	spare, _ := m.spare(10)
	second, _ := m.mix(secondStage, 1500, nil)
	trained := map[string]bool{}
	for _, r := range slices.Concat(first, second) {
		trained[r.Context], trained[r.ID[:strings.LastIndexByte(r.ID, '-')]] = true, true
	}
	if len(spare) < 100 || slices.ContainsFunc(spare, func(r record) bool { return trained[r.Context] || trained[r.ID] }) {
		t.Errorf("the %d spare records are too few, or some are trained on", len(spare))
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
