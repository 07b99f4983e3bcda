package main

import (
	"regexp"
	"slices"
	"strings"
)

// writer expands the templates of one record, and notes the gold on the way. A fault in the embedded grammar panics.
type writer struct {
	*grammar
	dice
	gold map[string]any
	// said is the text of each capture, and used the alternatives taken so far, which are not soon taken again.
	said map[string]string
	used map[string]bool
	// typed is the value of the last number or date written.
	typed any
	// explains makes options keep their meanings, and twin is 1 for the second record of a pair.
	explains bool
	twin     int
	ledger
}

func (g *grammar) newWriter(d dice) *writer {
	return &writer{grammar: g, dice: d, gold: map[string]any{}, said: map[string]string{}, used: map[string]bool{}, ledger: newLedger(d)}
}

func (w *writer) expand(template string) string {
	var out strings.Builder
	for i := 0; i < len(template); i++ {
		switch c := template[i]; c {
		case '\\':
			i++
			out.WriteString(escapes.Replace(template[i : i+1]))
		case '[', '{':
			end := closing(template, i)
			if inner := template[i+1 : end]; c == '[' {
				out.WriteString(w.expand(pick(w.dice, split(inner, '|'))))
			} else {
				out.WriteString(w.call(inner))
			}
			i = end
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// hardSpace outlasts the tidying of spaces.
const hardSpace = "\x01"

var escapes = strings.NewReplacer("n", "\n", "t", "\t", "_", hardSpace)

// oneOf expands one of the templates.
func (w *writer) oneOf(templates []string) string {
	template := pick(w.dice, templates)
	for tries := 0; w.used[template] && tries < 8; tries++ {
		template = pick(w.dice, templates)
	}
	w.used[template] = true
	return w.expand(template)
}

var callForm = regexp.MustCompile(`(?s)^([@+$~]?)([a-z_0-9.]+)([:<= ]?)(.*)$`)

func (w *writer) call(text string) string {
	m := callForm.FindStringSubmatch(text)
	if m == nil {
		panic("the grammar has a malformed call: " + text)
	}
	switch mark, name, operator, rest := m[1], m[2], m[3], m[4]; {
	case mark == "$":
		said, known := w.said[name]
		if !known {
			panic("the grammar recalls what it has not said: " + name)
		}
		return said
	case mark == "+":
		rows, _ := w.gold[name].([]any)
		w.gold[name] = append(rows, map[string]any{})
	case mark == "@":
		return w.settle(w.topics[name])
	case mark == "~":
		return w.branch(w.topics[name], alternatives(rest))
	case operator == "=":
		w.note(name, rest)
	case operator == ":":
		return w.capture(name, "{"+rest+"}")
	case operator == "<":
		return w.capture(name, rest)
	case builtins[name] != nil:
		return builtins[name](w, rest)
	case w.rules[name] != nil:
		return w.oneOf(w.rules[name])
	default:
		panic("the grammar has no rule " + name)
	}
	return ""
}

// settle writes a sentence that calls for one of the topic's outcomes: the one already settled, or any.
func (w *writer) settle(t *topic) string {
	at := slices.IndexFunc(t.options, func(o outcome) bool { return o.key() == w.gold[t.key] })
	if at < 0 {
		at = w.IntN(len(t.options))
	}
	w.note(t.key, t.options[at].key())
	return w.oneOf(t.options[at].sentences)
}

// branch writes the template in the place of the topic's outcome, which is the next one for a twin.
func (w *writer) branch(t *topic, templates []string) string {
	at := slices.IndexFunc(t.options, func(o outcome) bool { return o.key() == w.gold[t.key] })
	if at < 0 {
		at = (w.IntN(len(t.options)) + w.twin) % len(t.options)
	}
	w.note(t.key, t.options[at].key())
	// The branch has its own throws, so that the rest of a pair stays alike.
	outer := w.dice
	defer func() { w.dice = outer }()
	w.dice = newDice(outer.Uint64(), "")
	return w.expand(templates[at])
}

func (w *writer) capture(key, template string) string {
	t := w.topics[key]
	if said, known := w.said[key]; known && (t == nil || t.kind != "list" && !strings.Contains(key, ".")) {
		return said
	}
	w.typed = nil
	text := w.expand(template)
	if w.said[key] = text; t != nil {
		w.note(key, copied{text, w.typed})
	}
	return text
}

// copied is the gold of a captured text, before its field has a type.
type copied struct {
	text  string
	typed any
}

func (w *writer) note(key string, value any) {
	t, into := w.topics[key], w.gold
	if parent, _, nested := strings.Cut(key, "."); nested {
		rows := w.gold[parent].([]any)
		into = rows[len(rows)-1].(map[string]any)
	}
	if t.kind == "list" || t.kind == "labels" {
		items, _ := into[key].([]any)
		if !slices.Contains(items, value) {
			items = append(items, value)
		}
		value = items
	}
	into[key] = value
}
