package schema

import (
	"cmp"
	"math/big"
	"strconv"

	"deg/schema/internal/jsontree"
	"deg/schema/pattern"
	"deg/schema/value"
)

// types is a set of JSON Schema types.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	objectType
	arrayType
	stringType
	integerType
	fractionType

	numberType = integerType | fractionType
	anyType    = fractionType<<1 - 1
)

var typeNames = map[string]types{
	"null": nullType, "boolean": booleanType, "object": objectType, "array": arrayType, "string": stringType,
	"integer": integerType, "number": numberType,
}

// rule is one schema object with its keywords read and its references resolved. Rules form an acyclic graph.
type rule struct {
	source *jsontree.Node
	// size counts the rules that this one stands for, with references written out.
	size int

	title, description string
	generate           bool
	maxTokens          int

	types types
	// implied holds the types that the rule's keywords speak of, for schemas that state none.
	implied types
	enum    *enumeration

	ref                 *rule
	allOf, anyOf, oneOf []*rule
	// oneOfByValue finds the one branch that can match, where each lists values and no two list the same.
	oneOfByValue       map[string]*rule
	not                *rule
	when, then, orElse *rule

	bounds     []bound
	multipleOf *big.Rat

	length  limits
	pattern *pattern.Pattern
	format  value.Kind

	tuple     []*rule
	items     *rule
	itemCount limits
	unique    bool
	contains  *rule
	contained limits

	properties    []namedRule
	property      map[string]*rule
	keyed         []keyedRule
	additional    *rule
	unevaluated   *rule
	keys          *rule
	required      []string
	dependents    []namedRule
	propertyCount limits
}

type namedRule struct {
	name string
	*rule
}

// keyedRule is an entry of patternProperties.
type keyedRule struct {
	key  *rule
	rule *rule
}

// enumeration holds the distinct values of an enum or const.
type enumeration struct {
	values []*jsontree.Node
	has    map[string]bool // by identity
}

// limits is an inclusive range of counts.
type limits struct{ min, max int }

var noLimits = limits{0, Unbounded}

func (l limits) holds(count int) bool { return l.min <= count && count <= l.max }
func (l limits) within(other limits) limits {
	return limits{max(l.min, other.min), min(l.max, other.max)}
}

// bound is a minimum, with side 1, or a maximum, with side -1.
type bound struct {
	limit     *big.Rat
	nearest   float64 // to the limit
	side      int
	exclusive bool
}

func (b bound) holds(number *big.Rat) bool {
	order := number.Cmp(b.limit)
	return order == b.side || order == 0 && !b.exclusive
}

// admits is holds for a number's text. Rounding keeps order, so only a tie needs exact arithmetic.
func (b bound) admits(number *jsontree.Node) bool {
	if nearest, _ := strconv.ParseFloat(number.Text, 64); nearest != b.nearest {
		return cmp.Compare(nearest, b.nearest) == b.side
	}
	exact := number.Rat()
	return exact != nil && b.holds(exact)
}

func newRule(source *jsontree.Node) *rule {
	return &rule{
		source: source, size: 1, types: anyType, maxTokens: Unbounded,
		length: noLimits, itemCount: noLimits, propertyCount: noLimits, contained: limits{1, Unbounded},
	}
}

func (r *rule) checksLater() bool {
	return r.oneOf != nil && r.oneOfByValue == nil || r.not != nil || r.when != nil || r.contains != nil || r.dependents != nil ||
		r.unevaluated != nil || r.propertyCount != noLimits
}

// forItem returns the rule that r puts on an array's element, or nil.
func (r *rule) forItem(index int) *rule {
	if index < len(r.tuple) {
		return r.tuple[index]
	}
	return r.items
}
