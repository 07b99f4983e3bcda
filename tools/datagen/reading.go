package datagen

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"deg/schema"
	"deg/schema/value"
	"deg/tools/datagen/teacher"
)

// reader turns what a teacher wrote for a field into the answer that the engine would have to give, so a label is kept
// only if deg can reach it.
type reader struct {
	text    *schema.Text
	options schema.Options
}

func (r reader) read(f *schema.Field, said json.RawMessage) (*schema.Answer, error) {
	if string(said) == "null" && pick(f, said) < 0 {
		return &schema.Answer{NullReason: schema.NotInText}, nil
	}
	answer := &schema.Answer{}
	var text string
	var items []json.RawMessage
	var members map[string]json.RawMessage
	switch {
	case said == nil:
	case f.Mode == schema.Extract && json.Unmarshal(said, &text) == nil:
		return r.copied(f, text)
	case f.Mode == schema.Extract && f.Kind == value.Number:
		return r.copied(f, string(said))
	case f.Mode == schema.Generate && json.Unmarshal(said, &text) == nil && strings.TrimSpace(text) != "":
		return &schema.Answer{Text: strings.TrimSpace(text)}, nil
	case ballotKinds[f.Mode] != "" && pick(f, said) >= 0:
		return &schema.Answer{Picked: []int{pick(f, said)}}, nil
	case f.Mode == schema.Union:
		return r.variant(f, said)
	case f.Mode == schema.Labels && json.Unmarshal(said, &items) == nil:
		for _, item := range items {
			answer.Picked = append(answer.Picked, pick(f, item))
		}
		if answer.Picked = slices.Compact(slices.Sorted(slices.Values(answer.Picked))); !slices.Contains(answer.Picked, -1) {
			return answer, nil
		}
	case f.Mode == schema.List && json.Unmarshal(said, &items) == nil:
		return r.children(len(items), func(i int) (*schema.Field, json.RawMessage) { return f.Item, items[i] })
	case (f.Mode == schema.Object || f.Mode == schema.Tuple) && json.Unmarshal(said, &members) == nil:
		return r.children(len(f.Fields), func(i int) (*schema.Field, json.RawMessage) { return f.Fields[i], members[memberName(f, i)] })
	}
	return nil, because(teacher.Malformed, "%q cannot be %.80q", f.Pointer, said)
}

func (r reader) children(count int, at func(int) (*schema.Field, json.RawMessage)) (*schema.Answer, error) {
	answer := &schema.Answer{}
	for i := range count {
		child, err := r.read(at(i))
		if err != nil {
			return nil, err
		}
		answer.Children = append(answer.Children, child)
	}
	return answer, nil
}

func (r reader) variant(f *schema.Field, said json.RawMessage) (child *schema.Answer, err error) {
	for i, variant := range f.Fields {
		if child, err = r.read(variant, said); err == nil {
			return &schema.Answer{Picked: []int{i}, Children: []*schema.Answer{child}}, nil
		}
	}
	return nil, err
}

// pick gives the index of the option that a teacher wrote, or -1.
func pick(f *schema.Field, said json.RawMessage) int {
	wanted := canonical(said)
	return slices.IndexFunc(f.Options, func(o schema.Option) bool { return canonical([]byte(o.Value)) == wanted })
}

// canonical is equal for the spellings of one JSON value.
func canonical(raw []byte) string {
	var decoded any
	if json.Unmarshal(raw, &decoded) != nil {
		return string(raw)
	}
	if _, isNumber := decoded.(float64); isNumber {
		if exact, ok := new(big.Rat).SetString(string(raw)); ok {
			return exact.RatString()
		}
	}
	return string(teacher.JSON(decoded))
}

// copied finds a quotation in the text. The answer is the text's own span, or the value that it parses as.
func (r reader) copied(f *schema.Field, quote string) (*schema.Answer, error) {
	places := occurrences(r.text.String(), quote)
	if f.Kind == "" {
		for _, place := range places {
			if span, ok := f.Copy(r.text, place[0], place[1]); ok {
				return &schema.Answer{Span: span}, nil
			}
		}
	} else if span, found := r.parsed(f, quote, places); found && span.Ambiguity != "" {
		return nil, because(ambiguous, "%.80q has several readings (%s)", quote, span.Ambiguity)
	} else if found {
		return &schema.Answer{Span: span}, nil
	}
	if len(places) > 0 {
		return nil, because(invalidValue, "%.80q is not a value that %q takes", quote, f.Pointer)
	}
	return nil, because(notVerbatim, "%.80q, given for %q, is not in the text", quote, f.Pointer)
}

// parsed gives the typed value that a quotation is, or else is the only one in it, or else normalises to.
func (r reader) parsed(f *schema.Field, quote string, places [][]int) (schema.Span, bool) {
	candidates, _ := f.Candidates(r.text, r.options) // only a pattern's search can fail, and a typed field has none
	text := r.text.String()
	isCurrency := func(r rune) bool { return unicode.In(r, unicode.Sc, unicode.Zs) }
	var only []schema.Span
	for _, place := range places {
		// A quotation may leave out the currency sign that an amount's span takes in.
		start := len(strings.TrimRightFunc(text[:place[0]], isCurrency))
		end := len(text) - len(strings.TrimLeftFunc(text[place[1]:], isCurrency))
		var within []schema.Span
		at := sort.Search(len(candidates), func(i int) bool { return candidates[i].Start >= start })
		for ; at < len(candidates) && candidates[at].Start < end; at++ {
			if candidates[at].End <= end {
				within = append(within, candidates[at])
			}
		}
		if i := slices.IndexFunc(within, func(s schema.Span) bool { return s.Start == place[0] && s.End == place[1] }); i >= 0 {
			return within[i], true
		}
		if len(within) == 1 {
			only = append(only, within[0])
		}
	}
	if len(only) > 0 {
		return only[0], true
	}
	asNumber, asString := canonical([]byte(quote)), string(teacher.JSON(quote))
	for _, span := range candidates {
		if span.Value != "" && (span.Value == asString || canonical([]byte(span.Value)) == asNumber) {
			return span, true
		}
	}
	return schema.Span{}, false
}

// occurrences lists where a text has a quotation as whole words. Only the white space between them may differ.
func occurrences(text, quote string) [][]int {
	words := strings.Fields(regexp.QuoteMeta(quote))
	search, err := regexp.Compile(strings.Join(words, `[\s\p{Z}]+`))
	if len(words) == 0 || err != nil {
		return nil
	}
	splitsWord := func(at int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at:])
		return unicode.IsDigit(before) && unicode.IsDigit(after) ||
			unicode.IsLetter(before) && unicode.IsLetter(after) && !value.Unspaced(before) && !value.Unspaced(after)
	}
	return slices.DeleteFunc(search.FindAllStringIndex(text, -1), func(place []int) bool { return splitsWord(place[0]) || splitsWord(place[1]) })
}

// gold is a field's value for an answer, if the schema accepts all of it.
func (r reader) gold(f *schema.Field, answer *schema.Answer) (*schema.Filled, error) {
	filled, err := (&schema.Plan{Root: f}).Assemble(r.text, answer, r.options)
	if err != nil && answer.NullReason != "" {
		return nil, because(requiredAbsent, "the text has no %q; make the field nullable if it can be missing", f.Pointer)
	}
	if err != nil || slices.ContainsFunc(filled.Entries, func(e schema.Entry) bool {
		return e.Capped || e.Dropped > 0 || e.NullReason != "" && e.NullReason != schema.NotInText
	}) {
		return nil, because(invalidValue, "the value for %q lacks a required part, or breaks a limit of its schema", f.Pointer)
	}
	return filled, nil
}

// identity is equal for two answers that differ only in the order of rows, or in a copied string's case, spacing,
// first article and outer punctuation.
func identity(f *schema.Field, answer *schema.Answer) string {
	var parts []string
	switch {
	case answer.NullReason != "":
		return "absent"
	case f.Mode == schema.Extract && f.Kind == "":
		var text string
		_ = json.Unmarshal([]byte(answer.Span.Value), &text) // Copy wrote it
		words := strings.Fields(strings.ToLower(strings.Trim(text, `.,;:!?"'“”‘’。`)))
		if len(words) > 1 && slices.Contains([]string{"a", "an", "the"}, words[0]) {
			words = words[1:]
		}
		return fmt.Sprintf("%q", words)
	case f.Mode == schema.Extract:
		return canonical([]byte(answer.Span.Value))
	case f.Mode == schema.Union:
		parts = append(parts, identity(f.Fields[answer.Picked[0]], answer.Children[0]))
	case f.Mode == schema.List:
		for _, row := range answer.Children {
			parts = append(parts, identity(f.Item, row))
		}
		slices.Sort(parts)
	default:
		for i, child := range answer.Children {
			parts = append(parts, identity(f.Fields[i], child))
		}
	}
	return fmt.Sprint(answer.Picked, parts)
}
