package schema

import (
	"cmp"
	"math/big"
	"slices"

	"deg/schema/internal/jsontree"
	"deg/schema/pattern"
	"deg/schema/value"
)

// maxLevels is the most levels of an integer that is decided and not copied.
const maxLevels = 11

var booleans = []*jsontree.Node{{Kind: jsontree.Bool, Text: "false"}, {Kind: jsontree.Bool, Text: "true"}}

func newOption(v *jsontree.Node, description string) Option {
	option := Option{Value: v.JSON(), Description: description, node: v}
	if option.Label = option.Value; v.Kind == jsontree.String {
		option.Label = v.Text
	}
	return option
}

// optionSet gathers the listed values of a field's shapes.
type optionSet struct {
	options []Option
	seen    map[string]bool
	// description is that of a branch with several values, such as a referenced enum.
	description string
}

// listValues adds the values of an enum, const or boolean that pass the shape's other keywords.
func (c *compiler) listValues(set *optionSet, s shape) {
	var values []*jsontree.Node
	if part := s.enumerated(); part != nil {
		values = part.enum.values
		c.impossible(part, "none of its listed values meets its other keywords")
	} else if s.fillable()&booleanType != 0 {
		values = booleans
		c.impossible(s.parts[0], "neither true nor false meets its other keywords")
	}
	description := ""
	if len(values) == 1 {
		for _, part := range s.ownParts() {
			description = cmp.Or(description, part.description, part.title)
		}
	} else if values != nil {
		set.description = cmp.Or(set.description, describe(s.ownParts()))
	}
	if values != nil && set.seen == nil {
		set.seen = make(map[string]bool, min(len(values), c.Options))
	}
	for _, v := range values {
		if len(set.options) > c.Options || c.err != nil {
			return
		}
		if v.Kind == jsontree.Null || !c.admits(s, v) {
			continue
		}
		if identity := v.Identity(); !set.seen[identity] {
			set.seen[identity] = true
			c.spend(s.parts[0], len(description)/bytesPerWork)
			set.options = append(set.options, newOption(v, description))
		}
	}
}

// admits checks a listed value against a shape. Its parts already hold what $ref, allOf and anyOf ask for.
func (c *compiler) admits(s shape, v *jsontree.Node) bool {
	for _, part := range s.parts {
		work := 1 + sizeOf(part.not, part.when, part.then, part.orElse)
		if part.oneOfByValue == nil {
			work += sizeOf(part.oneOf...)
		}
		if len(v.Children) > 0 {
			work = part.size + len(v.JSON())
		}
		if !c.spend(part, work+len(v.Text)/bytesPerWork) || c.checker.checkOwn(part, v) != "" {
			return false
		}
	}
	return true
}

func sizeOf(rules ...*rule) (size int) {
	for _, r := range rules {
		if r != nil {
			size += r.size
		}
	}
	return size
}

func (c *compiler) listedDecision(f Field, set optionSet, shapes []shape) *Field {
	f.Description = cmp.Or(f.Description, set.description)
	options := set.options
	if len(options) == 2 && set.seen["true"] && set.seen["false"] {
		slices.SortFunc(options, func(a, b Option) int { return cmp.Compare(a.Value, b.Value) })
		return c.decision(f, YesNo, options)
	}
	if isScale(options, shapes) {
		slices.SortFunc(options, func(a, b Option) int { return a.node.Rat().Cmp(b.node.Rat()) })
		return c.decision(f, Score, options)
	}
	return c.decision(f, Choice, options)
}

// isScale reports whether the options are all the integers from a stated minimum to a stated maximum.
func isScale(options []Option, shapes []shape) bool {
	if len(options) < 2 || slices.ContainsFunc(options, func(o Option) bool { return o.node.Rat() == nil }) {
		return false
	}
	s := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.types != nullType })]
	low, high := integerRange(s)
	return s.types&^nullType == integerType && low != nil && high != nil &&
		new(big.Int).Sub(high, low).Cmp(big.NewInt(int64(len(options)-1))) == 0
}

func (c *compiler) decision(f Field, mode Mode, options []Option) *Field {
	if len(options) > c.Options {
		return c.fail(OverLimit, f.rules[0], "this field has more than %d options; decide in two steps", c.Options)
	}
	f.Mode, f.Options = mode, options
	labels := make(map[string]bool, len(options))
	for _, option := range options {
		labels[option.Label] = true
	}
	collide := len(labels) < len(options) || labels[absentKey] && f.MayBeAbsent()
	for i, option := range options {
		if options[i].Key = option.Label; collide {
			options[i].Key = option.Value
		}
	}
	return c.counted(f)
}

// integerRange returns the least and greatest integers within a shape's bounds, or nil for an open end.
func integerRange(s shape) (low, high *big.Int) {
	for _, part := range s.parts {
		for _, b := range part.bounds {
			edge := new(big.Int).Div(b.limit.Num(), b.limit.Denom())
			if !b.holds(new(big.Rat).SetInt(edge)) {
				edge.Add(edge, big.NewInt(int64(b.side)))
			}
			if b.side > 0 && (low == nil || edge.Cmp(low) > 0) {
				low = edge
			} else if b.side < 0 && (high == nil || edge.Cmp(high) < 0) {
				high = edge
			}
		}
	}
	return low, high
}

func (c *compiler) number(f Field, s shape, integer bool) *Field {
	if integer {
		if levels, few := c.levels(s); few && len(levels) == 0 {
			return c.impossible(s.parts[0], "no integer meets its bounds")
		} else if few && len(levels) == 1 {
			return c.decision(f, Choice, levels)
		} else if few {
			return c.decision(f, Score, levels)
		}
	}
	var bounds []bound
	for _, part := range s.parts {
		bounds = append(bounds, part.bounds...)
	}
	if !c.spend(s.parts[0], len(bounds)*len(bounds)) {
		return nil
	}
	for _, a := range bounds {
		if slices.ContainsFunc(bounds, func(b bound) bool { return a.side != b.side && !b.holds(a.limit) }) {
			return c.impossible(s.parts[0], "its minimum is above its maximum")
		}
	}
	f.Mode, f.Kind, f.Integer = Extract, value.Number, integer
	return c.counted(f)
}

// levels lists the integers that a shape allows, if they are few enough to decide among.
func (c *compiler) levels(s shape) (levels []Option, few bool) {
	low, high := integerRange(s)
	if low == nil || high == nil {
		return nil, false
	}
	step := big.NewInt(1)
	for _, part := range s.parts {
		if part.multipleOf != nil && part.multipleOf.Num().Cmp(step) > 0 {
			step = part.multipleOf.Num()
		}
	}
	level := new(big.Int).Neg(low)
	level.Add(low, level.Mod(level, step))
	if beyond := new(big.Int).Mul(step, big.NewInt(maxLevels)); beyond.Add(beyond, level).Cmp(high) <= 0 {
		return nil, false
	}
	for ; level.Cmp(high) <= 0; level.Add(level, step) {
		if v := (&jsontree.Node{Kind: jsontree.Number, Text: level.String()}); c.admits(s, v) {
			levels = append(levels, newOption(v, ""))
		}
	}
	return levels, true
}

func (c *compiler) text(f Field, s shape, at place) *Field {
	length := noLimits
	var patterns []*pattern.Pattern
	for _, part := range s.parts {
		length = length.within(part.length)
		if part.pattern != nil {
			patterns = append(patterns, part.pattern)
		}
		if part.format != "" && f.Kind != "" && part.format != f.Kind {
			return c.impossible(part, "it asks for two formats")
		}
		f.Kind = cmp.Or(part.format, f.Kind)
	}
	if length.min > length.max {
		return c.impossible(s.parts[0], "its minLength is above its maxLength")
	}
	f.Mode, f.MinLength, f.MaxLength, f.pattern = Extract, length.min, length.max, pattern.All(patterns)
	if generate, maxTokens := s.generation(at); generate {
		f.Mode, f.MaxTokens = Generate, maxTokens
		return c.generated(f)
	}
	return c.counted(f)
}

func (c *compiler) generated(f Field) *Field {
	if f.Kind != "" {
		return c.fail(UnsupportedSchema, f.rules[0], "a generated string cannot have the format %s; use a pattern, or drop x-generate to copy it", f.Kind)
	}
	if f.pattern != nil {
		before, machine := f.pattern.Work(), f.Constraint()
		if _, possible := machine.Completion(machine.Start(), f.MinLength, f.MaxLength); !possible {
			return c.fail(UnsupportedSchema, f.rules[0], "found no string that meets the pattern and the lengths together; loosen one of them")
		}
		c.spend(f.rules[0], f.pattern.Work()-before)
	}
	return c.counted(f)
}
