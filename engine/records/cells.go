package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"deg/schema"
	"deg/schema/value"
)

var errAmbiguous = errors.New("is ambiguous")

// booleans has what people type, and what spreadsheets save in their main languages.
var booleans = map[string][]string{
	"true":  strings.Fields("true yes y t 1 1.0 x ✓ wahr ja vrai oui verdadero sí si vero verdadeiro sim waar"),
	"false": strings.Fields("false no n f 0 0.0 falsch nein faux non falso não onwaar nee"),
}

// option finds the outcome of a decision that a cell names.
func option(f *schema.Field, c Cell) (string, error) {
	var labels []string
	for _, o := range f.Options {
		labels = append(labels, o.Label)
	}
	found := find(labels, c.Text)
	if found == nil {
		folded, number := Fold(c.Text), strings.Replace(c.Text, ",", ".", 1)
		for i, o := range f.Options {
			if slices.Contains(booleans[o.Value], folded) || sameNumber(o.Value, number) || o.Description != "" && Fold(o.Description) == folded {
				found = append(found, i)
			}
		}
	}
	// 1 and "1" have one label, and are told apart as JSON.
	raw, _ := c.MarshalJSON()
	for _, i := range found {
		if len(found) == 1 || f.Options[i].Value == string(raw) {
			return f.Options[i].Value, nil
		}
	}
	if found != nil {
		return "", fmt.Errorf("%s may be %q or %q; spell it as the schema does", excerpt(c.Text), labels[found[0]], labels[found[1]])
	}
	return "", fmt.Errorf("%s is none of %s", excerpt(c.Text), list(labels))
}

// sameNumber leaves out "1.000", which may be a thousand.
func sameNumber(option, cell string) bool {
	a, errOption := strconv.ParseFloat(option, 64)
	b, errCell := strconv.ParseFloat(cell, 64)
	return errOption == nil && errCell == nil && a == b && !strings.HasSuffix(cell, ".000")
}

// subset reads labels from a JSON array, or from a list such as "a, b".
func subset(f *schema.Field, c Cell) (string, error) {
	cells := []Cell{c}
	if _, err := option(f, c); err != nil && strings.HasPrefix(c.Text, "[") {
		if _, cells, err = members(c.Text); err != nil {
			return "", err
		}
	} else if err != nil {
		cells = nil
		for part := range strings.FieldsFuncSeq(c.Text, func(r rune) bool { return strings.ContainsRune(",;|\n", r) }) {
			cells = append(cells, Cell{Text: strings.TrimSpace(part)})
		}
	}
	var values []string
	for _, cell := range cells {
		label, err := option(f, cell)
		if err != nil {
			return "", err
		}
		if !slices.Contains(values, label) {
			values = append(values, label)
		}
	}
	return "[" + strings.Join(values, ",") + "]", nil
}

// copied reads a cell by the parsers that read texts, so that a label has the spelling of a filled value.
func (l *labeller) copied(f *schema.Field, c Cell) (string, error) {
	if c.holds("{[") {
		return "", fmt.Errorf("%s must be a single value", excerpt(c.Text))
	}
	text := schema.NewText(c.Text)
	if f.Kind != value.Number {
		if span, valid := f.Copy(text, 0, len(c.Text)); valid {
			return span.Value, nil
		}
	}
	if f.Kind == "" {
		return "", fmt.Errorf("%s does not meet the field's pattern or length", excerpt(c.Text))
	}
	spans, err := f.Candidates(text, l.conventions(f, c))
	if err != nil {
		return "", err
	}
	for _, span := range spans {
		// Spreadsheets add a currency or per cent sign to numbers, and midnight to dates.
		rest := strings.TrimFunc(c.Text[:span.Start]+c.Text[span.End:], func(r rune) bool {
			return unicode.IsSpace(r) || f.Kind == value.Number && (unicode.Is(unicode.Sc, r) || r == '%' || r == '+')
		})
		if rest != "" && (f.Kind != value.Date || strings.Trim(rest, "T0:.Z") != "") {
			continue
		}
		if span.Ambiguity != "" {
			return "", fmt.Errorf("%s %w: %s", excerpt(c.Text), errAmbiguous, remedies[span.Ambiguity])
		}
		return span.Value, nil
	}
	kind := string(f.Kind)
	if f.Integer {
		kind = "whole number"
	}
	return "", fmt.Errorf("%s is no %s that the schema allows", excerpt(c.Text), kind)
}

var remedies = map[string]string{
	schema.AmbiguousDate:   "the day or the month may come first; write dates as 2024-03-25, or give --date-order",
	schema.AmbiguousNumber: "its mark may group thousands or start decimals; write it as 1234 or 1.2340, or give --decimal-mark",
	schema.MissingOffset:   "it has no UTC offset; add one such as Z or +02:00, or set the default offset",
}

// conventions notes what a cell shows of its column's way of writing, and gives the options to read it under.
func (l *labeller) conventions(f *schema.Field, c Cell) schema.Options {
	if c.JSON {
		return schema.Options{DecimalMark: "."}
	}
	kind := f.Kind
	if kind == value.DateTime {
		kind = value.Date
	}
	for _, match := range value.Scan(kind, c.Text) {
		if match.Shows != "" && !slices.Contains(l.shown[f], match.Shows) {
			l.shown[f] = append(l.shown[f], match.Shows)
		}
	}
	o, shown := l.options, ""
	if l.settled && len(l.shown[f]) == 1 {
		shown = l.shown[f][0]
	} else if l.settled && l.decimalPoint && kind == value.Number {
		shown = "."
	}
	if kind == value.Number {
		o.DecimalMark = cmp.Or(o.DecimalMark, shown)
	} else {
		o.DateOrder = cmp.Or(o.DateOrder, shown)
	}
	return o
}
