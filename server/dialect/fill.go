package dialect

import (
	"encoding/json"
	"slices"

	"deg/engine"
	"deg/schema"
)

// Fill and FillBatch are deg's own formats. Plan reads the body of any route that takes one text.
var (
	Fill      = &Dialect{readFill, refuseFill}
	FillBatch = &Dialect{readFillBatch, refuseFill}
	Plan      = &Dialect{readPlan, refuseFill}
)

func (t *Translator) fillCall(body *object) *Call {
	model := t.Models.read(body.get("model"))
	source := body.get("schema")
	source.is("a JSON Schema", '{', 't', 'f')
	c := t.Plans.get("schema", source, func() *compiled {
		plan, err := t.Limits.Schema.Compile(source.raw)
		source.check(err)
		return &compiled{plan: plan}
	})
	return &Call{Plan: c.plan, Options: readOptions(body.get("options")), Model: model}
}

func (c *Call) addContext(n node) {
	n.is("a string, an object or an array", '"', '{', '[')
	c.add(n)
}

func readFill(t *Translator, root node) *Call {
	body := root.object()
	body.only("model", "context", "schema", "options")
	call := t.fillCall(&body)
	call.addContext(body.get("context"))
	call.Answer = func(results []Result) (any, *Fault) {
		if results[0].Unfillable != nil {
			return nil, unfillable(&results[0])
		}
		return results[0].Reply, nil
	}
	return call
}

func unfillable(r *Result) *Fault {
	f := faultOf(r.Unfillable)
	f.partial = r
	return f
}

func readFillBatch(t *Translator, root node) *Call {
	body := root.object()
	body.only("model", "contexts", "schema", "options")
	call := t.fillCall(&body)
	for _, context := range t.batch(call, body.get("contexts")) {
		call.addContext(context)
	}
	call.Answer = func(results []Result) (any, *Fault) {
		var reply struct {
			Results []any        `json:"results"`
			Usage   engine.Usage `json:"total_usage"`
		}
		for _, r := range results {
			var item any = r.Reply
			if r.Unfillable != nil {
				_, item = refuseFill(unfillable(&r))
			}
			reply.Results = append(reply.Results, item)
			reply.Usage.PromptTokens += r.Usage.PromptTokens
			reply.Usage.GeneratedTokens += r.Usage.GeneratedTokens
		}
		return reply, nil
	}
	return call
}

func readPlan(t *Translator, root node) *Call {
	body := root.object()
	switch body.get("questions").kind() {
	case '[':
		return readDecisions(t, root)
	case '{':
		return readSystemOne(t, root)
	default:
	}
	if body.get("context").raw != nil {
		return readFill(t, root)
	}
	body.only("model", "context", "schema", "options")
	call := t.fillCall(&body)
	call.Texts, call.places = []*schema.Text{schema.NewText("")}, []node{body.get("context")}
	return call
}

// Describe is the reply of a dry run.
func (c *Call) Describe(model string, job *engine.Job) any {
	type field struct {
		Pointer  string      `json:"pointer"`
		Mode     schema.Mode `json:"mode"`
		Options  int         `json:"options,omitempty"`
		Nullable bool        `json:"nullable,omitempty"`
		Optional bool        `json:"optional,omitempty"`
	}
	fields := []field{}
	for _, f := range c.Plan.Fields() {
		pointer := f.Pointer
		if c.asked != nil {
			pointer = pointerTo(c.asked.pathOf(f.Key))
		}
		fields = append(fields, field{pointer, f.Mode, len(f.Options), f.Nullable, f.Optional})
	}
	return struct {
		Model         string      `json:"model"`
		Plan          string      `json:"plan"`
		TrainedSchema *bool       `json:"trained_schema,omitempty"`
		Fields        []field     `json:"fields"`
		Cost          engine.Cost `json:"cost"`
	}{model, c.Plan.Hash, job.TrainedSchema, fields, job.Cost}
}

func refuseFill(f *Fault) (int, any) {
	type partial struct {
		Value json.RawMessage `json:"value"`
		Meta  json.RawMessage `json:"meta"`
	}
	reply := struct {
		Error   schema.Error `json:"error"`
		Partial *partial     `json:"partial,omitempty"`
	}{Error: schema.Error{Code: schema.Code(f.Kind.Code), Message: f.placed(), Pointer: pointerTo(f.Path)}}
	if f.cause != nil && !slices.Contains([]any{"contexts", "states", "questions"}, first(f.Path)) {
		reply.Error = *f.cause
	} else if f.cause != nil {
		reply.Error.Code = f.cause.Code
	}
	if f.partial != nil {
		reply.Partial = &partial{f.partial.Value, f.partial.Meta}
	}
	return f.Kind.Status, reply
}

func first(path []any) any {
	if len(path) == 0 {
		return nil
	}
	return path[0]
}
