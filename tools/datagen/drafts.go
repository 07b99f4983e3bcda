package datagen

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"deg/tools/datagen/teacher"
)

// A teacher drafts a field in these small forms and the program writes its JSON Schema, which thus always has a shape
// that deg fills.

// copiedDraft is a field whose value is copied from the text.
type copiedDraft struct {
	Name, Question, Type, Pattern string
	Columns                       []copiedDraft
}

var scalarTypes = []string{"text", "id", "date", "amount", "count", "email", "url"}

const copiedTypes = "The types are text (a short run of words), id (a code or reference number), date (with day, month and year), " +
	"amount (any number), count (a whole number), email and url. A pattern is empty, except that an id may have a regular " +
	"expression from ^ to $ for ids of its kind. A name is in snake_case. A question is a full sentence that makes sense " +
	"beside other texts of this kind too, and gives no answer away."

func copiedMembers(types []string) teacher.Object {
	return object("name", typed("string", ""), "question", typed("string", ""), "type", object("enum", types), "pattern", typed("string", ""))
}

// property gives the field's schema, or nil for a draft that is not whole.
func (d copiedDraft) property(nullable bool) teacher.Object {
	of := func(name string) teacher.Object {
		if nullable {
			return typed(orNull(name), d.Question)
		}
		return typed(name, d.Question)
	}
	switch {
	case !named(d.Name, d.Question):
	case d.Type == "id" && strings.HasPrefix(d.Pattern, "^") && strings.HasSuffix(d.Pattern, "$"):
		return of("string").With("pattern", d.Pattern)
	case d.Type == "text", d.Type == "id":
		return of("string")
	case d.Type == "date", d.Type == "email":
		return of("string").With("format", d.Type)
	case d.Type == "url":
		return of("string").With("format", "uri")
	case d.Type == "amount":
		return of("number")
	case d.Type == "count":
		return of("integer")
	case d.Type == "list":
		return typed("array", d.Question).With("items", typed("string", ""))
	case d.Type == "rows" && len(d.Columns) > 0:
		var columns teacher.Object
		for i, column := range d.Columns {
			if !slices.Contains(scalarTypes, column.Type) || !named(column.Name, column.Question) {
				return nil
			}
			columns = columns.With(column.Name, column.property(i > 0))
		}
		return typed("array", d.Question).With("items", objectOf(columns))
	}
	return nil
}

var identifier = regexp.MustCompile(`^[\p{L}_][-\p{L}\p{N}_ ]*$`)

func named(name, question string) bool {
	return identifier.MatchString(name) && utf8.RuneCountInString(name) <= 64 && strings.TrimSpace(question) != ""
}

// optionDraft is an option of a choice.
type optionDraft struct{ Label, Description string }

var optionShape = objectOf(object("label", typed("string", "One to four words."), "description", typed("string", "When this option applies.")))

// distinct reports whether the texts differ from each other, and none is blank.
func distinct(texts ...string) bool {
	seen := map[string]bool{"": true}
	for _, text := range texts {
		seen[folded(text)] = true
	}
	return len(seen) == len(texts)+1
}

func folded(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// choiceProperty gives nil unless there are two or more options, all different.
func choiceProperty(question string, options []optionDraft) teacher.Object {
	var labels []string
	var constants []teacher.Object
	for _, option := range options {
		labels, constants = append(labels, option.Label), append(constants, object("const", option.Label, "description", option.Description))
	}
	if len(labels) < 2 || !distinct(labels...) {
		return nil
	}
	return typed("string", question).With("oneOf", constants)
}

// scoreProperty gives nil unless the levels are all different.
func scoreProperty(question string, levels []string) teacher.Object {
	if !distinct(levels...) {
		return nil
	}
	var constants []teacher.Object
	for i, level := range levels {
		constants = append(constants, object("const", i, "description", level))
	}
	return append(typed("integer", question), object("minimum", 0, "maximum", len(levels)-1, "oneOf", constants)...)
}

// adopt adds a drafted field to the labels, or counts it as dropped.
func (a *attempt) adopt(labels []*label, name string, property teacher.Object) []*label {
	if property == nil || slices.ContainsFunc(labels, func(l *label) bool { return l.field.Key == name }) {
		a.dropField(because(badDraft, "the field %.64q is incomplete, or repeats a name or an option", name))
		return labels
	}
	l, err := newLabel(name, property)
	if err != nil {
		a.dropField(err)
		return labels
	}
	return append(labels, l)
}

// adoptCopied makes most answerable fields nullable too, or a model would learn that nullable means null.
func (a *attempt) adoptCopied(labels []*label, d copiedDraft, answerable bool) []*label {
	return a.adopt(labels, d.Name, d.property(a.random.IntN(4) > 0 || !answerable))
}
