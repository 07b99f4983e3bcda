package score

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"deg/engine/records"
)

// Tally adds up the records of one source. Enums, booleans and integers of up to 11 levels are decided fields,
// generated fields are not scored, and the rest are copied values, of which each item of an array is one.
type Tally struct {
	// TokenOverlap gives a copied string partial credit, SQuAD's token F1 with the best gold answer. Otherwise it
	// must equal one but for case, punctuation and spacing.
	TokenOverlap bool

	Records, Invalid int
	// Decided counts decided fields, and Right those that were answered rightly.
	Decided, Right int
	// Gold and Given count the non-null copied values of the records and of the outputs, and Credit those in both.
	Gold, Given int
	Credit      float64
}

// Add scores the output for a record. One that is missing, not JSON or not valid against the schema earns nothing.
// The error is for a bad record.
func (t *Tally) Add(record records.Record, output []byte) error {
	schema, err := compile(record.Schema)
	if err != nil {
		return fmt.Errorf("record %s: schema: %w", record.ID, err)
	}
	gold, err := decode(record.Expect)
	if err != nil {
		return fmt.Errorf("record %s: expect: %w", record.ID, err)
	}
	value, err := decode(output)
	valid := err == nil && schema.Validate(value) == nil
	if t.Records++; !valid {
		t.Invalid++
		value = nil
	}
	t.field(schema, gold, value, valid)
	return nil
}

// Accuracy is the percentage of decided fields that were right.
func (t *Tally) Accuracy() float64 { return 100 * float64(t.Right) / float64(max(1, t.Decided)) }

// F1 is the micro-averaged F1 over non-null copied values, from 0 to 100.
func (t *Tally) F1() float64 { return 200 * t.Credit / float64(max(1, t.Gold+t.Given)) }

// Score is Accuracy or F1, or their mean where there are values of both kinds.
func (t *Tally) Score() float64 {
	if t.Decided > 0 && t.Gold+t.Given > 0 {
		return (t.Accuracy() + t.F1()) / 2
	}
	return t.Accuracy() + t.F1()
}

func (t *Tally) field(schema *jsonschema.Schema, gold, value any, valid bool) {
	schema = underlying(schema)
	_, generated := wrapped(gold, "references")
	switch {
	case generated:
	case decided(schema):
		t.Decided++
		if valid && slices.ContainsFunc(answers(gold), func(answer any) bool { return identical(answer, value) }) {
			t.Right++
		}
	case len(schema.Properties) > 0:
		golds, labelled := gold.(map[string]any)
		values, _ := value.(map[string]any)
		for name, property := range schema.Properties {
			if answer, found := golds[name]; found || !labelled { // a field with no label is not scored
				t.field(property, answer, values[name], valid)
			}
		}
	default:
		t.copied(gold, value)
	}
}

func (t *Tally) copied(gold, value any) {
	// Of several right answers, the one that earns most counts.
	best, bestCredit, given := []any(nil), -1.0, items(value)
	for _, answer := range answers(gold) {
		golds := items(answer)
		credit := float64(pairs(golds, given))
		if text, ok := value.(string); ok && t.TokenOverlap {
			if goldText, ok := answer.(string); ok {
				credit = max(credit, tokenF1(goldText, text))
			}
		}
		if credit > bestCredit || credit == bestCredit && len(golds) < len(best) {
			best, bestCredit = golds, credit
		}
	}
	t.Gold, t.Given, t.Credit = t.Gold+len(best), t.Given+len(given), t.Credit+bestCredit
}

func items(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func decode(text []byte) (any, error) { return jsonschema.UnmarshalJSON(bytes.NewReader(text)) }

func compile(text []byte) (*jsonschema.Schema, error) {
	const address = "deg:///record"
	document, err := decode(text)
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a record's $ref reaches no file or host
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// underlying looks through references and through unions of one type with null.
func underlying(s *jsonschema.Schema) *jsonschema.Schema {
	for range 16 { // references may form a loop
		variants := slices.DeleteFunc(slices.Concat(s.AnyOf, s.OneOf, s.AllOf), func(v *jsonschema.Schema) bool {
			return slices.Equal(types(v), []string{"null"})
		})
		switch {
		case s.Ref != nil:
			s = s.Ref
		case len(variants) == 1:
			s = variants[0]
		default:
			return s
		}
	}
	return s
}

func types(s *jsonschema.Schema) []string {
	if s.Types == nil {
		return nil
	}
	return s.Types.ToStrings()
}

func decided(s *jsonschema.Schema) bool {
	const levels = 11
	constant := func(s *jsonschema.Schema) bool { return s.Const != nil }
	switch {
	case s.Enum != nil, constant(s), slices.ContainsFunc(s.OneOf, constant), slices.Contains(types(s), "boolean"):
		return true
	case slices.Contains(types(s), "integer") && s.Minimum != nil && s.Maximum != nil:
		return new(big.Rat).Sub(s.Maximum, s.Minimum).Cmp(big.NewRat(levels, 1)) < 0
	}
	return false
}
