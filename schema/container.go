package schema

import (
	"cmp"
	"slices"
	"strconv"

	"deg/schema/internal/jsontree"
)

// orAnything stands in an empty schema where no rule applies.
func orAnything(rules []*rule, s shape) []*rule {
	if len(rules) == 0 {
		return []*rule{newRule(s.parts[0].source)}
	}
	return rules
}

func (c *compiler) object(f Field, s shape, at place) *Field {
	for _, part := range s.parts {
		if !c.spend(part, len(part.properties)+len(part.required)) {
			return nil
		}
	}
	names, required, count := s.propertyNames()
	if len(names) == 0 {
		if entries := c.entries(f, s, at, count); entries != nil {
			return entries
		}
	}
	f.Mode = Object
	for _, name := range names {
		inside := at.inside(&f, name, name)
		inside.optional = !required[name]
		if child := c.property(s, name, inside); child != nil {
			child.Key = name
			f.Fields = append(f.Fields, child)
		} else if required[name] || c.err != nil {
			return nil
		}
	}
	if len(required) > count.max {
		return c.impossible(s.parts[0], "it requires more properties than its maxProperties")
	}
	if len(f.Fields) < count.min {
		return c.fail(UnsupportedSchema, s.parts[0], "minProperties asks for more properties than are named; name them under properties")
	}
	return &f
}

// propertyNames lists the properties that a shape declares or requires, in the schema's order.
func (s shape) propertyNames() (names []string, required map[string]bool, count limits) {
	required, count = map[string]bool{}, noLimits
	known := map[string]bool{}
	add := func(name string) {
		if !known[name] {
			known[name] = true
			names = append(names, name)
		}
	}
	for _, part := range s.parts {
		count = count.within(part.propertyCount)
		for _, property := range part.properties {
			add(property.name)
		}
	}
	for _, part := range s.parts {
		for _, name := range part.required {
			add(name)
			required[name] = true
		}
	}
	return names, required, count
}

func (c *compiler) property(s shape, name string, at place) *Field {
	var rules []*rule
	for _, part := range s.parts {
		if !c.spend(part, 1+len(part.keyed)+sizeOf(part.keys)) {
			return nil
		}
		if part.keys != nil && !c.checker.passes(part.keys, &jsontree.Node{Kind: jsontree.String, Text: name}) {
			return c.impossible(part, "propertyNames rules out a property that it requires")
		}
		rules = append(rules, c.checker.forProperty(part, name)...)
	}
	return c.field(orAnything(rules, s), at)
}

// entries compiles an object that names no properties as a list of keys and values. It is nil if the object has
// to stay empty.
func (c *compiler) entries(f Field, s shape, at place, count limits) *Field {
	key := newRule(s.parts[0].source)
	key.types = stringType
	keyRules, valueRules := []*rule{key}, []*rule(nil)
	for _, part := range s.parts {
		if part.keys != nil {
			keyRules = append(keyRules, part.keys)
		}
		switch {
		case len(part.keyed) > 1:
			return c.fail(UnsupportedSchema, part, "an object with free keys can have only one of patternProperties; name the properties, or join the patterns")
		case len(part.keyed) == 1:
			keyRules, valueRules = append(keyRules, part.keyed[0].key), append(valueRules, part.keyed[0].rule)
		case part.additional != nil || part.unevaluated != nil:
			valueRules = append(valueRules, cmp.Or(part.additional, part.unevaluated))
		}
	}
	f.Mode, f.Entries, f.MinItems, f.MaxItems = List, true, count.min, count.max
	inside := at.inside(&f, "*", "")
	row := f.row(inside)
	for _, name := range []string{"key", "value"} {
		column := inside
		column.key = name
		rules := orAnything(valueRules, s)
		if name == "key" {
			rules, column.pointer = keyRules, column.pointer+"#"
		}
		child := c.field(rules, column)
		if child == nil || count.max == 0 || count.min > count.max {
			return nil
		}
		child.Key = name
		row.Fields = append(row.Fields, child)
	}
	f.Item = row
	return &f
}

func (f *Field) row(at place) *Field {
	return &Field{
		Pointer: at.pointer, Mode: Object, Name: f.Name, Description: f.Description,
		MaxItems: Unbounded, MaxLength: Unbounded, MaxTokens: Unbounded,
	}
}

func (c *compiler) array(f Field, s shape, at place) *Field {
	count, positions := noLimits, 0
	for _, part := range s.parts {
		count, positions = count.within(part.itemCount), max(positions, len(part.tuple))
		f.UniqueItems = f.UniqueItems || part.unique
	}
	if count.min > count.max {
		return c.impossible(s.parts[0], "its minItems is above its maxItems")
	}
	f.MinItems, f.MaxItems = count.min, count.max
	if positions > 0 || count.max == 0 {
		return c.tuple(f, s, at, min(positions, count.max))
	}
	f.Mode = List
	inside := at.inside(&f, "*", "")
	inside.description = f.Description
	item := c.element(s, 0, inside, at)
	switch {
	case item == nil && count.min == 0 && c.err == nil:
		return c.tuple(f, s, at, 0)
	case item == nil:
		return nil
	case f.UniqueItems && item.Mode != Union && item.Options != nil && item.Mode != Labels && !item.Nullable && count.min > len(item.Options):
		return c.impossible(s.parts[0], "its minItems is above its number of distinct values")
	case item.Mode == Choice && !item.Nullable && count.min <= len(item.Options):
		f.Mode, f.Options, f.Description = Labels, item.Options, cmp.Or(f.Description, item.Description)
	default:
		f.Item = item
	}
	return &f
}

func (s shape) itemRules(index int) (rules []*rule) {
	for _, part := range s.parts {
		if r := part.forItem(index); r != nil {
			rules = append(rules, r)
		}
	}
	return rules
}

func (c *compiler) element(s shape, index int, inside, array place) *Field {
	rules := s.itemRules(index)
	if rules == nil { // contains is then all that says what the elements are
		for _, part := range s.parts {
			if part.contains != nil {
				rules = []*rule{part.contains}
			}
		}
	}
	inside.generate, inside.maxTokens = s.generation(array)
	c.spend(s.parts[0], len(s.parts))
	return c.field(orAnything(rules, s), inside)
}

// tuple fills every position that the schema lists.
func (c *compiler) tuple(f Field, s shape, at place, positions int) *Field {
	f.Mode = Tuple
	for i := range positions {
		inside := at.inside(&f, strconv.Itoa(i), "item "+strconv.Itoa(i+1))
		child := c.element(s, i, inside, at)
		if child == nil && (i < f.MinItems || c.err != nil) {
			return nil
		}
		if child == nil {
			return &f
		}
		f.Fields = append(f.Fields, child)
	}
	rest := s.itemRules(positions)
	described := slices.ContainsFunc(rest, func(r *rule) bool { return len(r.source.Children) > 0 })
	closed := slices.ContainsFunc(rest, func(r *rule) bool { return r.types == 0 })
	if positions > 0 && (f.MinItems > positions || described && !closed && f.MaxItems > positions) {
		return c.fail(UnsupportedSchema, s.parts[0], "a tuple cannot go on past its listed positions; list them all, or put the rest in an array of its own")
	}
	return &f
}
