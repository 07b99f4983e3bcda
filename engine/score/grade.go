package score

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"deg/engine/records"
)

// Kind says how a field is judged.
type Kind string

// The kinds of field.
const (
	Decided   Kind = "decided"   // an enum, a boolean or an integer of up to 11 levels, which must be exact
	Copied    Kind = "copied"    // any other value, of which each item of an array is one
	Generated Kind = "generated" // free text, judged by ROUGE-L
)

// Graded is one record with the verdict on each of its labelled fields.
type Graded struct {
	Record records.Record
	// Failure, unless empty, says why there was no valid output. No field has then earned anything.
	Failure string
	Fields  []Field
	// Milliseconds is 0 where the reply was not timed.
	Milliseconds float64
}

// Field is the verdict on one field of one record.
type Field struct {
	Pointer     string
	Kind        Kind
	Description string
	Gold, Value any
	// Right says that the whole field equals a gold answer. Generated text is never right or wrong.
	Right bool
	// Credit is 1 for a right decision, the count of copied values that match, or ROUGE-L F1.
	Credit float64
	// Golds and Given count the non-null values of a copied field.
	Golds, Given int
	// Confidence is the probability that the system gave its answer, or nil.
	Confidence *float64

	schema *jsonschema.Schema
}

// Accepts reports whether a value, as JSON, is a gold answer exactly or an item of one.
func (f Field) Accepts(value string) bool {
	decoded, err := decode([]byte(value))
	same := func(answer any) bool { return identical(answer, decoded) }
	return err == nil && slices.ContainsFunc(answers(f.Gold), func(answer any) bool {
		return same(answer) || slices.ContainsFunc(items(answer), same)
	})
}

// empty reports whether a value is null or an empty array.
func empty(value any) bool { return len(items(value)) == 0 }

// absent reports whether only an empty value is right.
func (f Field) absent() bool {
	return f.Kind != Generated && !slices.ContainsFunc(answers(f.Gold), func(answer any) bool { return !empty(answer) })
}

type grader struct {
	compiled
	Graded
	tokenOverlap bool
	// strays has the labels for which the schema has no field.
	strays []string
}

func grade(record records.Record, output []byte, tokenOverlap bool) (*grader, error) {
	schema, err := compile(record.Schema)
	if err != nil {
		return nil, fmt.Errorf("record %s: schema: %w", record.ID, err)
	}
	gold, err := decode(record.Expect)
	if err != nil {
		return nil, fmt.Errorf("record %s: expect: %w", record.ID, err)
	}
	g := &grader{compiled: schema, Graded: Graded{Record: record}, tokenOverlap: tokenOverlap}
	value, err := decode(output)
	if len(output) == 0 {
		g.Failure = "there is no output"
	} else if err != nil {
		g.Failure = "the output is not JSON: " + err.Error()
	} else if err := schema.root.Validate(value); err != nil {
		g.Failure, value = "the output breaks the schema: "+firstCause(err), nil
	}
	g.field("", schema.root, gold, value)
	return g, nil
}

func firstCause(err error) string {
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok && len(invalid.Causes) > 0 {
		return firstCause(invalid.Causes[0])
	}
	return err.Error()
}

// Check refuses a record that cannot be scored fairly: one with a bad schema, with a label for no field, or whose
// label for a decision is none of its options.
func Check(record records.Record) error {
	g, err := grade(record, nil, false)
	if err != nil {
		return err
	}
	if len(g.strays) > 0 {
		return fmt.Errorf("record %s: %q has a label, but the schema has no such field", record.ID, slices.Min(g.strays))
	}
	for _, f := range g.Fields {
		for _, answer := range answers(f.Gold) {
			if f.Kind == Decided && answer != nil && f.schema.Validate(answer) != nil {
				return fmt.Errorf("record %s: the label %s of %q is none of the field's options", record.ID, encode(answer), f.Pointer)
			}
		}
	}
	return nil
}

func (g *grader) field(pointer string, outer *jsonschema.Schema, gold, value any) {
	schema, members := underlying(outer), properties(outer)
	f := Field{Pointer: pointer, Description: cmp.Or(outer.Description, schema.Description), Gold: gold, Value: value, schema: schema}
	references, generated := wrapped(gold, "references")
	_, several := wrapped(gold, "any_of")
	switch {
	case generated || g.generates(outer):
		if !generated {
			references = answers(gold)
		}
		if empty(gold) {
			return
		}
		f.Kind, f.Credit = Generated, bestRougeL(references, value)
	case decided(schema):
		f.Kind = Decided
		if g.Failure == "" && slices.ContainsFunc(answers(gold), func(answer any) bool { return identical(answer, value) }) {
			f.Right, f.Credit = true, 1
		}
	case len(members) > 0 && !several: // of several right objects, one must match whole
		g.members(pointer, members, gold, value)
		return
	default:
		f.Kind = Copied
		f.countCopied(g.tokenOverlap)
		f.Right = g.Failure == "" && slices.ContainsFunc(answers(gold), func(answer any) bool {
			return matches(answer, value) || empty(answer) && empty(value)
		})
	}
	g.Fields = append(g.Fields, f)
}

func (g *grader) members(pointer string, members map[string]*jsonschema.Schema, gold, value any) {
	golds, labelled := gold.(map[string]any)
	values, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if answer, found := golds[name]; found || !labelled { // a field with no label is not scored
			g.field(pointer+"/"+pointerEscaper.Replace(name), members[name], answer, values[name])
		}
	}
	for name := range golds {
		if members[name] == nil {
			g.strays = append(g.strays, pointer+"/"+pointerEscaper.Replace(name))
		}
	}
}

func (f *Field) countCopied(tokenOverlap bool) {
	// Of several right answers, the one that earns most counts.
	best, bestCredit, given := []any(nil), -1.0, items(f.Value)
	for _, answer := range answers(f.Gold) {
		golds := items(answer)
		credit := float64(pairs(golds, given))
		if text, ok := f.Value.(string); ok && tokenOverlap {
			if goldText, ok := answer.(string); ok {
				credit = max(credit, tokenF1(goldText, text))
			}
		}
		if credit > bestCredit || credit == bestCredit && len(golds) < len(best) {
			best, bestCredit = golds, credit
		}
	}
	f.Golds, f.Given, f.Credit = len(best), len(given), bestCredit
}

func items(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// encode writes a decoded value as JSON again.
func encode(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded always encodes
	return strings.TrimSpace(out.String())
}
