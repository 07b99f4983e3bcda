package dialect

import (
	"github.com/bytedance/sonic"

	"deg/engine"
	"deg/schema"
)

// Dialect is one wire format.
type Dialect struct {
	read func(t *Translator, body node) *Call
	// Refuse gives a fault's status and body.
	Refuse func(*Fault) (int, any)
}

// Call is a request in the engine's terms: one plan, to be filled from each text.
type Call struct {
	Texts   []*schema.Text
	Plan    *schema.Plan
	Options schema.Options
	// Model is an index into the engine's models.
	Model int
	// Answer gives the reply to the texts' results.
	Answer func([]Result) (any, *Fault)

	// places has where each text is in the body.
	places []node
	batch  bool
	// asked is set where the plan was written from questions.
	asked *questions
}

// Result is what the engine made of one text. Unfillable, if set, comes with the other answers.
type Result struct {
	*engine.Reply
	Unfillable *schema.Error
}

// Limits bounds what a body may ask for.
type Limits struct {
	Schema                      schema.Limits
	BatchItems, GeneratedTokens int
}

// Translator reads requests to one engine. It is safe for concurrent use.
type Translator struct {
	Limits Limits
	Plans  *Plans
	Models Models
}

// Read translates a request's body. The call may refer to body, but its plan and texts do not.
func (t *Translator) Read(d *Dialect, body []byte) (*Call, *Fault) {
	root := parse(body)
	if !root.ok() {
		return nil, root.fault()
	}
	call := d.read(t, root)
	return call, root.fault()
}

// add adds a text, which is a string or any JSON to be read as such.
func (c *Call) add(n node) {
	c.places = append(c.places, n)
	if n.kind() == '"' {
		c.Texts = append(c.Texts, schema.NewText(n.text()))
	} else if n.ok() {
		text, err := schema.ParseText(n.raw)
		n.check(err)
		c.Texts = append(c.Texts, text)
	}
}

// batch gives the items of a batch.
func (t *Translator) batch(c *Call, n node) []node {
	c.batch = true
	items := n.items(t.Limits.BatchItems)
	if len(items) > t.Limits.BatchItems {
		n.fail(OverLimit, "a batch may have %d items, and this one has more; split it", t.Limits.BatchItems)
		return nil
	}
	n.count(len(items), 1, t.Limits.BatchItems)
	return items
}

func readOptions(n node) schema.Options {
	options, err := schema.ParseOptions(n.raw)
	n.check(err)
	return options
}

// Blame places the engine's refusal of a text in the request's body.
func (c *Call) Blame(text int, err *schema.Error) *Fault {
	f := faultOf(err)
	switch {
	case err.Code == schema.BadOption:
		f.Path = append([]any{"options"}, steps(err.Pointer)...)
	case c.asked != nil && err.Pointer != "":
		f.Path = c.asked.pathOf(steps(err.Pointer)[0])
	case c.batch || f.Kind == TooLong && err.Pointer == "":
		f.Path = c.places[text].path()
	}
	return f
}

// encoder trusts raw JSON, since all of it has been validated or was written here.
var encoder = sonic.Config{NoValidateJSONMarshaler: true}.Froze()

// Encode writes a reply or a refusal as JSON.
func Encode(body any) ([]byte, error) { return encoder.Marshal(body) }

// Common is for routes that clients of every dialect call. Its errors hold what each of them reads.
var Common = &Dialect{Refuse: func(f *Fault) (int, any) {
	_, openAI := openAIError(f)
	_, detail := systemOneDetail(f)
	if openAI.Code == nil {
		openAI.Code = &f.Kind.Code
	}
	return f.Kind.Status, struct {
		Error  openAIFault `json:"error"`
		Detail any         `json:"detail"`
	}{openAI, detail}
}}
