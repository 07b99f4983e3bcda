package dialect

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"deg/schema"
)

// The hosted services' limits.
const mostQuestions, mostOptions, mostLevels = 400, 255, 10

// Question types that both dialects spell alike. Any other is a yes or no.
const choice, score, extract, generate = "choice", "score", "extract", "generate"

// question is one question of either dialect.
type question struct {
	kind string
	// key is its place among the body's questions, and name what the caller knows it by, if anything.
	key  any
	name *string
	// options are in the caller's order. A yes or no has false and then true.
	options []option
	schema  property
}

type option struct {
	// value is JSON, and so is shown: a level's label, or its content as sent.
	value, shown json.RawMessage
	description  string
	// index is its place among the field's options.
	index int
}

// property is the JSON Schema of a question.
type property struct {
	Type        any        `json:"type,omitempty"`
	Title       string     `json:"title"`
	Description string     `json:"description,omitempty"`
	OneOf       []constant `json:"oneOf,omitempty"`
	Minimum     *int       `json:"minimum,omitempty"`
	Maximum     *int       `json:"maximum,omitempty"`
	Format      string     `json:"format,omitempty"`
	Pattern     string     `json:"pattern,omitempty"`
	MinLength   *int       `json:"minLength,omitempty"`
	MaxLength   *int       `json:"maxLength,omitempty"`
	Generate    bool       `json:"x-generate,omitempty"`
	MaxTokens   *int       `json:"x-max-tokens,omitempty"`
}

type constant struct {
	Const       json.RawMessage `json:"const"`
	Description string          `json:"description,omitempty"`
}

// questions is a request's questions. In the plan each is the field whose key is its index, so that ids and names
// never reach the model.
type questions struct {
	list  []question
	named map[string]int
}

func (qs *questions) pathOf(fieldKey any) []any {
	index, _ := strconv.Atoi(fieldKey.(string))
	return []any{"questions", qs.list[index].key}
}

func (q *question) offer(value []byte, shown []byte, description string) {
	q.options = append(q.options, option{value: slices.Clone(value), shown: slices.Clone(shown), description: description})
}

func (q *question) offerYesNo(no, yes string) {
	q.offer([]byte("false"), nil, no)
	q.offer([]byte("true"), nil, yes)
}

func (q *question) offerLevel(shown []byte, description string) {
	q.offer(strconv.AppendInt(nil, int64(len(q.options)), 10), shown, description)
}

// The fields of the two types that deg adds.
var (
	extractFields  = []string{"value_type", "pattern", "min_length", "max_length"}
	generateFields = []string{"max_tokens", "pattern", "min_length", "max_length"}
)

// readString reads an extract or generate question.
func (t *Translator) readString(q *question, o *object) {
	p, valueType := &q.schema, "string"
	if q.kind == generate {
		p.Type, p.Generate, p.MaxTokens = valueType, true, o.get("max_tokens").optionalCount(1)
		if p.MaxTokens != nil && *p.MaxTokens > t.Limits.GeneratedTokens {
			o.get("max_tokens").fail(OverLimit, "%d is over the limit of %d", *p.MaxTokens, t.Limits.GeneratedTokens)
		}
	} else {
		if n := o.get("value_type"); n.given() {
			valueType = n.oneOf("string", "number", "integer", "date", "date-time", "email", "uri", "uuid")
		}
		if !slices.Contains([]string{"string", "number", "integer"}, valueType) {
			valueType, p.Format = "string", valueType
		}
		p.Type = []string{valueType, "null"}
	}
	p.Pattern = o.get("pattern").optionalText()
	p.MinLength, p.MaxLength = o.get("min_length").optionalCount(0), o.get("max_length").optionalCount(0)
	if p.MinLength != nil && p.MaxLength != nil && *p.MinLength > *p.MaxLength {
		o.get("min_length").fail(BadValue, "min_length is above max_length")
	}
	for _, name := range extractFields[1:] {
		if valueType != "string" && o.get(name).given() {
			o.get(name).fail(BadValue, "this applies to strings, and the value_type is %s", valueType)
		}
	}
}

// property finishes a question's schema. A blank title leaves the field with no name, where it would get its key.
func (q *question) property() property {
	p := q.schema
	p.Title = " "
	for _, o := range q.options {
		p.OneOf = append(p.OneOf, constant{o.value, o.description})
	}
	if q.kind == score {
		p.Type, p.Minimum, p.Maximum = "integer", new(0), new(len(q.options)-1)
	}
	return p
}

// compileQuestions makes the plan of the questions that were read from n.
func (t *Translator) compileQuestions(n node, list []question) *compiled {
	if n.questionType = ""; !n.ok() {
		return nil
	}
	qs := &questions{list, map[string]int{}}
	whole := struct {
		Type       string          `json:"type"`
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required"`
	}{Type: "object"}
	for i, q := range list {
		key := strconv.Itoa(i)
		whole.Properties, whole.Required = appendMember(whole.Properties, quote(key), mustEncode(q.property())), append(whole.Required, key)
		if q.name != nil {
			qs.named[*q.name] = i
		}
	}
	plan, err := t.Limits.Schema.Compile(mustEncode(whole))
	if cause, ok := errors.AsType[*schema.Error](err); ok {
		f := faultOf(cause)
		if f.Kind != OverLimit {
			f.Kind = BadValue
		}
		if at := steps(cause.Pointer); len(at) > 1 && at[0] == "properties" {
			f.Path = qs.pathOf(at[1])[1:]
			if at[len(at)-1] == "pattern" {
				f.Path = append(f.Path, "pattern")
			}
		}
		n.record(f)
		return nil
	}
	for i, q := range list {
		for j, o := range q.options {
			q.options[j].index = slices.IndexFunc(plan.Root.Fields[i].Options, func(f schema.Option) bool { return f.Value == string(o.value) })
		}
	}
	return &compiled{plan: plan, asked: qs}
}

// mustEncode is for values of this package's own types, which always encode.
func mustEncode(value any) []byte {
	data, err := Encode(value)
	if err != nil {
		panic(err)
	}
	return data
}

// questionCall reads the options of a request whose questions have been compiled, and turns the names in its
// min_confidence into the plan's.
func questionCall(c *compiled, n node) *Call {
	call := &Call{Plan: c.plan, asked: c.asked, Options: readOptions(n)}
	floors := call.Options.MinConfidence
	if !n.ok() || floors == nil {
		return call
	}
	byName := floors.Named
	floors.Named = map[string]*schema.Floors{}
	for name, floor := range byName {
		index, known := c.asked.named[name]
		if !known {
			n.record(&Fault{Kind: BadOption, Message: "no question has this name", Path: []any{"min_confidence", name}})
			break
		}
		field := c.plan.Root.Fields[index]
		for key := range floor.Named {
			if !slices.ContainsFunc(field.Options, func(o schema.Option) bool { return o.Key == key }) {
				n.record(&Fault{Kind: BadOption, Message: "the question has no such option", Path: []any{"min_confidence", name, key}})
			}
		}
		floors.Named[field.Pointer] = floor
	}
	return call
}
