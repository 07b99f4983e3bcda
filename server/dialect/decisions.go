package dialect

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// Decisions is OpenAI's format.
var Decisions = &Dialect{readDecisions, func(f *Fault) (int, any) {
	status, fault := openAIError(f)
	return status, map[string]openAIFault{"error": fault}
}}

const predicate = "predicate"

func readDecisions(t *Translator, root node) *Call {
	body := root.object()
	body.only("model", "input", "questions", "options", "safety_identifier", "prompt_cache_key", "prompt_cache_options")
	model := t.Models.read(body.get("model"))
	checkHints(&body)
	source := body.get("questions")
	call := questionCall(t.Plans.get("decisions", source, func() *compiled {
		items := source.items(mostQuestions)
		source.count(len(items), 1, mostQuestions)
		list, names := make([]question, len(items)), map[string]bool{}
		for i, item := range items {
			list[i] = t.readDecisionsQuestion(item, names)
		}
		return t.compileQuestions(source, list)
	}), body.get("options"))
	call.Model = model
	input := readInput(body.get("input"))
	call.add(input.node)
	call.Answer = func(results []Result) (any, *Fault) { return call.decisionsReply(results[0], input) }
	return call
}

// checkHints checks the fields that change no answer.
func checkHints(body *object) {
	const longestIdentifier = 128
	if n := body.get("safety_identifier"); utf8.RuneCountInString(n.optionalText()) > longestIdentifier {
		n.fail(BadValue, "expected at most %d characters", longestIdentifier)
	}
	body.get("prompt_cache_key").optionalText()
	if n := body.get("prompt_cache_options"); n.given() {
		n.is("an object", '{')
	}
}

func (t *Translator) readDecisionsQuestion(n node, names map[string]bool) question {
	o := n.object()
	q := question{key: n.key, kind: o.get("type").oneOf(predicate, choice, score, extract, generate)}
	own := map[string][]string{choice: {"choices"}, score: {"levels"}, extract: extractFields, generate: generateFields}
	o.only(slices.Concat([]string{"type", "name", "instructions"}, own[q.kind])...)
	if name := o.get("name"); name.given() {
		if q.name = new(name.text()); names[*q.name] {
			name.fail(Senseless, "an earlier question has this name")
		}
		names[*q.name] = true
	}
	q.schema.Description = readInstructions(o.get("instructions"))
	switch q.kind {
	case predicate:
		q.offerYesNo("", "")
	case choice:
		for _, c := range readObjects(o.get("choices"), mostOptions, "value", "description") {
			value := c.get("value")
			if value.is("a string or a boolean", '"', 't', 'f') && value.kind() == '"' {
				value.raw = quote(value.text())
			}
			q.offerOnce(value, value.raw, c.get("description").optionalText())
		}
	case score:
		for _, level := range readObjects(o.get("levels"), mostLevels, "label", "description") {
			label := level.get("label").text()
			meaning := label
			if description := level.get("description").optionalText(); description != "" {
				meaning += ": " + description
			}
			q.offerLevel(quote(label), meaning)
		}
	default:
		t.readString(&q, &o)
	}
	return q
}

// readObjects reads a question's choices or levels.
func readObjects(n node, most int, fields ...string) (objects []object) {
	items := n.items(most)
	n.count(len(items), 2, most)
	for _, item := range items {
		o := item.object()
		o.only(fields...)
		objects = append(objects, o)
	}
	return objects
}

func readInstructions(n node) string {
	var texts []string
	for _, part := range readParts(n, "input_text", "input_json") {
		texts = append(texts, part.content())
	}
	return strings.Join(texts, "\n")
}

type decisionsHead struct {
	Type string  `json:"type"`
	Name *string `json:"name"`
}

type decisionsProbability struct {
	Value       json.RawMessage `json:"value"`
	Label       json.RawMessage `json:"label,omitempty"`
	Probability float64         `json:"probability"`
}

func (c *Call) decisionsReply(r Result, input transcript) (any, *Fault) {
	var reply struct {
		Model   string `json:"model"`
		Answers []any  `json:"answers"`
		Usage   struct {
			Input        int `json:"input_tokens"`
			InputDetails struct {
				Cached  int `json:"cached_tokens"`
				Written int `json:"cache_write_tokens"`
			} `json:"input_tokens_details"`
			Output        int `json:"output_tokens"`
			OutputDetails struct {
				Reasoning int `json:"reasoning_tokens"`
			} `json:"output_tokens_details"`
			Total int `json:"total_tokens"`
		} `json:"usage"`
	}
	answers, fault := c.answers(r)
	for _, a := range answers {
		reply.Answers = append(reply.Answers, a.decisions(input))
	}
	usage := &reply.Usage
	reply.Model, usage.Input, usage.Output = r.Model, r.Usage.PromptTokens, r.Usage.GeneratedTokens
	usage.InputDetails.Cached, usage.Total = min(r.Usage.CachedTokens, usage.Input), usage.Input+usage.Output
	return &reply, fault
}

func (a answer) decisions(input transcript) any {
	head := decisionsHead{a.kind, a.name}
	switch {
	case a.abstains():
		return decisionsHead{"refusal", a.name}
	case a.kind == predicate:
		return struct {
			decisionsHead
			Probability float64 `json:"probability"`
		}{head, a.probabilities[1]}
	case a.kind == extract:
		found := a.extracted()
		found.Source = input.source(found.Source)
		return struct {
			decisionsHead
			extracted
		}{head, found}
	case a.kind == generate:
		return struct {
			decisionsHead
			generated
		}{head, a.generated()}
	}
	probabilities := make([]decisionsProbability, len(a.options))
	for i, o := range a.options {
		probabilities[i] = decisionsProbability{o.value, o.shown, a.probabilities[i]}
	}
	if a.kind == choice {
		return struct {
			decisionsHead
			Choice        json.RawMessage        `json:"choice"`
			Confidence    float64                `json:"confidence"`
			Probabilities []decisionsProbability `json:"probabilities"`
		}{head, a.options[a.picked].value, choiceConfidence(a.probabilities, a.picked), probabilities}
	}
	mean, confidence := scoreAndConfidence(a.probabilities)
	return struct {
		decisionsHead
		Score         float64                `json:"score"`
		Confidence    float64                `json:"confidence"`
		Probabilities []decisionsProbability `json:"probabilities"`
	}{head, mean, confidence, probabilities}
}

type openAIFault struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    *string `json:"code"`
}

var openAICodes = map[Kind]string{
	BadJSON: "invalid_json", Missing: "missing_required_parameter", UnknownField: "unknown_parameter", WrongType: "invalid_type",
	BadValue: "invalid_value", BadOption: "invalid_value", Empty: "empty_array", TooFew: "array_below_min_length",
	TooMany: "array_above_max_length", Unauthorized: "invalid_api_key", UnknownModel: "model_not_found",
	OverLimit: "request_too_large", Overloaded: "rate_limit_exceeded",
}

func openAIError(f *Fault) (int, openAIFault) {
	status, fault := f.Kind.Status, openAIFault{Message: f.placed(), Type: "invalid_request_error"}
	if code, has := openAICodes[f.Kind]; has {
		fault.Code = &code
	}
	if len(f.Path) > 0 && f.Kind != UnknownModel {
		fault.Param = new(f.dotted())
	}
	switch {
	case f.Kind == TooLong:
		status = http.StatusBadRequest
	case f.Kind == Overloaded:
		fault.Type = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		fault.Type = "server_error"
	}
	return status, fault
}
