package main

import (
	"bytes"
	"encoding/json"
	"slices"
)

// example is a record in a form that can be varied.
type example struct {
	context string
	// root is an object, and gold its value by the fields' keys.
	root *field
	gold map[string]any
}

// field is a schema. Its gold is found under key, which stays when the field is renamed.
type field struct {
	key, name, description string
	// kind is a JSON Schema type.
	kind, format     string
	minimum, maximum *int
	nullable         bool
	// nameless gives a blank title, as the questions of the Decisions and SystemOne routes have.
	nameless bool
	options  []option
	item     *field
	members  []*field
}

// option is an outcome. The gold holds its key, and the record its value.
type option struct {
	key, value  any
	description string
}

func (f *field) described() bool {
	return slices.ContainsFunc(f.options, func(o option) bool { return o.description != "" })
}

func (f *field) schema() object {
	var s object
	s.set("type", f.kind)
	if f.nullable {
		s[0].value = []string{f.kind, "null"}
	}
	if f.nameless {
		s.set("title", " ")
	}
	if f.description != "" {
		s.set("description", f.description)
	}
	if f.format != "" {
		s.set("format", f.format)
	}
	if f.minimum != nil {
		s.set("minimum", *f.minimum)
	}
	if f.maximum != nil {
		s.set("maximum", *f.maximum)
	}
	switch {
	case f.options != nil:
		s.set(f.outcomes())
	case f.item != nil:
		s.set("items", f.item.schema())
	case f.members != nil:
		var properties object
		var required []string
		for _, m := range f.members {
			properties.set(m.name, m.schema())
			required = append(required, m.name)
		}
		s = append(s, member{"properties", properties}, member{"required", required}, member{"additionalProperties", false})
	}
	return s
}

func (f *field) outcomes() (keyword string, list []any) {
	options := f.options
	if f.nullable {
		options = append(slices.Clone(options), option{})
	}
	for _, o := range options {
		switch {
		case !f.described():
			keyword, list = "enum", append(list, o.value)
		case o.description == "":
			keyword, list = "oneOf", append(list, object{{"const", o.value}})
		default:
			keyword, list = "oneOf", append(list, object{{"const", o.value}, {"description", o.description}})
		}
	}
	return keyword, list
}

// answer spells a gold value as the schema now does.
func (f *field) answer(gold any) any {
	switch {
	case f.item != nil:
		items, _ := gold.([]any)
		answers := []any{}
		for _, item := range items {
			answers = append(answers, f.item.answer(item))
		}
		return answers
	case f.members != nil:
		values, _ := gold.(map[string]any)
		var answers object
		for _, m := range f.members {
			answers.set(m.name, m.answer(values[m.key]))
		}
		return answers
	}
	if at := f.optionOf(gold); at >= 0 {
		return f.options[at].value
	}
	return gold
}

func (f *field) optionOf(gold any) int {
	return slices.IndexFunc(f.options, func(o option) bool { return o.key == gold })
}

func (e *example) record(id, source string) (r record) {
	r.ID, r.Source, r.Context = id, source, e.context
	r.Schema, r.Expect = encode(e.root.schema(), ""), encode(e.root.answer(e.gold), "")
	return r
}

// object is a JSON object that keeps its order.
type object []member

type member struct {
	key   string
	value any
}

func (o *object) set(key string, value any) { *o = append(*o, member{key, value}) }

func (o object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		members[i] = slices.Concat(encode(m.key, ""), []byte(":"), encode(m.value, ""))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// encode is for this program's own values, which always encode.
func encode(value any, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(out.Bytes())
}
