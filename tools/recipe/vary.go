package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// vary asks for the same facts as another caller would.
func (w *writer) vary(e *example, t traits) {
	root := e.root
	w.disguise(e, t.letterhead)
	if shuffle(w.dice, root.members); len(root.members) > 2 && w.chance(0.7) {
		// A field that has a value goes first, or short schemas would be mostly empty.
		if at := slices.IndexFunc(root.members, func(f *field) bool { return holds(e.gold[f.key]) }); at > 0 {
			root.members[0], root.members[at] = root.members[at], root.members[0]
		}
		root.members = root.members[:w.between(2, min(6, len(root.members)))]
	}
	for _, f := range root.members {
		gold := e.gold[f.key]
		switch {
		case f.kind == "boolean":
			w.varyYesNo(f)
		case f.kind == "string" && f.options != nil:
			gold = w.varyChoice(f, gold, t.routed)
		case f.item == nil && f.minimum == nil && gold != nil && w.chance(0.4):
			f.nullable = !f.nullable
		}
		e.gold[f.key] = gold
		w.reword(f)
	}
	w.rename(root, t.named, usuallyBare)
}

// disguise gives a field another value, so that a repeated record teaches where a value stands and not the value.
func (w *writer) disguise(e *example, key string) {
	if old, ok := e.gold[key].(string); ok && w.chance(0.6) {
		value, copied := w.expand("{letterhead}"), 0
		for _, gold := range e.gold {
			if text, _ := gold.(string); strings.Contains(text, old) {
				copied++
			}
		}
		if copied == 1 {
			e.context, e.gold[key] = strings.ReplaceAll(e.context, old, value), value
		}
	}
}

func holds(gold any) bool {
	items, list := gold.([]any)
	return gold != nil && gold != "unspecified" && (!list || len(items) > 0)
}

// say expands a rule of wording.txt around a piece of text.
func (w *writer) say(rule, it string) string {
	w.said["it"] = it
	return capital(w.expand("{" + rule + "}"))
}

func (w *writer) reword(f *field) {
	text := strings.TrimSuffix(f.description, ".")
	if w.chance(0.35) || strings.ContainsAny(text, ".:;?") {
		return
	}
	if clause, ok := strings.CutPrefix(text, "Whether "); ok {
		f.description = w.say("reword_whether", clause)
	} else if noun, ok := strings.CutPrefix(text, "The "); ok && !strings.Contains(noun, ",") {
		rule := "reword_noun"
		if f.kind == "array" {
			rule = "reword_plural"
		}
		f.description = w.say(rule, noun)
	} else if noun, ok := strings.CutPrefix(text, "Every "); ok {
		f.description = w.say("reword_every", noun)
	}
}

func (w *writer) varyYesNo(f *field) {
	if f.options == nil && w.chance(0.1) {
		no, yes, _ := strings.Cut(w.expand("{no_and_yes}"), "/")
		f.kind, f.options = "string", []option{{true, yes, ""}, {false, no, ""}}
	}
}

// varyChoice may change the options on offer, and with them the gold.
func (w *writer) varyChoice(f *field, gold any, routed bool) any {
	takeLegend(f)
	if at := f.optionOf("unspecified"); at >= 0 {
		return w.varyUnspecified(f, at, gold)
	}
	// Letters and quoted phrases lose their meaning if respelled.
	if slices.ContainsFunc(f.options, func(o option) bool {
		label, _ := o.value.(string)
		return len(words(label)) < 2 || !routed && strings.Contains(f.description, label)
	}) {
		return gold
	}
	if routed {
		gold = w.reroute(f, gold)
	}
	w.respell(f)
	return gold
}

// takeLegend moves a description's "Label: meaning." sentences to the options.
func takeLegend(f *field) {
	for i := len(f.options) - 1; i >= 0; i-- {
		if rest, meaning, ok := strings.Cut(f.description, fmt.Sprintf(". %v: ", f.options[i].value)); ok {
			f.description, f.options[i].description = rest+".", meaning
		}
	}
}

func (w *writer) varyUnspecified(f *field, at int, gold any) any {
	if w.chance(0.45) {
		f.options[at].value = w.expand("{unspecified}")
		return gold
	}
	f.options, f.nullable = slices.Delete(f.options, at, at+1), true
	if gold == "unspecified" {
		gold = nil
	}
	if len(f.options) == 2 && f.optionOf("True") >= 0 {
		f.kind, f.options = "boolean", nil
		if gold != nil {
			return gold == "True"
		}
	}
	return gold
}

var catchAll = regexp.MustCompile(`(?i)^(other|unknown|none|something.?else|out.?of.?scope)`)

// reroute keeps some of the options, and may add one for everything else.
func (w *writer) reroute(f *field, gold any) any {
	open := slices.ContainsFunc(f.options, func(o option) bool { return catchAll.MatchString(fmt.Sprint(o.key)) })
	shuffle(w.dice, f.options)
	at := f.optionOf(gold)
	f.options[0], f.options[at] = f.options[at], f.options[0]
	if len(f.options) > 12 || len(f.options) > 3 && w.chance(0.5) {
		f.options = f.options[:w.between(3, min(12, len(f.options)))]
	}
	if !open && len(f.options) > 2 && w.chance(0.3) {
		var other any
		if f.nullable = w.chance(0.2); !f.nullable {
			other = "other"
			f.options = append(f.options, option{key: other, value: w.expand("{other}")})
			if f.described() {
				f.options[len(f.options)-1].description = w.expand("{other_means}")
			}
		}
		if w.chance(0.3) {
			f.options, gold = f.options[1:], other
		}
	}
	shuffle(w.dice, f.options)
	return gold
}

func (w *writer) respell(f *field) {
	style, prefix := pick(w.dice, labelStyles), w.expand("{opaque_prefix}")
	opaque, glossed := w.chance(0.1), w.chance(0.12)
	gloss := w.expand("{gloss}")
	for i := range f.options {
		o := &f.options[i]
		label := words(fmt.Sprint(o.value))
		if o.value = style(label); (opaque || glossed) && o.description == "" {
			o.description = capital(strings.Replace(gloss, "%", label, 1))
		}
		if opaque {
			o.value = prefix + strconv.Itoa(i+1)
		}
	}
}

const usuallyBare = 0.25

// rename leaves the fields with their names alone, their descriptions alone, or both.
func (w *writer) rename(root *field, named bool, bareChance float64) {
	bare, nameless, style := named && w.chance(bareChance), w.chance(0.3), pick(w.dice, nameStyles)
	var visit func(f *field)
	visit = func(f *field) {
		if f.item != nil {
			visit(f.item)
		}
		for _, m := range f.members {
			// A score's legend has to stay.
			if m.name = style(words(m.name)); bare && !strings.ContainsAny(m.description, "0123456789") {
				m.description = ""
			}
			visit(m)
		}
	}
	visit(root)
	for i, f := range root.members {
		if nameless && f.description != "" && f.item == nil && f.members == nil {
			f.name, f.nameless = strconv.Itoa(i), true
		}
	}
}

// frame puts the context in a chat, a mail or a JSON state. Nothing is added that a field could take for its value.
func (w *writer) frame(e *example) {
	if strings.ContainsAny(e.context, "\"\\\n\t") || w.chance(0.4) {
		w.said["it"] = e.context
		e.context = w.expand("{frame}")
		return
	}
	var state any = object{{w.expand("{message_key}"), e.context}}
	switch w.IntN(4) {
	case 0:
		state = []object{{{"user", e.context}}}
	case 1:
		state = object{{w.expand("{state_key}"), state}}
	case 2:
		state = object{{"role", "user"}, {"content", e.context}}
	}
	e.context = string(encode(state, "  "))
}
