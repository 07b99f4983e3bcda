package datagen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

// Replies' schemas keep to what llama.cpp, vLLM and OpenAI's strict mode all enforce.

var object = teacher.Pairs

func typed(name any, description string) teacher.Object {
	if description == "" {
		return object("type", name)
	}
	return object("type", name, "description", description)
}

func orNull(name string) []string { return []string{name, "null"} }

func objectOf(properties teacher.Object) teacher.Object {
	required := []string{}
	for _, property := range properties {
		required = append(required, property.Key)
	}
	return object("type", "object", "properties", properties, "required", required, "additionalProperties", false)
}

func arrayOf(item teacher.Object, least, most int) teacher.Object {
	return object("type", "array", "items", item, "minItems", least, "maxItems", most)
}

// question is what a field asks, as the engine would put it.
func question(f *schema.Field) string { return cmp.Or(f.Description, f.Name) }

// memberName lets a tuple be asked for as an object, which every server can enforce.
func memberName(f *schema.Field, i int) string {
	if f.Mode == schema.Tuple {
		return strconv.Itoa(i + 1)
	}
	return f.Fields[i].Key
}

// replyShape is the schema in which a teacher fills a field, with objects' members in a random order. A typed value is
// asked for as a quotation, which proves that the text has it and leaves the reading to deg's own parsers.
func replyShape(f *schema.Field, random *rand.Rand) teacher.Object {
	var shape teacher.Object
	notes := []string{question(f)}
	switch f.Mode {
	case schema.Extract:
		if f.Kind != "" {
			notes = append(notes, fmt.Sprintf("(Quote one %s as the text writes it.)", f.Kind))
		}
		// Even a required field may be null here, or the teacher would have to invent what the text lacks.
		return typed(orNull("string"), strings.Join(notes, " "))
	case schema.Generate:
		// A maxLength that the server enforced would end the text in mid-sentence.
		shape, notes = typed("string", ""), append(notes, fmt.Sprintf("(In your own words, and well under %d characters.)", f.MaxLength))
	case schema.Object, schema.Tuple:
		var properties teacher.Object
		for i, member := range f.Fields {
			properties = properties.With(memberName(f, i), replyShape(member, random))
		}
		shape = objectOf(shuffled(random, properties))
	case schema.List:
		shape = object("type", "array", "items", replyShape(f.Item, random))
	case schema.Union:
		var variants []teacher.Object
		for _, variant := range f.Fields {
			variants = append(variants, replyShape(variant, random))
		}
		shape = object("anyOf", variants)
	default:
		var values []json.RawMessage
		for _, option := range f.Options {
			if values = append(values, json.RawMessage(option.Value)); option.Description != "" {
				notes = append(notes, fmt.Sprintf("(%s: %s)", option.Value, option.Description))
			}
		}
		if shape = object("enum", values); f.Mode == schema.Labels {
			shape = object("type", "array", "items", shape)
		}
	}
	if f.MayBeAbsent() {
		shape = object("anyOf", []teacher.Object{shape, typed("null", "")})
	}
	if description := strings.TrimSpace(strings.Join(notes, " ")); description != "" {
		shape = append(object("description", description), shape...)
	}
	return shape
}
