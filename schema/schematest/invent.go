package schematest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
)

// Invent makes up a schema, which need not compile, with a context and options for it. All three are JSON.
func Invent(seed uint64) (source, context, options []byte) {
	n := inventor{rand.New(rand.NewPCG(seed, 11))}
	root := n.schema(3)
	root["$defs"] = object{"shared": n.schema(0)}
	options = []byte(n.pick("", `{"min_confidence": 0.5}`, `{"date_order": "DMY", "default_offset": "Z"}`).(string))
	source, _ = json.Marshal(root) // plain values always encode
	context, _ = json.Marshal(n.context())
	return source, context, options
}

type object = map[string]any

// inventor makes up schemas from every keyword, sensible together or not.
type inventor struct{ *rand.Rand }

func (n inventor) pick(choices ...any) any { return choices[n.IntN(len(choices))] }

func (n inventor) several(depth int) []any {
	schemas := make([]any, 1+n.IntN(3))
	for i := range schemas {
		schemas[i] = n.schema(depth)
	}
	return schemas
}

func (n inventor) schema(depth int) object {
	name := func() string { return n.pick("a", "b", "c", "d/~").(string) }
	inner := func() any {
		if n.IntN(10) == 0 {
			return n.pick(true, false, object{"$ref": "#/$defs/shared"})
		}
		return n.schema(depth - 1)
	}
	constant := func() any { return n.pick("a", "1", "null", 1, 2.5, 42, true, false, nil, []any{1}, object{"a": 1}) }
	keywords := []func() object{
		func() object {
			return object{"type": n.pick("string", "number", "integer", "boolean", []any{"string", "null"}, []any{"integer", "string"})}
		},
		func() object { return object{"enum": []any{constant(), "b", 3}} },
		func() object { return object{"const": constant()} },
		func() object {
			return object{"minimum": n.IntN(5), n.pick("maximum", "exclusiveMaximum").(string): n.pick(3, 8.5, 2000)}
		},
		func() object { return object{"multipleOf": n.pick(2, 0.5, 0.01)} },
		func() object { return object{n.pick("minLength", "maxLength").(string): n.IntN(12)} },
		func() object { return object{"pattern": n.pick(`^[A-Z]{2}-\d+$`, `\d`, `^(?!a)[a-z]+$`, `^.*$`, `Z$`)} },
		func() object {
			return object{"format": n.pick("date", "date-time", "time", "email", "uri", "uuid", "ipv4", "hostname")}
		},
		func() object { return object{"type": "string", "x-generate": true} },
		func() object { return object{"required": []any{name()}} },
	}
	if depth > 0 {
		properties := func() object {
			return object{"properties": object{name(): inner(), name(): inner(), name(): inner()}, "required": []any{name()}}
		}
		items := func() object { return object{"type": "array", "items": inner(), "uniqueItems": n.IntN(2) == 0} }
		keywords = append(keywords, properties, properties, properties, properties, items, items,
			func() object { return object{"prefixItems": n.several(depth - 1)} },
			func() object {
				return object{n.pick("minItems", "maxItems", "minProperties", "maxProperties").(string): n.IntN(3)}
			},
			func() object { return object{n.pick("allOf", "anyOf", "oneOf").(string): n.several(depth - 1)} },
			func() object {
				return object{n.pick("anyOf", "oneOf").(string): []any{inner(), object{"type": "null"}}}
			},
			func() object {
				return object{n.pick("not", "contains", "additionalProperties", "unevaluatedProperties", "propertyNames").(string): inner()}
			},
			func() object { return object{"patternProperties": object{"^[a-c]": inner()}} },
			func() object { return object{"if": inner(), "then": inner(), "else": inner()} },
			func() object { return object{"dependentRequired": object{name(): []any{name()}}} },
			func() object { return object{"dependentSchemas": object{name(): inner()}} },
		)
	}
	invented := object{}
	for range 1 + n.IntN(3) {
		for keyword, v := range keywords[n.IntN(len(keywords))]() {
			invented[keyword] = v
		}
	}
	return invented
}

func (n inventor) context() any {
	words := strings.Fields(EveryKind + ` 03/04/2024 1,250 "q" \ 10:30 -7`)
	sentence := func() string {
		picked := make([]string, n.IntN(60))
		for i := range picked {
			picked[i] = words[n.IntN(len(words))]
		}
		return strings.Join(picked, " ")
	}
	return n.pick(sentence(), EveryKind, object{"a": []any{sentence(), 2.5, true}, "b": sentence()})
}
