package readout

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"deg/schema"
	"deg/schema/pattern"
)

// draft is a string being written. It offers only tokens that keep it valid UTF-8 and within its pattern, and
// counts lengths rather than compiling them.
type draft struct {
	*alphabet
	field   *schema.Field
	oneLine bool

	text    []byte // whole characters
	length  int
	pending []byte // an incomplete character
	blanks  int    // tokens of white space at the end

	machine *pattern.Machine
	state   pattern.State
	masks   maskCache
	// guessed marks a text that may never be written. It stops where the pattern would need new work, which is slow
	// and counts against the machine's allowance.
	guessed bool
}

// maskCache keeps a job's recent masks. One is as large as the vocabulary, so there is a bound on how many.
type maskCache map[maskKey]mask

type maskKey struct {
	machine *pattern.Machine
	state   pattern.State
	oneLine bool
}

const mostMasks = 512

func newDraft(a *alphabet, masks maskCache, f *schema.Field, oneLine bool) *draft {
	d := &draft{alphabet: a, field: f, oneLine: oneLine, machine: f.Constraint(), masks: masks}
	if d.machine != nil {
		d.state = d.machine.Start()
	}
	return d
}

// afterNumber reports whether a list's item is yet to begin. The space that comes first is then no part of it.
func (d *draft) afterNumber() bool {
	return d.oneLine && d.length == 0 && d.blanks == 0 && len(d.pending) == 0
}

// allowed gives what may come next, or false if nothing can.
func (d *draft) allowed() (mask, bool) {
	mayEnd := d.length >= max(1, d.field.MinLength) || d.field.MaxLength == 0
	// A model that starts on white space can go on with it until the tokens run out.
	how := manner{blank: d.length > 0 && d.blanks < 2 || d.afterNumber(), oneLine: d.oneLine}
	switch {
	case len(d.pending) > 0:
		return d.continuing(d.pending)
	case d.machine == nil:
		how.end = mayEnd
		return d.plain[how], true
	}
	key := maskKey{d.machine, d.state, d.oneLine}
	matching, known := d.masks[key]
	if d.guessed && (!known || d.afterNumber()) {
		return nil, false
	} else if d.afterNumber() {
		matching = d.matching(d.machine, d.state, d.oneLine, " ")
	} else if !known {
		matching = d.matching(d.machine, d.state, d.oneLine, "")
		if len(d.masks) == mostMasks {
			clear(d.masks)
		}
		d.masks[key] = matching
	}
	switch plain := matching.and(d.plain[how]); {
	case matching.empty():
		return nil, false
	case mayEnd && d.machine.Accepts(d.state):
		return plain.with(d.stops(d.oneLine)), true
	case plain.empty(): // the pattern insists on white space or a control character
		return matching, true
	default:
		return plain, true
	}
}

// add appends a token, and reports false if the text has to end instead.
func (d *draft) add(token int32) bool {
	added := slices.Concat(d.pending, d.spelling(token))
	complete, _ := wholeCharacters(added)
	added, pending := added[:complete], added[complete:]
	if d.length == 0 && d.machine == nil {
		added = bytes.TrimLeftFunc(added, unicode.IsSpace)
	} else if d.afterNumber() {
		added = bytes.TrimPrefix(added, []byte(" "))
	}
	length, state := d.length+utf8.RuneCount(added), d.state
	if d.machine != nil {
		for _, r := range string(added) {
			state, _ = d.machine.Step(state, r)
		}
		if length > d.field.MaxLength || !d.guessed && !d.completes(state, length) {
			return false
		}
	} else if length > d.field.MaxLength {
		if d.length < max(1, d.field.MinLength) {
			d.text = append(d.text, string([]rune(string(added))[:d.field.MaxLength-d.length])...)
		}
		return false
	}
	if d.blanks++; len(bytes.TrimSpace(added)) > 0 || len(pending) > 0 {
		d.blanks = 0
	}
	d.text, d.length, d.pending, d.state = append(d.text, added...), length, pending, state
	return true
}

func (d *draft) completes(state pattern.State, length int) bool {
	_, ok := d.completion(state, length)
	return ok
}

func (d *draft) completion(state pattern.State, length int) (string, bool) {
	return d.machine.Completion(state, max(0, d.field.MinLength-length), d.field.MaxLength-length)
}

// finish gives the text. One that had to end short of its pattern gets the shortest ending that matches.
func (d *draft) finish() (text string, whole bool) {
	if d.machine != nil {
		ending, _ := d.completion(d.state, d.length)
		return string(d.text) + ending, ending == ""
	}
	if trimmed := bytes.TrimRightFunc(d.text, unicode.IsSpace); utf8.RuneCount(trimmed) >= d.field.MinLength {
		return string(trimmed), true
	}
	return string(d.text), true
}
