package datagen

import (
	"fmt"
	"slices"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

var (
	// passageLengths are in characters.
	passageLengths = []int{400, 1200, 4000, 12000}
	// fieldCounts are answerable and unanswerable fields, two to one in all.
	fieldCounts = [][2]int{{2, 1}, {3, 1}, {3, 2}, {4, 2}, {6, 3}}
	emphases    = []string{
		"questions about who did what, where and why", "dates, amounts, counts and ids",
		"one field of rows, for things that the text gives several of", "a mix of types, with a list or rows",
	}
)

// extract has the author draft a schema for a passage, and keeps the fields on which two fills agree.
func (a *attempt) extract() error {
	from, text, err := a.passage(deal(a.Seed, "length", passageLengths, a.index))
	if err != nil {
		return err
	}
	counts := deal(a.Seed, "fields", fieldCounts, a.index)
	field := objectOf(copiedMembers(append(slices.Clone(scalarTypes), "list", "rows")).With("columns", arrayOf(objectOf(copiedMembers(scalarTypes)), 0, 4)))
	var draft struct{ Answerable, Unanswerable []copiedDraft }
	if err := a.ask(a.author(), teacher.Prompt{
		Task: "schema", Temperature: 0.8, Material: object("text", text),
		Shape: objectOf(object("answerable", arrayOf(field, counts[0], counts[0]), "unanswerable", arrayOf(field, counts[1], counts[1]))),
		Instructions: fmt.Sprintf("Design the form that someone would fill in from texts like this one. Write %d fields that the text "+
			"answers in words that can be copied from it, each with one clear answer. Then write %d that sound just as natural and "+
			"are near to what the text says, but that it does not answer. Where the text allows, favour %s. %s A field may also be "+
			"a list (of short texts), or rows, with two to four columns of which the first names the row. Other fields have no columns.",
			counts[0], counts[1], deal(a.Seed, "emphasis", emphases, a.index), copiedTypes),
	}, &draft); err != nil {
		return err
	}
	var labels []*label
	for i, d := range slices.Concat(draft.Answerable, draft.Unanswerable) {
		labels = a.adoptCopied(labels, d, i < len(draft.Answerable))
	}
	if len(labels) == 0 {
		return because(badDraft, "the schema has no usable field")
	}
	if labels, err = a.agreed(text, labels); err != nil {
		return err
	}
	// Nulls agree most easily, so records of nothing else would crowd the data.
	if !slices.ContainsFunc(labels, func(l *label) bool { return !l.empty() }) {
		return because(noAgreedField, "only nulls are left")
	}
	a.keep(text, from, nil, shuffled(a.random, labels))
	return nil
}

// labelOwn labels a whole text against the user's schema. Every record has that schema unchanged, which lets training
// specialise to it, so a dropped field is missing only from the expected values.
func (a *attempt) labelOwn() error {
	if a.index >= len(a.corpus.documents) {
		return because(noTextLeft, "each of the corpus's %d different texts has had its attempt", len(a.corpus.documents))
	}
	from, err := a.document()
	if err != nil {
		return err
	}
	var labels []*label
	for _, field := range a.plan.Root.Fields {
		if !generates(field) {
			labels = append(labels, &label{field: field})
		}
	}
	if labels, err = a.agreed(from.text, labels); err == nil {
		a.keep(from.text, from, a.OwnSchema, labels)
	}
	return err
}

// generates reports whether a field holds written text, on which two fills cannot be expected to agree.
func generates(f *schema.Field) bool {
	return slices.ContainsFunc((&schema.Plan{Root: f}).Fields(), func(f *schema.Field) bool { return f.Mode == schema.Generate })
}

func (a *attempt) agreed(text string, labels []*label) ([]*label, error) {
	r := reader{schema.NewText(text), a.Options}
	if err := a.firstReading(r, labels); err != nil {
		return nil, err
	}
	labels, err := a.crossCheck(r, labels)
	if err == nil && len(labels) == 0 {
		err = because(noAgreedField, "every field was dropped, the last for %s", a.outcome.Detail)
	}
	return labels, err
}
