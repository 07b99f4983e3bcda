package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	spareSpace         = regexp.MustCompile(` +([ \n])|(\n) +`)
	articleBeforeVowel = regexp.MustCompile(`((?:^| )[Aa]) ([aeio]|un[a-hj-z]|ut)`)
	spareLines         = regexp.MustCompile(`\n{3,}`)
)

// drawer gives a task's records. Both of a pair are written with the same throws.
func (g *grammar) drawer(t *task, d dice) func() record {
	if !t.paired {
		return func() record { return g.generate(t, d, 0) }
	}
	seed, drawn := d.Uint64(), -1
	return func() record {
		drawn++
		return g.generate(t, newDice(seed, strconv.Itoa(drawn/2)), drawn%2)
	}
}

// generate writes a text, and asks about some of what it settles or lacks.
func (g *grammar) generate(t *task, d dice, twin int) record {
	for {
		w, p := g.newWriter(d), pick(d, t.plots)
		w.explains, w.twin = t.paired, twin
		text := spareLines.ReplaceAllString(spareSpace.ReplaceAllString(w.expand(p.template), "$1$2"), "\n\n")
		text = articleBeforeVowel.ReplaceAllString(text, "${1}n $2")
		e := &example{strings.ReplaceAll(capital(strings.TrimSpace(text)), hardSpace, " "), &field{kind: "object"}, map[string]any{}}
		if t.framed && w.chance(0.1) {
			e.context = strings.ToLower(e.context)
		}
		if named := w.askSome(e, p.topics); len(e.root.members) > 0 {
			if w.rename(e.root, named && !t.paired, t.bare); t.framed && w.chance(0.2) {
				w.frame(e)
			}
			r := e.record("made-"+t.name, "made_"+t.name)
			r.LabelledBy = "model"
			return r
		}
	}
}

// askSome adds fields, and reports whether their names alone would do.
func (w *writer) askSome(e *example, topics []*topic) (named bool) {
	// Rows are the dearest part of a text, so they are nearly always asked for.
	topics = slices.Clone(topics)
	shuffle(w.dice, topics)
	if at := slices.IndexFunc(topics, func(t *topic) bool { return t.kind == "rows" && w.gold[t.key] != nil }); at > 0 {
		topics[0], topics[at] = topics[at], topics[0]
	}
	named = true
	add := func(f *field, gold any) {
		if !slices.ContainsFunc(e.root.members, func(other *field) bool { return other.name == f.name }) {
			e.root.members, e.gold[f.key] = append(e.root.members, f), gold
		}
	}
	most, absences := w.between(3, 7), w.between(0, 2)
	for _, t := range topics {
		gold, settled := w.gold[t.key]
		if len(e.root.members) >= most || !settled && (absences == 0 || !slices.Contains(askedWhenAbsent, t.kind)) {
			continue
		}
		if !settled {
			absences--
		}
		f, gold := w.ask(t, gold, e.context)
		named = named && t.kind != "check" && !strings.Contains(strings.Join(t.asks, ""), "{$")
		add(f, gold)
		if yes, ok := gold.(bool); ok && t.opposite != nil && w.chance(0.3) {
			add(&field{key: "not " + f.key, name: "not " + f.name, kind: "boolean", description: capital(w.oneOf(t.opposite))}, !yes)
		}
	}
	return named
}

var askedWhenAbsent = []string{"string", "number", "integer", "date", "email", "uri", "list", "flag", "stated"}

// ask words a field for the topic, and gives its gold.
func (w *writer) ask(t *topic, gold any, context string) (*field, any) {
	if t.kind == "scale" || t.kind == "polar" {
		return w.scale(t, gold, t.kind == "polar" && w.chance(0.3))
	}
	f := w.wording(t)
	switch t.kind {
	case "flag", "check":
		f.kind = "boolean"
		if len(t.options) == 2 && t.options[0].meanings != nil && (w.explains || w.chance(0.35)) {
			for _, o := range t.options {
				f.options = append(f.options, option{o.key() == "yes", o.key() == "yes", capital(w.oneOf(o.meanings))})
			}
		}
		w.varyYesNo(f)
		return f, gold == "yes"
	case "choice", "route", "stated":
		w.offer(f, t)
		if f.nullable = t.kind == "stated" && (gold == nil || w.chance(0.6)); f.nullable && w.chance(0.5) {
			f.nullable, f.options = false, append(f.options, option{value: w.expand("{unspecified}")})
		}
		if t.kind == "route" {
			gold = w.reroute(f, gold)
		}
		w.respell(f)
	case "labels":
		f.item = &field{kind: "string"}
		w.offer(f.item, t)
		w.respell(f.item)
	case "rows":
		rows, _ := gold.([]any)
		return f, w.askRows(f, t, rows, context)
	case "list":
		f.item = &field{kind: "string"}
		return f, copyOf(f, gold, context)
	default:
		w.giveType(f, t.kind)
		f.nullable = gold == nil || w.chance(0.65)
		return f, copyOf(f, gold, context)
	}
	return f, gold
}

func (w *writer) wording(t *topic) *field {
	description := capital(w.oneOf(t.asks))
	if !strings.HasSuffix(description, "?") && w.chance(0.6) {
		description += "."
	}
	f := &field{key: t.key, name: words(w.oneOf(t.names)), kind: "string", description: description}
	if slices.Contains([]string{"list", "labels", "rows"}, t.kind) {
		f.kind = "array"
	}
	if w.chance(0.4) {
		w.reword(f)
	}
	return f
}

func (w *writer) giveType(f *field, kind string) {
	switch {
	case kind == "number" || kind == "integer":
		f.kind = kind
	case kind != "string" && w.chance(0.7):
		f.format = kind
	}
}

func (w *writer) offer(f *field, t *topic) {
	described := w.explains || w.chance(0.45)
	for _, o := range t.options {
		offered := option{key: o.key(), value: w.oneOf(o.labels)}
		if described && o.meanings != nil {
			offered.description = capital(w.oneOf(o.meanings))
		}
		f.options = append(f.options, offered)
	}
}

// askRows leaves out the members that no row has, but for a few that are then null.
func (w *writer) askRows(f *field, t *topic, rows []any, context string) []any {
	f.item = &field{kind: "object"}
	for i, part := range t.members {
		missing := 0
		for _, row := range rows {
			if row.(map[string]any)[part.key] == nil {
				missing++
			}
		}
		if i > 0 && w.chance(0.1) && len(f.item.members) > 1 || missing == len(rows) && (part.kind == "choice" || w.chance(0.85)) {
			continue
		}
		m := w.wording(part)
		switch part.kind {
		case "choice":
			m.nullable = missing > 0
			w.offer(m, part)
		case "count":
			m.kind, m.minimum, m.maximum, m.nullable = "integer", new(1), new(10), missing > 0
		case "list":
			m.item = &field{kind: "string"}
		default:
			w.giveType(m, part.kind)
			m.nullable = missing > 0 || i > 0 && w.chance(0.15)
		}
		for _, row := range rows {
			values := row.(map[string]any)
			values[m.key] = copyOf(m, values[m.key], context)
		}
		f.item.members = append(f.item.members, m)
	}
	return rows
}

// copyOf turns captures into the field's values. The context may have changed their case since.
func copyOf(f *field, gold any, context string) any {
	switch gold := gold.(type) {
	case []any:
		for i := range gold {
			gold[i] = copyOf(f.item, gold[i], context)
		}
	case copied:
		if f.kind != "string" || f.format == "date" {
			return gold.typed
		}
		if strings.Contains(context, gold.text) {
			return gold.text
		}
		return regexp.MustCompile("(?i)" + regexp.QuoteMeta(gold.text)).FindString(context)
	}
	return gold
}

// scale asks for a level by name or by number. Coarse folds five levels into the middle three.
func (w *writer) scale(t *topic, gold any, coarse bool) (*field, any) {
	f, levels := w.wording(t), t.options
	if coarse {
		at := slices.IndexFunc(levels, func(o outcome) bool { return o.key() == gold })
		levels, gold = levels[1:4], levels[min(max(at, 1), 3)].key()
	}
	form, wording, explained := w.IntN(4), w.IntN(60), w.chance(0.5)
	if w.explains {
		form, explained = form%2, true
	}
	first := pick(w.dice, []int{0, 0, 1, 1})
	if t.kind == "polar" && w.chance(0.1) {
		first = -len(levels) / 2
	}
	var legend []string
	sign := w.expand("[ = | = |: | is | for ]")
	for i, o := range levels {
		label, meaning := o.labels[wording%len(o.labels)], ""
		if explained {
			meaning = o.meanings[wording%len(o.meanings)]
		}
		switch {
		case form == 0:
			f.options = append(f.options, option{o.key(), label, capital(meaning)})
		case form == 1 && explained:
			f.options = append(f.options, option{o.key(), first + i, capital(pick(w.dice, []string{"", label + ": "}) + meaning)})
		case form == 1:
			f.options = append(f.options, option{o.key(), first + i, label})
		case o.key() == gold:
			gold = first + i
		}
		legend = append(legend, fmt.Sprint(first+i, sign, label))
	}
	last := first + len(levels) - 1
	if form > 0 {
		f.kind, f.minimum, f.maximum = "integer", &first, &last
	}
	if form < 2 {
		return f, gold
	}
	if !strings.HasSuffix(f.description, "?") {
		f.description = strings.TrimSuffix(f.description, ".") + w.expand("[:|.]")
	}
	if form == 3 && w.chance(0.6) {
		low, high := levels[0].labels, levels[len(levels)-1].labels
		legend = []string{fmt.Sprintf(w.expand("{scale_ends}"), first, low[wording%len(low)], last, high[wording%len(high)])}
	}
	f.description += " " + strings.Join(legend, ", ") + "."
	return f, gold
}
