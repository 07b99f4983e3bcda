package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"deg/engine/records"
)

// read gives the source's records that are wanted and short enough.
func (s source) read(path string) ([]records.Record, error) {
	all, err := records.Read(path)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(r records.Record) bool {
		return s.keep != nil && !s.keep(r) || !s.long && len(r.Context) > 2*mostContextTokens && tokens(r.Context) > mostContextTokens
	})
	for _, r := range all {
		if _, err := parseExample(r); err != nil {
			return nil, fmt.Errorf("%s: record %s: %w", path, r.ID, err)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no records for %s", path, s.name)
	}
	return all, nil
}

// pool goes through a source's records in a random order, again and again.
type pool struct {
	source
	grammar *grammar
	dice    dice
	records []record
	drawn   int
}

func (p *pool) draw(stage int) record {
	r, fresh, t := p.records[p.drawn%len(p.records)], p.drawn < len(p.records), p.traits
	p.drawn++
	// Rerouting keeps a dozen options at most, so a stage of repeats alone would forget long lists.
	if stage == secondStage && !fresh && t.routed && p.dice.chance(0.25) {
		t.routed = false
	}
	return p.ask(r, fresh, t)
}

// ask may leave a fresh record as it was published.
func (p *pool) ask(r record, fresh bool, t traits) record {
	if fresh && p.dice.chance(p.original) {
		return r
	}
	e, _ := parseExample(r) // read has parsed it
	w := p.grammar.newWriter(p.dice)
	if t.graded {
		w.askSentiment(e)
	} else {
		w.vary(e, t)
	}
	if t.framed && w.chance(0.2) {
		w.frame(e)
	}
	return e.record(r.ID, r.Source)
}

// published is the part of JSON Schema that the public records use. All their properties are required.
type published struct {
	Type                any
	Description, Format string
	Enum                []any
	Minimum, Maximum    *int
	Items               *published
	Properties          map[string]published
	Required            []string
}

func parseExample(r records.Record) (*example, error) {
	var root published
	if err := json.Unmarshal(r.Schema, &root); err != nil {
		return nil, err
	}
	e := &example{context: r.Context, root: root.field("")}
	return e, json.Unmarshal(r.Expect, &e.gold)
}

func (p published) field(key string) *field {
	f := &field{key: key, name: key, description: p.Description, format: p.Format, minimum: p.Minimum, maximum: p.Maximum}
	if types, several := p.Type.([]any); several && len(types) > 0 {
		p.Type, f.nullable = types[0], true
	}
	f.kind, _ = p.Type.(string)
	for _, value := range p.Enum {
		if value != nil {
			f.options = append(f.options, option{key: value, value: value})
		}
	}
	if p.Items != nil {
		f.item = p.Items.field("")
	}
	for _, name := range p.Required {
		f.members = append(f.members, p.Properties[name].field(name))
	}
	return f
}

// polarities places labels on the five levels of the grammar's sentiment.
var polarities = map[string]int{
	"anger": 1, "disgust": 1, "annoyance": 1, "disappointment": 1, "disapproval": 1, "sadness": 1, "fear": 1, "negative": 1,
	"curiosity": 2, "confusion": 2,
	"admiration": 3, "joy": 3, "love": 3, "excitement": 3, "optimism": 3, "gratitude": 3, "positive": 3,
}

// sentiment gives a record's level, and whether its label is fine enough for five levels.
func sentiment(e *example) (level int, fine, known bool) {
	f := e.root.members[0]
	switch gold := e.gold[f.key].(type) {
	case string:
		level, known = polarities[strings.ToLower(gold)]
	case bool:
		level, known = polarities[strings.TrimPrefix(f.key, "shows_")]
		known = known && gold
	case float64:
		if f.key == "stars" {
			return int(gold) - 1, true, true
		}
		level, known = int(gold)+2, true
	}
	return level, false, known
}

func hasSentiment(r records.Record) bool {
	e, err := parseExample(r)
	if err != nil || len(e.root.members) == 0 {
		return false
	}
	_, _, known := sentiment(e)
	return known
}

func (w *writer) askSentiment(e *example) {
	level, fine, _ := sentiment(e)
	t := w.topics["sentiment"]
	f, gold := w.scale(t, t.options[level].key(), !fine || w.chance(0.15))
	e.root.members, e.gold = []*field{f}, map[string]any{f.key: gold}
	w.rename(e.root, false, 0)
}
