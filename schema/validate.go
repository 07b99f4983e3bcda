package schema

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"deg/schema/internal/jsontree"
	"deg/schema/value"
)

// broken returns a keyword of the rules that v breaks, or "" if v is valid.
func broken(rules []*rule, v *jsontree.Node) string {
	var c checker
	keyword := c.all(rules, v)
	if c.gaveUp {
		return "pattern"
	}
	return keyword
}

// checker validates values. Its methods return the keyword that failed.
type checker struct {
	// gaveUp records a pattern that ran out of work. Under "not", that must not count as a mismatch.
	gaveUp bool
	// charge, if set, is told the work of each match and can refuse further ones.
	charge func(r *rule, work int) bool
}

func (c *checker) all(rules []*rule, v *jsontree.Node) string {
	for _, r := range rules {
		if keyword := c.check(r, v); keyword != "" {
			return keyword
		}
	}
	return ""
}

func (c *checker) passes(r *rule, v *jsontree.Node) bool { return c.check(r, v) == "" }

func (c *checker) check(r *rule, v *jsontree.Node) string {
	if r == nil {
		return ""
	}
	if keyword := c.checkOwn(r, v); keyword != "" {
		return keyword
	}
	if r.anyOf != nil && !slices.ContainsFunc(r.anyOf, func(branch *rule) bool { return c.passes(branch, v) }) {
		return "anyOf"
	}
	return cmp.Or(c.check(r.ref, v), c.all(r.allOf, v))
}

// checkOwn leaves out $ref, allOf and anyOf.
func (c *checker) checkOwn(r *rule, v *jsontree.Node) (keyword string) {
	switch {
	case !r.types.holds(v):
		return "type"
	case r.enum != nil && !r.enum.has[v.Identity()]:
		return "enum"
	case v.Kind == jsontree.Number:
		keyword = checkNumber(r, v)
	case v.Kind == jsontree.String:
		keyword = c.checkString(r, v.Text)
	case v.Kind == jsontree.Array:
		keyword = c.checkArray(r, v)
	case v.Kind == jsontree.Object:
		keyword = c.checkObject(r, v)
	}
	if keyword == "" {
		keyword = c.checkConditions(r, v)
	}
	return keyword
}

func (t types) holds(v *jsontree.Node) bool {
	if v.Kind != jsontree.Number {
		return t&[...]types{
			jsontree.Null: nullType, jsontree.Bool: booleanType, jsontree.String: stringType,
			jsontree.Array: arrayType, jsontree.Object: objectType,
		}[v.Kind] != 0
	}
	return t&fractionType != 0 || t&integerType != 0 && isWhole(v)
}

func isWhole(number *jsontree.Node) bool {
	if !strings.ContainsAny(number.Text, ".eE") {
		return true
	}
	exact := number.Rat()
	return exact != nil && exact.IsInt()
}

func (c *checker) checkConditions(r *rule, v *jsontree.Node) string {
	switch {
	case r.oneOf != nil && !c.passesOne(r, v):
		return "oneOf"
	case r.not != nil && c.passes(r.not, v):
		return "not"
	case r.when != nil && !c.passes(c.consequence(r, v), v):
		return "if"
	}
	return ""
}

func (c *checker) passesOne(r *rule, v *jsontree.Node) bool {
	if r.oneOfByValue != nil {
		branch := r.oneOfByValue[v.Identity()]
		return branch != nil && c.passes(branch, v)
	}
	return countFunc(r.oneOf, func(branch *rule) bool { return c.passes(branch, v) }) == 1
}

func (c *checker) consequence(r *rule, v *jsontree.Node) *rule {
	if c.passes(r.when, v) {
		return r.then
	}
	return r.orElse
}

func countFunc[T any](items []T, counts func(T) bool) (count int) {
	for _, item := range items {
		if counts(item) {
			count++
		}
	}
	return count
}

func checkNumber(r *rule, v *jsontree.Node) string {
	if slices.ContainsFunc(r.bounds, func(b bound) bool { return !b.admits(v) }) {
		return "minimum or maximum"
	}
	if r.multipleOf != nil {
		if exact := v.Rat(); exact == nil || !exact.Quo(exact, r.multipleOf).IsInt() {
			return "multipleOf"
		}
	}
	return ""
}

func (c *checker) checkString(r *rule, s string) string {
	switch {
	case r.length != noLimits && !r.length.holds(utf8.RuneCountInString(s)):
		return "minLength or maxLength"
	case r.format != "" && !value.Valid(r.format, s):
		return "format"
	case r.pattern != nil && !c.matches(r, s):
		return "pattern"
	}
	return ""
}

func (c *checker) matches(r *rule, s string) bool {
	if c.gaveUp {
		return false
	}
	before := r.pattern.Work()
	matches, err := r.pattern.Match(s)
	c.gaveUp = c.charge != nil && !c.charge(r, len(s)+r.pattern.Work()-before) || err != nil
	return matches
}

func (c *checker) checkArray(r *rule, v *jsontree.Node) string {
	if !r.itemCount.holds(len(v.Children)) {
		return "minItems or maxItems"
	}
	seen := map[string]bool{}
	for i, item := range v.Children {
		if keyword := c.check(r.forItem(i), item); keyword != "" {
			return keyword
		}
		if r.unique {
			if seen[item.Identity()] = true; len(seen) <= i {
				return "uniqueItems"
			}
		}
	}
	if r.contains != nil && !r.contained.holds(countFunc(v.Children, func(item *jsontree.Node) bool { return c.passes(r.contains, item) })) {
		return "contains"
	}
	return ""
}

// forProperty returns the rules that r puts on a property.
func (c *checker) forProperty(r *rule, name string) []*rule {
	var rules []*rule
	if declared := r.property[name]; declared != nil {
		rules = append(rules, declared)
	}
	for _, entry := range r.keyed {
		if c.checkString(entry.key, name) == "" {
			rules = append(rules, entry.rule)
		}
	}
	if rules == nil && r.additional != nil {
		rules = append(rules, r.additional)
	}
	return rules
}

func (c *checker) checkObject(r *rule, v *jsontree.Node) string {
	if !r.propertyCount.holds(len(v.Children)) {
		return "minProperties or maxProperties"
	}
	present := make(map[string]bool, len(v.Children))
	for _, property := range v.Children {
		present[property.Key] = true
	}
	if slices.ContainsFunc(r.required, func(name string) bool { return !present[name] }) {
		return "required"
	}
	if slices.ContainsFunc(r.dependents, func(d namedRule) bool { return present[d.name] && !c.passes(d.rule, v) }) {
		return "dependentRequired or dependentSchemas"
	}
	var applied []*rule
	if r.unevaluated != nil {
		applied = c.inPlace(nil, r, v)
	}
	for _, property := range v.Children {
		if keyword := c.all(c.forProperty(r, property.Key), property); keyword != "" {
			return keyword
		}
		if r.keys != nil && !c.passes(r.keys, &jsontree.Node{Kind: jsontree.String, Text: property.Key}) {
			return "propertyNames"
		}
		evaluates := func(other *rule) bool {
			return c.forProperty(other, property.Key) != nil || other != r && other.unevaluated != nil
		}
		if r.unevaluated != nil && !slices.ContainsFunc(applied, evaluates) && !c.passes(r.unevaluated, property) {
			return "unevaluatedProperties"
		}
	}
	return ""
}

// inPlace appends r and the subschemas that apply to the same object.
func (c *checker) inPlace(applied []*rule, r *rule, v *jsontree.Node) []*rule {
	if r == nil {
		return applied
	}
	subschemas := append([]*rule{r.ref}, r.allOf...)
	for _, branch := range slices.Concat(r.anyOf, r.oneOf, []*rule{r.when}) {
		if c.passes(branch, v) {
			subschemas = append(subschemas, branch)
		}
	}
	if r.when != nil {
		subschemas = append(subschemas, c.consequence(r, v))
	}
	for _, dependent := range r.dependents {
		if v.Get(dependent.name) != nil {
			subschemas = append(subschemas, dependent.rule)
		}
	}
	for _, subschema := range subschemas {
		applied = c.inPlace(applied, subschema, v)
	}
	return append(applied, r)
}
