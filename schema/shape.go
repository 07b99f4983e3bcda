package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deg/schema/internal/jsontree"
	"deg/schema/value"
)

// shape is one way to satisfy a field's rules, with a branch picked in each anyOf and oneOf.
type shape struct {
	// parts are the rules that then apply, outermost first. The last own of them came with the picked branches.
	parts []*rule
	own   int
	// branches are the picked rules themselves.
	branches []*rule
	types    types
}

// flatten appends the rules and all that they bring in by $ref and allOf.
func flatten(parts, rules []*rule) []*rule {
	for _, r := range rules {
		parts = append(parts, r)
		if r.ref != nil {
			parts = flatten(parts, []*rule{r.ref})
		}
		parts = flatten(parts, r.allOf)
	}
	return parts
}

func (c *compiler) shapes(rules []*rule) []shape {
	return c.expand(nil, shape{types: anyType}, rules, nil)
}

// expand adds rules to s, and then picks from each list of alternatives that is still open.
func (c *compiler) expand(shapes []shape, s shape, rules []*rule, open [][]*rule) []shape {
	known := len(s.parts)
	s.parts = flatten(slices.Clip(s.parts), rules)
	if s.branches != nil {
		s.own += len(s.parts) - known
	}
	if !c.spend(rules[0], 32+len(s.parts)+len(open)) {
		return shapes
	}
	open = slices.Clip(open)
	for _, part := range s.parts[known:] {
		if s.types &= part.types; s.types == 0 {
			c.impossible(part, "it allows no type")
			return shapes
		}
		for _, alternatives := range [][]*rule{part.anyOf, part.oneOf} {
			if alternatives != nil {
				open = append(open, alternatives)
			}
		}
	}
	if len(open) == 0 {
		return append(shapes, s)
	}
	for _, branch := range open[0] {
		picked := s
		picked.branches = append(slices.Clip(s.branches), branch)
		shapes = c.expand(shapes, picked, []*rule{branch}, open[1:])
	}
	return shapes
}

func (s shape) ownParts() []*rule { return s.parts[len(s.parts)-s.own:] }

// enumerated returns the part with the shortest enum or const, or nil.
func (s shape) enumerated() (shortest *rule) {
	for _, part := range s.parts {
		if part.enum != nil && (shortest == nil || len(part.enum.values) < len(shortest.enum.values)) {
			shortest = part
		}
	}
	return shortest
}

// offersNull leaves out a schema that states no type: it allows null but does not ask for it.
func (s shape) offersNull() bool {
	if part := s.enumerated(); part != nil {
		return part.enum.has["null"]
	}
	return s.types != anyType && s.types&nullType != 0
}

// fillable returns the types to fill. A schema that states none gets those its keywords speak of, or else string.
func (s shape) fillable() types {
	if s.types != anyType {
		return s.types
	}
	var implied types
	for _, part := range s.parts {
		implied |= part.implied
	}
	return cmp.Or(implied, stringType)
}

// generation returns whether the shape is generated, and its limit on tokens.
func (s shape) generation(at place) (generate bool, maxTokens int) {
	generate, maxTokens = at.generate, at.maxTokens
	for _, part := range s.parts {
		generate, maxTokens = generate || part.generate, min(maxTokens, part.maxTokens)
	}
	return generate, maxTokens
}

func (c *compiler) checkGeneration(s shape, at place) {
	allowed := nullType | stringType | arrayType
	if at.generate {
		allowed = nullType | stringType
	}
	switch generate, maxTokens := s.generation(at); {
	case generate && (s.fillable()&^allowed != 0 || s.enumerated() != nil && s.types != nullType):
		c.fail(InvalidSchema, s.parts[0], "x-generate belongs on a string or an array of strings, without enum or const")
	case !generate && maxTokens != Unbounded && s.types != nullType && s.fillable()&arrayType == 0:
		c.fail(InvalidSchema, s.parts[0], `x-max-tokens needs "x-generate": true`)
	}
}

// variant is one kind of value that a field can hold.
type variant struct {
	*Field
	shape shape
}

// choose builds the field for a set of shapes. All listed values make one decision. If other kinds of value are
// allowed too, the field is a Union.
func (c *compiler) choose(common Field, shapes []shape, at place) *Field {
	var variants []variant
	var listed optionSet
	for _, s := range shapes {
		c.checkGeneration(s, at)
		c.listValues(&listed, s)
		if s.enumerated() != nil {
			continue
		}
		for _, kind := range []types{objectType, arrayType, numberType, stringType} {
			if s.fillable()&kind == 0 || c.err != nil {
				continue
			}
			if f := c.ofType(kind&s.fillable(), s.narrowing(common), s, at); f != nil {
				variants = append(variants, variant{f, s})
			}
		}
	}
	if len(listed.options) > 0 {
		if f := c.listedDecision(common, listed, shapes); f != nil {
			variants = slices.Insert(variants, 0, variant{Field: f})
		}
	}
	switch {
	case len(variants) == 0 || c.err != nil:
		return nil
	case len(variants) == 1:
		return variants[0].Field
	case isDecimal(variants):
		c.fields--
		return variants[0].Field
	}
	return c.union(common, variants)
}

// isDecimal recognises how pydantic exports a Decimal: a number, or else a string that is meant to spell one.
func isDecimal(variants []variant) bool {
	number, text := variants[0], variants[1]
	if len(variants) != 2 || number.Kind != value.Number || number.Integer || text.Mode != Extract || text.Kind != "" ||
		text.shape.types != stringType || describe(text.shape.ownParts()) != "" {
		return false
	}
	spells := func(s string) bool { return broken(text.rules, &jsontree.Node{Kind: jsontree.String, Text: s}) == "" }
	return spells("1") || spells("0.1")
}

// narrowing returns the field as it is once the shape's branches are picked.
func (s shape) narrowing(f Field) Field {
	if s.branches != nil {
		f.rules = slices.Concat(f.rules, s.branches)
		f.Description = cmp.Or(f.Description, describe(s.ownParts()))
	}
	return f
}

func (c *compiler) ofType(kind types, f Field, s shape, at place) *Field {
	switch kind {
	case objectType:
		return c.object(f, s, at)
	case arrayType:
		return c.array(f, s, at)
	case stringType:
		return c.text(f, s, at)
	default:
		return c.number(f, s, kind == integerType)
	}
}

func (c *compiler) union(f Field, variants []variant) *Field {
	options := make([]Option, len(variants))
	uses := map[string]int{}
	for i, v := range variants {
		label := v.label()
		for uses[label]++; uses[label] > 1; uses[label]++ {
			label += " " + strconv.Itoa(uses[label])
		}
		options[i] = newOption(&jsontree.Node{Kind: jsontree.String, Text: label}, cmp.Or(describe(v.shape.ownParts()), v.contents()))
		v.Nullable, v.Optional = false, false
		f.Fields = append(f.Fields, v.Field)
	}
	return c.decision(f, Union, options)
}

// label names a variant by its discriminator, its title or its type.
func (v variant) label() string {
	if v.Mode == Object {
		for _, child := range v.Fields {
			if child.Mode == Choice && len(child.Options) == 1 && child.Options[0].node.Kind == jsontree.String {
				return child.Options[0].Label
			}
		}
	}
	for _, part := range v.shape.ownParts() {
		if part.title != "" {
			return part.title
		}
	}
	switch {
	case v.Mode == Object, v.Entries:
		return "object"
	case v.Mode == List, v.Mode == Tuple, v.Mode == Labels:
		return "list"
	case v.Mode == YesNo:
		return "boolean"
	case v.Mode == Choice:
		return "fixed value"
	case v.Mode == Score, v.Integer:
		return "integer"
	}
	return cmp.Or(string(v.Kind), "text")
}

// contents describes a variant that has no description by what it holds, required fields first.
func (v variant) contents() string {
	const most = 8
	var required, optional []string
	for _, child := range v.Fields {
		if v.Mode == Object && child.Optional {
			optional = append(optional, inWords(child.Key))
		} else if v.Mode == Object {
			required = append(required, inWords(child.Key))
		}
	}
	if names := append(required, optional...); len(names) > 0 {
		return "has " + strings.Join(names[:min(len(names), most)], ", ")
	}
	if v.Mode != Choice {
		return ""
	}
	var labels []string
	for _, option := range v.Options[:min(len(v.Options), most)] {
		labels = append(labels, option.Label)
	}
	return strings.Join(labels, " or ")
}
