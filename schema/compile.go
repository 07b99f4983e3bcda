package schema

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"deg/schema/internal/jsontree"
	"deg/schema/pattern"
)

// Limits bounds what a schema may ask for. A zero takes its value from DefaultLimits.
type Limits struct {
	// Depth is how many objects and arrays may enclose a field.
	Depth int `json:"depth"`
	// Fields counts the fields that hold a value, with references written out and a list's row counted once.
	Fields int `json:"fields"`
	// Options bounds the outcomes of one decision.
	Options int `json:"options"`
}

// DefaultLimits is what Compile allows.
var DefaultLimits = Limits{Depth: 16, Fields: 1024, Options: 1024}

// Compile turns a JSON Schema into a plan, within DefaultLimits.
func Compile(raw []byte) (*Plan, error) { return DefaultLimits.Compile(raw) }

// Compile turns a JSON Schema into a plan.
func (l Limits) Compile(raw []byte) (*Plan, error) {
	l = Limits{cmp.Or(l.Depth, DefaultLimits.Depth), cmp.Or(l.Fields, DefaultLimits.Fields), cmp.Or(l.Options, DefaultLimits.Options)}
	document, err := parseJSON(raw, "schema")
	if err != nil {
		return nil, err
	}
	d := reader{
		root: document, maxSize: partsPerField * l.Fields,
		rules: map[*jsontree.Node]*rule{}, patterns: map[string]*pattern.Pattern{},
	}
	rules := []*rule{d.read(document)}
	if d.err != nil {
		return nil, d.err
	}
	c := compiler{Limits: l, work: workPerField*l.Fields + workPerPart*rules[0].size + len(raw)}
	c.checker.charge = c.spend
	root := c.field(rules, place{maxTokens: Unbounded})
	switch {
	case c.err != nil:
		return nil, c.err
	case root == nil:
		return nil, errorAt(InvalidSchema, c.contradiction.source.Pointer(), "no value can satisfy this schema: %s", c.reason)
	}
	if !d.checksLater {
		document = null
	}
	return &Plan{Root: root, Hash: hashPlan(root, document)}, nil
}

// These keep a compilation's time and memory in proportion to the schema and the limits. A unit of work takes some
// tens of nanoseconds.
const (
	partsPerField = 128
	workPerField  = 1024
	workPerPart   = 64
	bytesPerWork  = 16
)

func parseJSON(raw []byte, what string) (*jsontree.Node, error) {
	document, err := jsontree.Parse(raw)
	if errors.Is(err, jsontree.ErrTooDeep) {
		return nil, errorAt(OverLimit, "", "the %s is %v", what, err)
	}
	if err != nil {
		return nil, errorAt(InvalidJSON, "", "the %s is not valid JSON: %s", what, strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return document, nil
}

// compiler turns rules into fields. Its methods return a nil field where no value satisfies the rules, which is an
// error only if the value is required. After a real error they return nil at once.
type compiler struct {
	Limits
	fields  int
	work    int // left, since nested alternatives multiply
	checker checker
	err     *Error

	contradiction *rule
	reason        string
}

func (c *compiler) fail(code Code, at *rule, format string, args ...any) *Field {
	if c.err == nil {
		c.err = errorAt(code, at.source.Pointer(), format, args...)
	}
	return nil
}

func (c *compiler) spend(at *rule, work int) bool {
	if c.work -= work; c.work < 0 {
		c.fail(OverLimit, at, "the schema takes too much work to compile; use fewer anyOf and oneOf together, or simpler patterns")
	}
	return c.err == nil
}

// impossible notes why no value satisfies a rule.
func (c *compiler) impossible(at *rule, reason string) *Field {
	c.contradiction, c.reason = at, reason
	return nil
}

// place is what a field takes from its surroundings.
type place struct {
	pointer string
	depth   int
	// path names the enclosing fields in words, and key is the field's own name.
	path, key   string
	description string
	optional    bool
	// generate and maxTokens pass from an array to its items.
	generate  bool
	maxTokens int
}

// inside returns the place of a child of f.
func (p place) inside(f *Field, step, key string) place {
	child := place{pointer: jsontree.Join(p.pointer, step), depth: p.depth + 1, key: key, maxTokens: Unbounded}
	if p.depth > 0 || f.Mode != Object {
		child.path = f.Name
	}
	return child
}

// name prefers the field's own title. The title of a referenced definition names a type, which two fields can
// share, and a title that only repeats the key adds nothing.
func (p place) name(rules []*rule) string {
	own := inWords(p.key)
	for _, r := range rules {
		if r.title != "" && !strings.EqualFold(strings.ReplaceAll(r.title, " ", ""), strings.ReplaceAll(own, " ", "")) {
			own = r.title
			break
		}
	}
	if p.path == "" || own == "" {
		return p.path + own
	}
	return p.path + " " + own
}

// inWords turns "orderID" and "order_id" into "order id".
func inWords(key string) string {
	runes := []rune(key)
	var words strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || unicode.IsDigit(runes[i-1]) ||
			i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])) {
			words.WriteByte(' ')
		}
		if r == '_' || r == '-' {
			r = ' '
		}
		words.WriteRune(unicode.ToLower(r))
	}
	return strings.Join(strings.Fields(words.String()), " ")
}

var null = &jsontree.Node{Kind: jsontree.Null}

// field compiles the value that must satisfy all the rules.
func (c *compiler) field(rules []*rule, at place) *Field {
	if at.depth > c.Depth {
		return c.fail(OverLimit, rules[0], "this field is nested more than %d deep; flatten the schema", c.Depth)
	}
	shapes := c.shapes(rules)
	if !c.spend(rules[0], (len(at.pointer)+len(at.path))/bytesPerWork) {
		return nil
	}
	common := Field{
		Pointer: at.pointer, Name: at.name(rules), Optional: at.optional, rules: rules,
		Description: cmp.Or(describe(flatten(nil, rules)), at.description),
		Nullable:    slices.ContainsFunc(shapes, shape.offersNull) && broken(rules, null) == "",
		MaxItems:    Unbounded, MaxLength: Unbounded, MaxTokens: Unbounded,
	}
	f := c.choose(common, shapes, at)
	if f == nil && common.Nullable && c.err == nil {
		common.Nullable = false
		f = c.decision(common, Choice, []Option{newOption(null, "")})
	}
	return f
}

// counted counts a field that holds a value against the limit.
func (c *compiler) counted(f Field) *Field {
	if !c.spend(f.rules[0], (len(f.Pointer)+len(f.Name)+len(f.Description))/bytesPerWork) {
		return nil
	}
	if c.fields++; c.fields > c.Fields {
		return c.fail(OverLimit, f.rules[0], "the schema has more than %d fields; split it over several requests", c.Fields)
	}
	return &f
}

func describe(rules []*rule) string {
	for _, r := range rules {
		if r.description != "" {
			return r.description
		}
	}
	return ""
}
