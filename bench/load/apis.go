package load

import (
	"cmp"
	"encoding/json"
	"slices"
)

// API is a route, and how a request is written for it.
type API struct {
	Path string
	// Body names the API's usual model if model is empty.
	Body func(model string, r Request) any
}

type object = map[string]any

// APIs has the three that deg serves.
var APIs = map[string]API{
	"fill": {"/v1/fill", func(model string, r Request) any {
		return object{"model": cmp.Or(model, "deg-latest"), "context": r.Text, "schema": Schema(r.Questions)}
	}},
	"decisions": {"/v1/decisions", func(model string, r Request) any {
		var questions []object
		for _, q := range flat(r.Questions) {
			questions = append(questions, q.decisions())
		}
		return object{"model": cmp.Or(model, "gpt-6-luna"), "input": r.Text, "questions": questions}
	}},
	"systemone": {"/v1/systemone", func(model string, r Request) any {
		questions := object{}
		for _, q := range flat(r.Questions) {
			questions[q.Name] = q.systemOne()
		}
		return object{"model": cmp.Or(model, "jev-latest"), "state": r.Text, "questions": questions}
	}},
}

// Encode gives a request's body.
func (api API) Encode(model string, r Request) []byte {
	body, _ := json.Marshal(api.Body(model, r)) // maps of strings and numbers always encode
	return body
}

func flat(questions []Question) []Question {
	return slices.DeleteFunc(slices.Clone(questions), Question.NeedsSchema)
}

// Schema is the JSON Schema that asks the questions.
func Schema(questions []Question) map[string]any {
	properties, required := object{}, []string{}
	for _, q := range questions {
		properties[q.Name], required = q.property(), append(required, q.Name)
	}
	return object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// SchemaJSON is the schema of a job whose questions never change.
func (job Job) SchemaJSON() json.RawMessage {
	source, _ := json.Marshal(Schema(job(0, 0).Questions)) // plain maps always encode
	return source
}

func (q Question) property() object {
	p := object{"description": q.Instructions}
	switch q.Kind {
	case YesNo:
		p["type"] = "boolean"
	case Choice:
		p["enum"] = q.Options
	case Score:
		var levels []object
		for i, level := range q.Options {
			levels = append(levels, object{"const": i, "description": level})
		}
		p["type"], p["minimum"], p["maximum"], p["oneOf"] = "integer", 0, len(levels)-1, levels
	case Extract:
		if p["type"] = []string{q.ValueType, "null"}; !slices.Contains([]string{"string", "number", "integer"}, q.ValueType) {
			p["type"], p["format"] = []string{"string", "null"}, q.ValueType
		}
	case Generate:
		p["type"], p["x-generate"], p["x-max-tokens"] = "string", true, q.MaxTokens
	case Labels:
		p["type"], p["uniqueItems"], p["items"] = "array", true, object{"enum": q.Options}
	case Rows:
		p["type"], p["maxItems"], p["items"] = "array", 30, Schema(q.Row)
	}
	return p
}

// common is what both question APIs write alike.
func (q Question) common() object {
	o := object{"type": q.Kind, "instructions": q.Instructions}
	switch q.Kind {
	case Extract:
		o["value_type"] = q.ValueType
	case Generate:
		o["max_tokens"] = q.MaxTokens
	default:
	}
	return o
}

func (q Question) decisions() object {
	o := q.common()
	under := func(key string) (items []object) {
		for _, option := range q.Options {
			items = append(items, object{key: option})
		}
		return items
	}
	switch o["name"] = q.Name; q.Kind {
	case YesNo:
		o["type"] = "predicate"
	case Choice:
		o["choices"] = under("value")
	case Score:
		o["levels"] = under("label")
	default:
	}
	return o
}

func (q Question) systemOne() object {
	o := q.common()
	switch q.Kind {
	case Choice:
		criteria := object{}
		for _, option := range q.Options {
			criteria[option] = nil
		}
		o["criteria"] = criteria
	case Score:
		o["criteria"] = q.Options
	default:
	}
	return o
}

// ChatPath takes ConstrainedChat.
const ChatPath = "/v1/chat/completions"

// Chat asks a chat server for a request's schema.
func Chat(maxTokens int) API {
	return API{ChatPath, func(_ string, r Request) any {
		schema, _ := json.Marshal(Schema(r.Questions)) // plain maps always encode
		return ConstrainedChat(r.Text, schema, maxTokens)
	}}
}

// ConstrainedChat is how a chat server fills a schema: greedy decoding under the schema's grammar, with the schema in
// the system prompt, where the server can cache it.
func ConstrainedChat(text string, schema json.RawMessage, maxTokens int) map[string]any {
	return object{
		"temperature": 0, "max_tokens": maxTokens,
		"response_format": object{"type": "json_schema", "json_schema": object{"name": "value", "schema": schema}},
		"messages": []object{
			{"role": "system", "content": "Read the user's text and answer with JSON that follows this JSON Schema:\n" + string(schema)},
			{"role": "user", "content": text},
		},
	}
}
