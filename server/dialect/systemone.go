package dialect

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"deg/schema"
)

// SystemOne is TypeSafe's format, which Clef and Laya share. OpenRouter differs in its errors alone.
var (
	SystemOne      = &Dialect{readSystemOne, refuseSystemOne}
	SystemOneBatch = &Dialect{readSystemOneBatch, refuseSystemOne}
	OpenRouter     = &Dialect{readSystemOne, refuseOpenRouter}
)

const noul = "noul"

func readSystemOne(t *Translator, root node) *Call {
	body := root.object()
	call := t.systemOneCall(&body)
	call.addContext(body.get("state"))
	call.Answer = func(results []Result) (any, *Fault) { return call.systemOneReply(results[0]) }
	return call
}

func readSystemOneBatch(t *Translator, root node) *Call {
	body := root.object()
	call := t.systemOneCall(&body)
	for _, state := range t.batch(call, body.get("states")) {
		call.addContext(state)
	}
	call.Answer = func(results []Result) (any, *Fault) {
		var batch struct {
			Results []systemOneReply `json:"results"`
			Usage   systemOneUsage   `json:"total_usage"`
		}
		for _, result := range results {
			reply, fault := call.systemOneReply(result)
			if fault != nil {
				return nil, fault
			}
			batch.Results = append(batch.Results, reply)
			batch.Usage.Input += reply.Usage.Input
			batch.Usage.Output += reply.Usage.Output
		}
		return batch, nil
	}
	return call
}

// systemOneCall reads all but the state. Unknown fields are ignored, as the other servers' clients need.
func (t *Translator) systemOneCall(body *object) *Call {
	model := t.Models.read(body.get("model"))
	for _, n := range []node{body.get("images"), body.get("assets")} {
		if n.given() && (n.kind() != '[' && n.kind() != '{' || len(n.children(0)) > 0) {
			n.record(NoImages())
		}
	}
	source := body.get("questions")
	call := questionCall(t.Plans.get("systemone", source, func() *compiled {
		members := source.members(mostQuestions)
		source.count(len(members), 1, mostQuestions)
		list := make([]question, len(members))
		for i, member := range members {
			list[i] = t.readSystemOneQuestion(member)
		}
		return t.compileQuestions(source, list)
	}), body.get("options"))
	call.Model = model
	if n := body.get("min_confidence"); n.given() && n.ok() {
		call.readLayaFloors(n)
	}
	return call
}

func (t *Translator) readSystemOneQuestion(n node) question {
	n.questionType = ""
	if n.name() == "" {
		n.fail(Senseless, "a question's id cannot be empty")
	}
	o := n.object()
	if o.get("type").text() == "box" {
		n.record(NoImages())
	}
	q := question{key: n.key, name: new(n.name()), kind: o.get("type").oneOf(noul, choice, score, extract, generate)}
	n.questionType = q.kind
	q.schema.Description = o.get("instructions").optionalContent()
	asksNothing := strings.TrimSpace(q.schema.Description) == ""
	switch criteria := o.get("criteria"); q.kind {
	case noul:
		var no, yes string
		if criteria.given() {
			outcomes := criteria.object()
			no, yes = outcomes.get("false").optionalContent(), outcomes.get("true").optionalContent()
		}
		if q.offerYesNo(no, yes); asksNothing && strings.TrimSpace(no+yes) == "" {
			n.fail(Senseless, "a noul needs instructions, or criteria that describe true or false")
		}
	case choice:
		readCriteria(&q, criteria)
	case score:
		levels := criteria.items(mostLevels)
		criteria.count(len(levels), 1, mostLevels)
		for _, level := range levels {
			q.offerLevel(level.raw, level.content())
		}
	default:
		if asksNothing && o.get("instructions").is("a string", '"', '{', '[') {
			n.fail(Senseless, "the instructions must say what to %s", q.kind)
		}
		t.readString(&q, &o)
	}
	return q
}

// readCriteria reads a choice's options: an object of descriptions, or Laya's array of names.
func readCriteria(q *question, criteria node) {
	if !criteria.is("an object", '{', '[') {
		return
	}
	options := criteria.children(mostOptions)
	criteria.count(len(options), 1, mostOptions)
	for _, n := range options {
		if criteria.kind() == '{' {
			q.offer(quote(n.name()), nil, n.optionalContent())
		} else {
			q.offerOnce(n, quote(n.text()), "")
		}
	}
}

func (q *question) offerOnce(n node, value []byte, description string) {
	if slices.ContainsFunc(q.options, func(o option) bool { return string(o.value) == string(value) }) {
		n.fail(Senseless, "this option is repeated")
	}
	q.offer(value, nil, description)
}

// readLayaFloors reads Laya's min_confidence: a number, or an object by type and size such as {"choice:3-5": 0.8}.
func (c *Call) readLayaFloors(n node) {
	floors := &schema.Floors{}
	if c.Options.MinConfidence != nil {
		n.fail(BadOption, "min_confidence is also under options; give one of them")
	} else if floors.UnmarshalJSON(n.raw) != nil {
		n.fail(BadOption, "expected a number from 0 to 1, or an object of them")
	}
	sizes := []string{"2", "3-5", "6-10", "11+"}
	bySize := floors.Named
	for key, floor := range bySize {
		kind, size, _ := strings.Cut(key, ":")
		if !slices.Contains([]string{noul, choice, score}, kind) || !slices.Contains(sizes, size) || floor.Named != nil {
			n.fail(BadOption, `expected numbers under keys such as "choice:3-5"; floors by question go in options.min_confidence`)
		}
	}
	floors.Named = map[string]*schema.Floors{}
	for i, q := range c.asked.list {
		size, _ := slices.BinarySearch([]int{2, 5, 10}, len(q.options))
		if floor := bySize[q.kind+":"+sizes[size]]; floor != nil {
			floors.Named[c.Plan.Root.Fields[i].Pointer] = floor
		}
	}
	c.Options.MinConfidence = floors
}

type systemOneReply struct {
	Model   string          `json:"model"`
	Answers json.RawMessage `json:"answers"`
	Usage   systemOneUsage  `json:"usage"`
}

type systemOneUsage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
}

// systemOneHead is the type, and Laya's marks for a request that set min_confidence.
type systemOneHead struct {
	Type             string   `json:"type"`
	AnswerConfidence *float64 `json:"answer_confidence,omitempty"`
	Abstention       string   `json:"abstention,omitempty"`
	Threshold        *float64 `json:"abstention_threshold,omitempty"`
	LowConfidence    bool     `json:"low_confidence,omitempty"`
	Tied             bool     `json:"x_tied,omitempty"`
	FellBackFrom     string   `json:"x_fell_back_from,omitempty"`
}

func (a answer) systemOneHead(floors *schema.Floors) systemOneHead {
	head := systemOneHead{Type: a.kind}
	if floors == nil {
		return head
	}
	confidence, key := a.Confidence, ""
	if a.options != nil {
		tested := a.picked
		if a.abstains() && a.FellBackFrom != "" {
			tested = slices.Index(a.probabilities, slices.Max(a.probabilities))
		}
		confidence, key = a.probabilities[tested], a.Probabilities[a.options[tested].index].Key
	}
	head.Threshold = new(floors.For(a.Field.Pointer, key))
	switch {
	case a.kind == generate:
		head.Abstention = "unevaluated"
		return head
	case a.abstains():
		head.Abstention, head.LowConfidence = "abstained", confidence < *head.Threshold
		head.Tied = !head.LowConfidence
	default:
		head.Abstention, head.FellBackFrom = "passed", a.FellBackFrom
	}
	head.AnswerConfidence = &confidence
	return head
}

func (c *Call) systemOneReply(r Result) (systemOneReply, *Fault) {
	answers, fault := c.answers(r)
	reply := systemOneReply{Model: r.Model, Usage: systemOneUsage{r.Usage.PromptTokens, r.Usage.GeneratedTokens}}
	for _, a := range answers {
		reply.Answers = appendMember(reply.Answers, quote(*a.name), mustEncode(a.systemOne(a.systemOneHead(c.Options.MinConfidence))))
	}
	return reply, fault
}

func (a answer) systemOne(head systemOneHead) any {
	switch a.kind {
	case noul:
		return struct {
			systemOneHead
			Noul float64 `json:"noul"`
		}{head, a.probabilities[1]}
	case extract:
		return struct {
			systemOneHead
			extracted
		}{head, a.extracted()}
	case generate:
		return struct {
			systemOneHead
			generated
		}{head, a.generated()}
	}
	var probabilities, legend json.RawMessage
	for i, o := range a.options {
		key := o.value
		if a.kind == score {
			key = quote(string(key))
			legend = appendMember(legend, key, o.shown)
		}
		var digits [24]byte
		probabilities = appendMember(probabilities, key, schema.AppendProbability(digits[:0], a.probabilities[i]))
	}
	if a.kind == choice {
		return struct {
			systemOneHead
			Choice        json.RawMessage `json:"choice"`
			Confidence    float64         `json:"confidence"`
			Probabilities json.RawMessage `json:"probabilities"`
		}{head, a.options[a.picked].value, choiceConfidence(a.probabilities, a.picked), probabilities}
	}
	mean, confidence := scoreAndConfidence(a.probabilities)
	return struct {
		systemOneHead
		Score         float64         `json:"score"`
		Confidence    float64         `json:"confidence"`
		Legend        json.RawMessage `json:"legend"`
		Probabilities json.RawMessage `json:"probabilities"`
	}{head, mean, confidence, legend, probabilities}
}

var (
	validationTypes = map[Kind]string{
		BadJSON: "json_invalid", Missing: "missing", Empty: "too_short", TooMany: "too_long",
		BadValue: "value_error", BadOption: "value_error",
	}
	wantedTypes = map[jsontext.Kind]string{'{': "dict_type", '[': "list_type", '"': "string_type", '0': "int_type"}
	errorTypes  = map[Kind]string{
		TooLong: "max_tokens_exceeded", OverLimit: "request_too_large", Unauthorized: "authentication_error",
		Overloaded: "rate_limit_error", Internal: "api_error", Unavailable: "api_error",
	}
)

// systemOneDetail gives one of the three shapes that the hosted service puts under "detail".
func systemOneDetail(f *Fault) (status int, detail any) {
	validation := validationTypes[f.Kind]
	if f.Kind == WrongType {
		validation = wantedTypes[f.wanted]
	}
	switch {
	case validation != "":
		loc := append([]any{"body"}, f.Path...)
		if f.questionType != "" && len(loc) > 3 {
			loc = slices.Insert(loc, 3, any(f.questionType))
		}
		return http.StatusUnprocessableEntity, []map[string]any{{"loc": loc, "msg": f.Message, "type": validation}}
	case f.Kind == Senseless:
		return http.StatusBadRequest, f.placed()
	case f.Kind == TooLong || f.Kind == UnknownModel:
		status = http.StatusBadRequest
	default:
		status = f.Kind.Status
	}
	errorType, special := errorTypes[f.Kind]
	if !special {
		errorType = "api_usage_error"
	}
	return status, struct {
		Type    string `json:"error_type"`
		Message string `json:"message"`
	}{errorType, f.placed()}
}

func refuseSystemOne(f *Fault) (int, any) {
	status, detail := systemOneDetail(f)
	return status, map[string]any{"detail": detail}
}

func refuseOpenRouter(f *Fault) (int, any) {
	status, detail := systemOneDetail(f)
	return status, map[string]any{"detail": detail, "error": map[string]any{"code": status, "message": f.placed()}}
}
