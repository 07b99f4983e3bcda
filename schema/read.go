package schema

import (
	"math/big"
	"slices"
	"strconv"

	"deg/schema/internal/jsontree"
	"deg/schema/pattern"
	"deg/schema/value"
)

// reader turns a schema's JSON into rules. It reads only what the root reaches, and each object once. It keeps the
// first error and goes on with harmless values, so that callers need not check at each step.
type reader struct {
	root        *jsontree.Node
	maxSize     int
	rules       map[*jsontree.Node]*rule // nil while the rule is being read
	depth       int
	patterns    map[string]*pattern.Pattern
	patternWork int
	index       *referenceIndex
	// checksLater records a keyword that shapes no field and is only checked in the finished value.
	checksLater bool
	err         *Error
}

const (
	maxRuleDepth   = 256 // of a chain of subschemas and references
	maxPatternWork = 1 << 19
)

func (d *reader) fail(code Code, at *jsontree.Node, format string, args ...any) {
	if d.err == nil {
		d.err = errorAt(code, at.Pointer(), format, args...)
	}
}

func (d *reader) expect(n *jsontree.Node, kind jsontree.Kind, what string) bool {
	if n.Kind != kind {
		d.fail(InvalidSchema, n, "%s must be %s", n.Key, what)
	}
	return n.Kind == kind
}

// child reads a subschema of parent.
func (d *reader) child(parent *rule, n *jsontree.Node) *rule {
	r := d.read(n)
	if parent.size += r.size; parent.size > d.maxSize {
		d.fail(OverLimit, parent.source, "with its references written out, this schema has more than %d parts; split it up", d.maxSize)
	}
	return r
}

func (d *reader) children(parent *rule, n *jsontree.Node) []*rule {
	var rules []*rule
	if d.expect(n, jsontree.Array, "an array of schemas") {
		for _, child := range n.Children {
			rules = append(rules, d.child(parent, child))
		}
	}
	return rules
}

const recursive = "a $ref makes the schema recursive here; write out as many levels as you need"

// unread stands for every schema after an error.
var unread = newRule(null)

func (d *reader) read(n *jsontree.Node) *rule {
	if r, met := d.rules[n]; r != nil {
		return r
	} else if met {
		d.fail(UnsupportedSchema, n, recursive)
	}
	if d.err != nil {
		return unread
	}
	r := newRule(n)
	switch {
	case d.depth == maxRuleDepth:
		d.fail(OverLimit, n, "schemas and references are nested more than %d deep", maxRuleDepth)
	case n.Kind == jsontree.Bool:
		if n.Text == "false" {
			r.types = 0
		}
	case n.Kind != jsontree.Object:
		d.fail(InvalidSchema, n, `a schema must be an object, such as {"type": "string"}`)
	default:
		d.rules[n] = nil
		d.depth++
		for _, keyword := range n.Children {
			_ = d.general(r, keyword) || d.ofScalars(r, keyword) || d.ofArrays(r, keyword) || d.ofObjects(r, keyword)
		}
		d.depth--
		d.checksLater = d.checksLater || r.checksLater()
		d.rules[n] = r
	}
	return r
}

// unsupportedKeywords gives a way to do without each.
var unsupportedKeywords = map[string]string{
	"$dynamicRef": "use $ref", "$recursiveRef": "use $ref", "unevaluatedItems": "use items",
	"extends": "use allOf", "divisibleBy": "use multipleOf", "disallow": "use not",
}

// general reads a keyword that applies to every type. It and its fellows report whether they knew the keyword.
func (d *reader) general(r *rule, n *jsontree.Node) bool {
	switch n.Key {
	case "title":
		r.title = d.words(n)
	case "description":
		r.description = d.words(n)
	case "x-generate":
		r.generate = d.flag(n)
	case "x-max-tokens":
		if r.maxTokens = d.count(n); r.maxTokens == 0 {
			d.fail(InvalidSchema, n, "x-max-tokens must be at least 1")
		}
	case "type":
		r.types = d.types(n)
	case "const":
		r.enumerate([]*jsontree.Node{n})
	case "enum":
		if d.expect(n, jsontree.Array, "an array") {
			r.enumerate(n.Children)
		}
	case "$ref":
		if target := d.resolve(n); target != nil {
			r.ref = d.child(r, target)
		}
	case "allOf":
		r.allOf = d.children(r, n)
	case "anyOf":
		r.anyOf = d.alternatives(r, n)
	case "oneOf":
		r.oneOf = d.alternatives(r, n)
		r.oneOfByValue = byValue(r.oneOf)
	case "not":
		r.not = d.child(r, n)
	case "if":
		r.when = d.child(r, n)
	case "then":
		r.then = d.child(r, n)
	case "else":
		r.orElse = d.child(r, n)
	default:
		if advice := unsupportedKeywords[n.Key]; advice != "" {
			d.fail(UnsupportedSchema, n, "%s is not supported; %s", n.Key, advice)
		}
		return false
	}
	return true
}

func (d *reader) alternatives(r *rule, n *jsontree.Node) []*rule {
	rules := d.children(r, n)
	if len(rules) == 0 {
		d.fail(InvalidSchema, n, "%s needs at least one schema", n.Key)
	}
	return rules
}

func byValue(branches []*rule) map[string]*rule {
	index := map[string]*rule{}
	for _, branch := range branches {
		identities := map[string]bool{"null": true}
		if branch.enum != nil {
			identities = branch.enum.has
		} else if branch.types != nullType {
			return nil
		}
		for identity := range identities {
			if index[identity] != nil {
				return nil
			}
			index[identity] = branch
		}
	}
	return index
}

// enumerate narrows the rule to the given values.
func (r *rule) enumerate(values []*jsontree.Node) {
	narrowed := &enumeration{has: make(map[string]bool, len(values))}
	for _, v := range values {
		if identity := v.Identity(); !narrowed.has[identity] && (r.enum == nil || r.enum.has[identity]) {
			narrowed.has[identity] = true
			narrowed.values = append(narrowed.values, v)
		}
	}
	r.enum = narrowed
}

func (d *reader) ofScalars(r *rule, n *jsontree.Node) bool {
	implied := stringType
	switch n.Key {
	case "minLength":
		r.length.min = d.count(n)
	case "maxLength":
		r.length.max = d.count(n)
	case "pattern":
		if d.expect(n, jsontree.String, "a string") {
			r.pattern = d.pattern(n, n.Text)
		}
	case "format":
		r.format = d.format(n)
	case "minimum", "exclusiveMinimum":
		implied = numberType
		d.bound(r, n, 1, "exclusiveMinimum")
	case "maximum", "exclusiveMaximum":
		implied = numberType
		d.bound(r, n, -1, "exclusiveMaximum")
	case "multipleOf":
		implied = numberType
		if r.multipleOf = d.number(n); r.multipleOf.Sign() <= 0 {
			d.fail(InvalidSchema, n, "multipleOf must be above 0")
		}
	default:
		return false
	}
	r.implied |= implied
	return true
}

// bound also reads draft 4's form, in which the exclusive keyword is a boolean beside the limit.
func (d *reader) bound(r *rule, n *jsontree.Node, side int, exclusiveKey string) {
	if n.Key == exclusiveKey && n.Kind == jsontree.Bool {
		return
	}
	exclusive := r.source.Get(exclusiveKey)
	nearest, _ := strconv.ParseFloat(n.Text, 64) // d.number reports a bad one
	r.bounds = append(r.bounds, bound{d.number(n), nearest, side, n == exclusive || exclusive != nil && exclusive.Text == "true"})
}

var uncheckedFormats = []string{"json-pointer", "relative-json-pointer", "regex", "uri-template"}

// format treats a name that no draft defines as a note, as validators do.
func (d *reader) format(n *jsontree.Node) value.Kind {
	if slices.Contains(uncheckedFormats, n.Text) {
		d.fail(UnsupportedSchema, n, "the format %s is not supported; use a pattern", n.Text)
	}
	kind, _ := value.Format(d.words(n))
	return kind
}

func (d *reader) pattern(at *jsontree.Node, source string) *pattern.Pattern {
	if d.patterns[source] == nil && d.err == nil {
		compiled, err := pattern.Compile(source)
		if err != nil {
			d.fail(UnsupportedSchema, at, "cannot use this pattern: %v", err)
			return nil
		}
		if d.patternWork += compiled.Work(); d.patternWork > maxPatternWork {
			d.fail(OverLimit, at, "the schema's patterns are too large together; use fewer or shorter ones")
		}
		d.patterns[source] = compiled
	}
	return d.patterns[source]
}

func (d *reader) ofArrays(r *rule, n *jsontree.Node) bool {
	switch n.Key {
	case "prefixItems":
		r.tuple = d.children(r, n)
	case "items":
		if n.Kind == jsontree.Array {
			r.tuple = d.children(r, n)
		} else {
			r.items = d.child(r, n)
		}
	case "additionalItems":
		if items := r.source.Get("items"); items != nil && items.Kind == jsontree.Array {
			r.items = d.child(r, n)
		}
	case "minItems":
		r.itemCount.min = d.count(n)
	case "maxItems":
		r.itemCount.max = d.count(n)
	case "uniqueItems":
		r.unique = d.flag(n)
	case "contains":
		r.contains = d.child(r, n)
	case "minContains":
		r.contained.min = d.count(n)
	case "maxContains":
		r.contained.max = d.count(n)
	default:
		return false
	}
	r.implied |= arrayType
	return true
}

func (d *reader) ofObjects(r *rule, n *jsontree.Node) bool {
	switch n.Key {
	case "properties":
		r.property = make(map[string]*rule, len(n.Children))
		for _, property := range d.members(n) {
			r.property[property.Key] = d.child(r, property)
			r.properties = append(r.properties, namedRule{property.Key, r.property[property.Key]})
		}
	case "patternProperties":
		for _, property := range d.members(n) {
			key := newRule(property)
			key.pattern = d.pattern(property, property.Key)
			r.keyed = append(r.keyed, keyedRule{key, d.child(r, property)})
		}
	case "additionalProperties":
		r.additional = d.child(r, n)
	case "unevaluatedProperties":
		r.unevaluated = d.child(r, n)
	case "propertyNames":
		r.keys = d.child(r, n)
	case "required":
		r.required = d.names(n)
	case "dependencies", "dependentRequired", "dependentSchemas":
		for _, entry := range d.members(n) {
			r.dependents = append(r.dependents, namedRule{entry.Key, d.dependent(r, entry)})
		}
	case "minProperties":
		r.propertyCount.min = d.count(n)
	case "maxProperties":
		r.propertyCount.max = d.count(n)
	default:
		return false
	}
	r.implied |= objectType
	return true
}

func (d *reader) dependent(parent *rule, n *jsontree.Node) *rule {
	if n.Kind != jsontree.Array {
		return d.child(parent, n)
	}
	r := newRule(n)
	r.required = d.names(n)
	return r
}

func (d *reader) members(n *jsontree.Node) []*jsontree.Node {
	if !d.expect(n, jsontree.Object, "an object") {
		return nil
	}
	return n.Children
}

func (d *reader) names(n *jsontree.Node) []string {
	if n.Kind != jsontree.Array || slices.ContainsFunc(n.Children, func(name *jsontree.Node) bool { return name.Kind != jsontree.String }) {
		d.fail(InvalidSchema, n, "%s must be an array of property names, set on the object that holds them", n.Key)
	}
	names := make([]string, len(n.Children))
	for i, name := range n.Children {
		names[i] = name.Text
	}
	return names
}

func (d *reader) types(n *jsontree.Node) (all types) {
	names := []*jsontree.Node{n}
	if n.Kind == jsontree.Array {
		names = n.Children
	}
	for _, name := range names {
		if typeNames[name.Text] == 0 {
			d.fail(InvalidSchema, name, `type must be "string", "number", "integer", "boolean", "object", "array" or "null"`)
		}
		all |= typeNames[name.Text]
	}
	return all
}

func (d *reader) words(n *jsontree.Node) string {
	if n.Kind != jsontree.Null {
		d.expect(n, jsontree.String, "a string")
	}
	return n.Text
}

func (d *reader) flag(n *jsontree.Node) bool {
	return d.expect(n, jsontree.Bool, "true or false") && n.Text == "true"
}

func (d *reader) number(n *jsontree.Node) *big.Rat {
	exact := n.Rat()
	if exact == nil {
		d.fail(InvalidSchema, n, "%s must be a number, with at most 1,000 digits and an exponent within 400", n.Key)
		return big.NewRat(1, 1)
	}
	return exact
}

func (d *reader) count(n *jsontree.Node) int {
	if count, err := strconv.Atoi(n.Text); err == nil && count >= 0 && n.Kind == jsontree.Number {
		return min(count, Unbounded)
	}
	exact := n.Rat()
	if exact == nil || !exact.IsInt() || exact.Sign() < 0 {
		d.fail(InvalidSchema, n, "%s must be a whole number, 0 or more", n.Key)
		return 0
	}
	count, _ := exact.Float64()
	return int(min(count, Unbounded))
}
