package score

import (
	"bytes"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func decode(text []byte) (any, error) { return jsonschema.UnmarshalJSON(bytes.NewReader(text)) }

// compiled is a schema with its document, which has the keywords that the validator does not know.
type compiled struct {
	root     *jsonschema.Schema
	document any
}

// Most records of a file share a few schemas.
var recent, _ = lru.New[string, compiled](256)

func compile(text []byte) (compiled, error) {
	const address = "deg:///record"
	if c, found := recent.Get(string(text)); found {
		return c, nil
	}
	document, err := decode(text)
	if err != nil {
		return compiled{}, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a record's $ref reaches no file or host
	if err := compiler.AddResource(address, document); err != nil {
		return compiled{}, err
	}
	root, err := compiler.Compile(address)
	if err != nil {
		return compiled{}, err
	}
	recent.Add(string(text), compiled{root, document})
	return compiled{root, document}, nil
}

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~0", "~", "~1", "/")
)

// generates reports whether a part of the schema has "x-generate": true.
func (c compiled) generates(s *jsonschema.Schema) bool {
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

// underlying looks through references and through unions of one type with null.
func underlying(s *jsonschema.Schema) *jsonschema.Schema {
	for range 16 { // references may form a loop
		variants := slices.DeleteFunc(slices.Concat(s.AnyOf, s.OneOf, s.AllOf), func(v *jsonschema.Schema) bool {
			return slices.Equal(types(v), []string{"null"})
		})
		switch {
		case s.Ref != nil:
			s = s.Ref
		case len(variants) == 1:
			s = variants[0]
		default:
			return s
		}
	}
	return s
}

func types(s *jsonschema.Schema) []string {
	if s.Types == nil {
		return nil
	}
	return s.Types.ToStrings()
}

func decided(s *jsonschema.Schema) bool {
	const levels = 11
	constant := func(s *jsonschema.Schema) bool { return s.Const != nil }
	switch {
	case s.Enum != nil, constant(s), slices.ContainsFunc(s.OneOf, constant), slices.Contains(types(s), "boolean"):
		return true
	case slices.Contains(types(s), "integer") && s.Minimum != nil && s.Maximum != nil:
		return new(big.Rat).Sub(s.Maximum, s.Minimum).Cmp(big.NewRat(levels, 1)) < 0
	}
	return false
}
