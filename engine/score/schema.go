package score

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"deg/schema/pattern"
)

func decode(text []byte) (any, error) { return jsonschema.UnmarshalJSON(bytes.NewReader(text)) }

// compiled is a schema with its document, which has the keywords that the validator does not know.
type compiled struct {
	root     *jsonschema.Schema
	document any
}

// Most records of a file share a few schemas.
var recent, _ = lru.New[string, compiled](256)

// compile reads a schema that names no draft by the newest one that takes it, since deg fills them all.
func compile(text []byte) (compiled, error) {
	if c, found := recent.Get(string(text)); found {
		return c, nil
	}
	document, err := decode(text)
	if err != nil {
		return compiled{}, err
	}
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft2019, jsonschema.Draft4} {
		root, refusal := compileAs(draft, document)
		if refusal == nil {
			recent.Add(string(text), compiled{root, document})
			return compiled{root, document}, nil
		}
		err = cmp.Or(err, refusal)
	}
	return compiled{}, err
}

func compileAs(draft *jsonschema.Draft, document any) (*jsonschema.Schema, error) {
	const address = "deg:///record"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a record's $ref reaches no file or host
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		p, err := pattern.Compile(source)
		return ecmaScript{p}, err
	})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// ecmaScript is a pattern in JSON Schema's dialect. Go's has no lookaround, and a backtracking engine could hang.
type ecmaScript struct{ *pattern.Pattern }

func (e ecmaScript) String() string { return e.Sources()[0] }

func (e ecmaScript) MatchString(text string) bool {
	matches, err := e.Match(text)
	return matches && err == nil
}

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~0", "~", "~1", "/")
)

// generates reports whether a field is generated text, or a list of it.
func (c compiled) generates(s *jsonschema.Schema) bool {
	marked := func(s *jsonschema.Schema) bool { return s != nil && (c.marked(s) || c.marked(underlying(s))) }
	older, _ := underlying(s).Items.(*jsonschema.Schema)
	return marked(s) || marked(cmp.Or(underlying(s).Items2020, older))
}

// marked reports whether a part of the schema has "x-generate": true.
func (c compiled) marked(s *jsonschema.Schema) bool {
	_, fragment, _ := strings.Cut(s.Location, "#")
	node := c.document
	for _, step := range strings.Split(fragment+"/x-generate", "/")[1:] {
		step, _ = url.PathUnescape(step)
		switch parent := node.(type) {
		case map[string]any:
			node = parent[pointerUnescaper.Replace(step)]
		case []any:
			if index, err := strconv.Atoi(step); err == nil && index < len(parent) {
				node = parent[index]
			}
		}
	}
	return node == true
}

// variants lists a schema's subschemas, but for null.
func variants(s *jsonschema.Schema) []*jsonschema.Schema {
	return slices.DeleteFunc(slices.Concat(s.AnyOf, s.OneOf, s.AllOf), func(v *jsonschema.Schema) bool {
		return slices.Equal(types(v), []string{"null"})
	})
}

// underlying looks through references and through unions of one type with null.
func underlying(s *jsonschema.Schema) *jsonschema.Schema {
	for range 16 { // references may form a loop
		switch only := variants(s); {
		case s.Ref != nil:
			s = s.Ref
		case len(only) == 1:
			s = only[0]
		default:
			return s
		}
	}
	return s
}

// properties gives an object's own, and those that it takes from a reference, from allOf or from its one variant.
func properties(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	all, parts := map[string]*jsonschema.Schema{}, []*jsonschema.Schema{s}
	for i := 0; i < len(parts); i++ {
		for name, property := range parts[i].Properties {
			all[name] = cmp.Or(all[name], property)
		}
		more := append(slices.Clip(parts[i].AllOf), parts[i].Ref)
		if only := variants(parts[i]); len(only) == 1 {
			more = append(more, only[0])
		}
		for _, part := range more {
			if part != nil && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return all
}

func types(s *jsonschema.Schema) []string {
	if s.Types == nil {
		return nil
	}
	return s.Types.ToStrings()
}

func decided(s *jsonschema.Schema) bool {
	const mostLevels = 11
	open := func(s *jsonschema.Schema) bool {
		s = underlying(s)
		return s.Enum == nil && s.Const == nil && !slices.Contains(types(s), "boolean")
	}
	return !open(s) || len(variants(s)) > 0 && !slices.ContainsFunc(variants(s), open) ||
		slices.Contains(types(s), "integer") && levels(s) <= mostLevels
}

// levels counts the values that an integer's bounds allow.
func levels(s *jsonschema.Schema) float64 {
	step := big.NewRat(1, 1)
	if s.MultipleOf != nil {
		step.SetInt(s.MultipleOf.Num())
	}
	steps := func(bound *big.Rat, ifNone float64) float64 {
		if bound == nil {
			return ifNone
		}
		count, _ := new(big.Rat).Quo(bound, step).Float64()
		return count
	}
	low, high := math.Inf(-1), math.Inf(1)
	first := max(math.Ceil(steps(s.Minimum, low)), math.Floor(steps(s.ExclusiveMinimum, low))+1)
	last := min(math.Floor(steps(s.Maximum, high)), math.Ceil(steps(s.ExclusiveMaximum, high))-1)
	return last - first + 1
}
