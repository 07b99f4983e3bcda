package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deg/schema"
)

// labeller turns cells into gold values, as JSON. An empty string stands for no label.
type labeller struct {
	root    *schema.Field
	options schema.Options
	// seen marks the fields that have had a column.
	seen map[*schema.Field]bool
	// shown holds the date orders or decimal marks that a field's cells prove. It counts once it is settled.
	shown   map[*schema.Field][]string
	settled bool
	// decimalPoint says that the current row's numbers have one unless their column shows otherwise.
	decimalPoint bool
	// matched remembers where each field stood among the names that it was last looked for in.
	matched map[*schema.Field]match
}

type match struct {
	names []string
	found []int
}

func newLabeller(root *schema.Field, options schema.Options) *labeller {
	return &labeller{
		root: root, options: options,
		seen: map[*schema.Field]bool{}, shown: map[*schema.Field][]string{}, matched: map[*schema.Field]match{},
	}
}

// group is the named cells that hold an object's members.
type group struct {
	names []string
	cells []Cell
	// prefix starts the names of this object's members: "address."
	prefix string
	// whole says that the cells are a whole value, in which an optional member that is left out is absent.
	whole bool
}

// object also reports whether any of the object's cells had something in it.
func (l *labeller) object(f *schema.Field, g group) (value string, given bool, err error) {
	var parts []string
	var ambiguous error
	for _, member := range f.Fields {
		part, filled, err := l.member(member, g)
		// The cells after an ambiguous one are still read, for what they show.
		if errors.Is(err, errAmbiguous) {
			ambiguous = cmp.Or(ambiguous, err)
		} else if err != nil {
			return "", false, err
		}
		if given = given || filled; part != "" {
			parts = append(parts, quote(member.Key)+":"+part)
		}
	}
	if parts == nil {
		return "", given, ambiguous
	}
	return "{" + strings.Join(parts, ",") + "}", given, ambiguous
}

func (l *labeller) member(f *schema.Field, g group) (value string, given bool, err error) {
	name := g.prefix + f.Key
	m, known := l.matched[f]
	if !known || !slices.Equal(m.names, g.names) {
		m = match{g.names, findColumn(g.names, name)}
		l.matched[f] = m
	}
	switch {
	case len(m.found) > 1:
		return "", false, fmt.Errorf("both %q and %q are columns for the field %q", g.names[m.found[0]], g.names[m.found[1]], name)
	case len(m.found) == 1:
		l.seen[f] = true
		cell := g.cells[m.found[0]]
		if value, err = l.value(f, cell); err != nil {
			err = fmt.Errorf("column %q: %w", g.names[m.found[0]], err)
		}
		return value, !cell.blank(), err
	case f.Mode == schema.Object:
		g.prefix = name + "."
		value, given, err = l.object(f, g)
		l.seen[f] = l.seen[f] || slices.ContainsFunc(f.Fields, func(member *schema.Field) bool { return l.seen[member] })
		if !given && f.MayBeAbsent() && (g.whole || slices.ContainsFunc(g.names, func(n string) bool { return strings.HasPrefix(Fold(n), Fold(g.prefix)) })) {
			return "null", false, nil
		}
		return value, given, err
	case g.whole && f.Optional:
		l.seen[f] = true
		return "null", false, nil
	}
	return "", false, nil
}

func (l *labeller) value(f *schema.Field, c Cell) (string, error) {
	if c.blank() {
		if f.MayBeAbsent() {
			return "null", nil
		}
		// An enum may list null or the empty string itself.
		for _, option := range f.Options {
			if f.Mode == schema.Choice && (option.Value == "null" || option.Value == `""` && !c.JSON) {
				return option.Value, nil
			}
		}
		return "", nil
	}
	c.Text = strings.TrimSpace(c.Text)
	if c.holds("{") && f.Mode != schema.Object && !f.Entries {
		if names, cells, _ := members(c.Text); len(names) == 1 && (names[0] == "any_of" || names[0] == "references") && cells[0].holds("[") {
			return c.Text, nil
		}
	}
	value, err := l.typed(f, c)
	if err != nil && f.MayBeAbsent() && slices.Contains(wordsForAbsent, Fold(c.Text)) {
		return "null", nil
	}
	return value, err
}

var wordsForAbsent = []string{"null", "none", "n/a", "na", "-"}

func (l *labeller) typed(f *schema.Field, c Cell) (string, error) {
	switch f.Mode {
	case schema.Choice, schema.YesNo, schema.Score:
		return option(f, c)
	case schema.Labels:
		return subset(f, c)
	case schema.Extract:
		return l.copied(f, c)
	case schema.Generate:
		if strings.Contains(f.Pointer, "*") { // a row of a list has plain values
			return quote(c.Text), nil
		}
		return `{"references":[` + quote(c.Text) + `]}`, nil
	case schema.Union:
		return l.variant(f, c)
	default:
		return l.container(f, c)
	}
}

// variant tries free text last, since it takes anything.
func (l *labeller) variant(f *schema.Field, c Cell) (value string, err error) {
	for _, wantFree := range []bool{false, true} {
		for _, variant := range f.Fields {
			if free := variant.Mode == schema.Generate || variant.Mode == schema.Extract && !variant.Typed(); free == wantFree {
				if value, err = l.typed(variant, c); err == nil || errors.Is(err, errAmbiguous) {
					return value, err
				}
			}
		}
	}
	return "", fmt.Errorf("%s is of none of the field's types", excerpt(c.Text))
}

func (l *labeller) container(f *schema.Field, c Cell) (string, error) {
	opening, closing, example := "[", "]", `["a", "b"]`
	if f.Mode == schema.Object || f.Entries {
		opening, closing, example = "{", "}", `{"name": "a"}`
	}
	if !strings.HasPrefix(c.Text, opening) {
		return "", fmt.Errorf("%s must be written as JSON, such as %s", excerpt(c.Text), example)
	}
	names, cells, err := members(c.Text)
	if err != nil {
		return "", err
	}
	if f.Mode == schema.Object {
		value, _, err := l.object(f, group{names: names, cells: cells, whole: true})
		if value == "" && len(names) == 0 {
			value = "{}"
		} else if value == "" && err == nil {
			err = fmt.Errorf("%s has none of the object's fields", excerpt(c.Text))
		}
		return value, err
	}
	if f.Mode == schema.Tuple && len(cells) > len(f.Fields) {
		return "", fmt.Errorf("%s has more than %d items", excerpt(c.Text), len(f.Fields))
	}
	parts := make([]string, len(cells))
	var ambiguous error
	for i, cell := range cells {
		item, key := f.Item, ""
		if f.Mode == schema.Tuple {
			item = f.Fields[i]
		} else if f.Entries {
			item, key = f.Item.Fields[1], quote(names[i])+":"
		}
		part, err := l.value(item, cell)
		if err == nil && part == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			if err = fmt.Errorf("item %d: %w", i+1, err); !errors.Is(err, errAmbiguous) {
				return "", err
			}
			ambiguous = cmp.Or(ambiguous, err)
		}
		parts[i] = key + part
	}
	return opening + strings.Join(parts, ",") + closing, ambiguous
}
