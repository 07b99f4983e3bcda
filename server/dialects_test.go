package server

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
)

const (
	parcel = `"Parcel 😀 é 漢 AB-1234 came late on 2026-03-04 and cost 12.50."`

	systemOneQuestions = `{
		"damaged": {"type": "noul", "instructions": "Was anything damaged?"},
		"desk": {"type": "choice", "instructions": "Who takes it?", "criteria": {"returns": "Faulty goods", "sales": null, "other": null}},
		"harm": {"type": "score", "instructions": "How bad?", "criteria": ["mild", "bad", "severe"]},
		"order": {"type": "extract", "instructions": "Which order?", "pattern": "^[A-Z]{2}-\\d{4}$"},
		"note": {"type": "generate", "instructions": "Reply.", "max_tokens": 6}}`
	decisionsQuestions = `[
		{"type": "predicate", "instructions": "Was anything damaged?"},
		{"type": "choice", "name": "desk", "instructions": "Who takes it?",
			"choices": [{"value": "returns", "description": "Faulty goods"}, {"value": "sales"}, {"value": "other"}]},
		{"type": "score", "name": "harm", "instructions": "How bad?", "levels": [{"label": "mild"}, {"label": "bad"}, {"label": "severe"}]},
		{"type": "extract", "name": "order", "instructions": "Which order?", "pattern": "^[A-Z]{2}-\\d{4}$"},
		{"type": "generate", "name": "note", "instructions": "Reply.", "max_tokens": 6}]`
)

func systemOne(questions string, more ...string) string {
	return `{"state": ` + parcel + `, "questions": ` + strings.Join(append([]string{questions}, more...), ",") + "}"
}

func decisions(questions string, more ...string) string {
	return `{"input": ` + parcel + `, "questions": ` + strings.Join(append([]string{questions}, more...), ",") + "}"
}

func TestDialectsAgree(t *testing.T) {
	s := serve(t, tiny)
	one, other := s.answer("/v1/systemone", systemOne(systemOneQuestions)), s.answer("/v1/decisions", decisions(decisionsQuestions))
	other.expect(t, 200,
		"/model", strconv.Quote(tiny.Info().Model), "/answers/0/name", "null", "/answers/3/name", `"order"`, "/answers/4/name", `"note"`,
		"/answers/0/probability", one.at("/answers/damaged/noul"),
		"/answers/1/choice", one.at("/answers/desk/choice"), "/answers/1/confidence", one.at("/answers/desk/confidence"),
		"/answers/1/probabilities/1", `{"probability":`+one.at("/answers/desk/probabilities/sales")+`,"value":"sales"}`,
		"/answers/2/score", one.at("/answers/harm/score"), "/answers/2/probabilities/2/label", `"severe"`,
		"/answers/3/value", one.at("/answers/order/value"), "/answers/4/text", one.at("/answers/note/text"),
		"/usage/input_tokens", one.at("/usage/input_tokens"), "/usage/output_tokens", one.at("/answers/note/output_tokens"))
	one.expect(t, 200, "/answers/order/value", `"AB-1234"`, "/answers/order/span", "[13,20]", "/answers/harm/legend", `{"0":"mild","1":"bad","2":"severe"}`)
	if strings.Contains(one.text, "abstention") {
		t.Errorf("fields that nobody asked for: %s", one.text)
	}
	for _, path := range []string{"/api/v1/systemone", "/api/alpha/decisions"} {
		s.answer(path, systemOne(systemOneQuestions)).expect(t, 200, "", one.at(""))
	}
	s.answer("/v1/fill", `{"context": `+parcel+`, "schema": {"type": "boolean", "description": "Was anything damaged?"}}`).
		expect(t, 200, "/meta//probabilities/true", one.at("/answers/damaged/noul"))
}

func TestWhatChangesAnAnswer(t *testing.T) {
	s := serve(t, tiny)
	ask := func(question string) string {
		return s.answer("/v1/systemone", systemOne(`{"q": `+question+`}`)).at("/answers/q")
	}
	for _, c := range []struct {
		name, one, other string
		same             bool
	}{
		{"option order", `{"type": "choice", "criteria": {"a": null, "b": "B"}}`, `{"type": "choice", "criteria": {"b": "B", "a": null}}`, true},
		{"Laya's list", `{"type": "choice", "criteria": {"a": null, "b": null}}`, `{"type": "choice", "criteria": ["a", "b"]}`, true},
		{"JSON spelling", `{"type": "noul", "instructions": {"a":["é"]}}`, `{"type": "noul", "instructions": { "a": [ "\u00e9" ] }, "x": 1}`, true},
		{"option description", `{"type": "choice", "criteria": {"a": null, "b": "B"}}`, `{"type": "choice", "criteria": {"a": null, "b": "C"}}`, false},
		{"noul criteria", `{"type": "noul", "criteria": {"true": "late"}}`, `{"type": "noul", "criteria": {"true": "broken"}}`, false},
		{"noul side", `{"type": "noul", "criteria": {"true": "late"}}`, `{"type": "noul", "criteria": {"false": "late"}}`, false},
	} {
		if one, other := ask(c.one), ask(c.other); (one == other) != c.same {
			t.Errorf("%s: %s and %s", c.name, one, other)
		}
	}
	const bare = `{"type": "choice", "criteria": {"a": null, "b": null}}`
	s.answer("/v1/systemone", systemOne(`{"first": `+bare+`, "late / 🎯": `+bare+`}`)).expect(t, 200, "/answers/late ~1 🎯", ask(bare))

	const note = `"note": {"type": "generate", "instructions": "Reply.", "max_tokens": 12}`
	written := func(questions string, more ...string) string {
		return s.answer("/v1/systemone", systemOne("{"+note+questions+"}", more...)).at("/answers/note/text")
	}
	const hot = `"options": {"temperature": 2, "seed": 1}`
	if first := written("", hot); first != written("", hot) || first == written("", `"options": {"temperature": 2, "seed": 2}`) {
		t.Error("a seed does not decide what is sampled")
	}
	if written(`, "a": `+bare) != written(`, "b": `+bare) {
		t.Error("an id reached a generated answer")
	}
	noteTokens := func(other string) float64 {
		const firstToken = `"note": {"type": "generate", "instructions": "Reply.", "max_tokens": 1}, `
		return s.answer("/v1/systemone", systemOne("{"+firstToken+other+"}")).number("/usage/input_tokens") -
			s.answer("/v1/systemone", systemOne("{"+other+"}")).number("/usage/input_tokens")
	}
	for _, other := range []string{`"q": {"type": "noul", "instructions": "#"}`, `"q": {"type": "score", "criteria": ["#", "#"]}`} {
		if noteTokens(strings.ReplaceAll(other, "#", strings.Repeat("late ", 30))) < noteTokens(strings.ReplaceAll(other, "#", "late"))+20 {
			t.Errorf("a generated answer does not see what %s means", other)
		}
	}
}

func TestManyOptionsAndQuestions(t *testing.T) {
	s := serve(t, tiny)
	var reply struct {
		Answers map[string]struct {
			Choice        string
			Probabilities map[string]float64
		}
	}
	got := s.answer("/v1/systemone", systemOne(`{"q": {"type": "choice", "criteria": {`+repeated(`"o#": "queue #"`, 254)+`, "": null}}}`))
	_ = json.Unmarshal([]byte(got.text), &reply)
	q, total := reply.Answers["q"], 0.0
	for option, p := range q.Probabilities {
		if total += p; p >= q.Probabilities[q.Choice] && option != q.Choice {
			t.Errorf("%s is as probable as the choice", option)
		}
	}
	if len(q.Probabilities) != 255 || math.Abs(total-1) > 1e-9 {
		t.Errorf("%d probabilities sum to %v", len(q.Probabilities), total)
	}
	s.answer("/v1/decisions", decisions("["+repeated(`{"type": "predicate", "name": "n#", "instructions": "#?"}`, 400)+"]")).
		expect(t, 200, "/answers/399/name", `"n399"`)
	s.answer("/v1/systemone", systemOne(`{"c": {"type": "choice", "criteria": {"x": null}}, "s": {"type": "score", "criteria": [{"a": 1}]}}`)).
		expect(t, 200, "/answers/c/confidence", "1", "/answers/s", `{"confidence":1,"legend":{"0":{"a":1}},"probabilities":{"0":1},"score":0,"type":"score"}`)
	s.answer("/v1/decisions", decisions(`[{"type": "choice", "instructions": "", "choices": [{"value": true}, {"value": "true"}, {"value": "\u00e9<"}]},
		{"type": "choice", "instructions": "Late?", "choices": [{"value": true}, {"value": false}]}, {"type": "predicate", "instructions": "Late?"}]`)).
		expect(t, 200, "/answers/0/probabilities/0/value", "true", "/answers/0/probabilities/1/value", `"true"`, "/answers/1/probabilities/0/probability",
			s.answer("/v1/decisions", decisions(`[{"type": "predicate", "instructions": "Late?"}]`)).at("/answers/0/probability"))
}

func TestExtract(t *testing.T) {
	s := serve(t, tiny)
	for _, c := range []struct {
		input, question, options string
		want                     []string
	}{
		{`"on 4 March 2026"`, `"value_type": "date"`, "", []string{"/value", `"2026-03-04"`, "/span", "[3,15]", "/source", ""}},
		{`"on 04/03/2026"`, `"value_type": "date"`, "", []string{"/value", "null", "/null_reason", `"ambiguous_date_order"`}},
		{`"on 04/03/2026"`, `"value_type": "date"`, `"date_order": "MDY"`, []string{"/value", `"2026-04-03"`}},
		{`"at 2026-03-04 10:30"`, `"value_type": "date-time"`, `"default_offset": "+02:00"`, []string{"/value", `"2026-03-04T10:30:00+02:00"`}},
		{`"😀 12.5 kg"`, `"value_type": "number"`, `"offset_unit": "utf16"`, []string{"/value", "12.5", "/span", "[3,7]"}},
		{`"all 12 of them"`, `"value_type": "integer"`, "", []string{"/value", "12"}},
		{`"to a@b.co now"`, `"value_type": "email"`, "", []string{"/value", `"a@b.co"`}},
		{`"nothing"`, `"value_type": "uuid"`, "", []string{"/value", "null", "/span", "null", "/null_reason", `"no_matching_span"`}},
		{`[]`, `"min_length": 2`, "", []string{"/value", "null"}},
		{`[{"role": "user", "content": [{"type": "input_text", "text": "to a@b.co"}]}]`, `"value_type": "email"`, "", []string{"/span", "[3,9]", "/source", ""}},
		{`[{"role": "system", "content": "Hi"}, {"role": "user", "content": [{"type": "input_text", "text": "x"}, {"type": "input_text", "text": "\n\" a@b.co"}]}]`,
			`"value_type": "email"`, "", []string{"/span", "[3,9]", "/source", `"/1/content/1/text"`}},
		{`[{"role": "user", "content": [{"type": "input_json", "data": {"a/b": ["a@b.co"]}}]}]`,
			`"value_type": "email"`, "", []string{"/span", "[0,6]", "/source", `"/0/content/0/data/a~1b/0"`}},
		{`[{"type": "function_call", "call_id": "c", "name": "a/b", "arguments": "{}"}, {"type": "function_call_output", "call_id": "c", "output": "a@b.co"},
			{"role": "assistant", "content": [{"type": "refusal", "refusal": "no"}]}]`, `"value_type": "email"`, "", []string{"/source", `"/1/output"`}},
	} {
		got := s.answer("/v1/decisions", fmt.Sprintf(`{"input": %s, "questions": [{"type": "extract", "instructions": "Which?", %s}], "options": {%s}}`,
			c.input, c.question, c.options))
		response{200, nil, got.at("/answers/0")}.expect(t, 200, c.want...)
	}
}

func TestAbstaining(t *testing.T) {
	s := serve(t, tiny)
	plain := s.answer("/v1/systemone", systemOne(systemOneQuestions))
	pick := plain.at("/answers/desk/choice")
	top := plain.at("/answers/desk/probabilities/" + strings.Trim(pick, `"`))
	floors := func(json string) string { return `"options": {"min_confidence": ` + json + "}" }
	ask := func(more string) response { return s.answer("/v1/systemone", systemOne(systemOneQuestions, more)) }

	for _, all := range []string{floors("1"), `"min_confidence": 1`} {
		ask(all).expect(t, 200, "/answers/desk/abstention", `"abstained"`, "/answers/desk/low_confidence", "true", "/answers/desk/choice", pick,
			"/answers/desk/abstention_threshold", "1", "/answers/desk/answer_confidence", top, "/answers/damaged/abstention", `"abstained"`,
			"/answers/order/null_reason", `"low_confidence"`, "/answers/note/abstention", `"unevaluated"`)
	}
	ask(floors(`{"desk": `+top+`, "harm": 1}`)).expect(t, 200, "/answers/desk/abstention", `"passed"`, "/answers/desk/low_confidence", "",
		"/answers/harm/abstention", `"abstained"`, "/answers/damaged/abstention_threshold", "0")
	ask(`"min_confidence": {"choice:3-5": 1, "score:2": 1}`).expect(t, 200, "/answers/desk/abstention", `"abstained"`, "/answers/harm/abstention", `"passed"`)

	fell := ask(floors(`{"desk": {` + pick + `: 1}}`))
	fell.expect(t, 200, "/answers/desk/abstention", `"passed"`, "/answers/desk/x_fell_back_from", pick)
	if fell.at("/answers/desk/choice") == pick {
		t.Errorf("a pick under its floor stands: %s", fell.text)
	}
	s.answer("/v1/decisions", decisions(decisionsQuestions, floors(`{"harm": 1, "desk": {`+pick+`: 1}}`))).expect(t, 200,
		"/answers/0/type", `"predicate"`, "/answers/1/choice", fell.at("/answers/desk/choice"), "/answers/2", `{"name":"harm","type":"refusal"}`)

	// A probability cannot show that it fell to the other side.
	likelier := strconv.FormatBool(plain.number("/answers/damaged/noul") > 0.5)
	ask(floors(`{"damaged": {"`+likelier+`": 1}}`)).expect(t, 200, "/answers/damaged/low_confidence", "true", "/answers/damaged/abstention_threshold", "1")

	const twins = `{"q": {"type": "choice", "criteria": {"a_b": null, "a b": null}}}`
	s.answer("/v1/systemone", systemOne(twins, floors("0.1"))).
		expect(t, 200, "/answers/q/abstention", `"abstained"`, "/answers/q/x_tied", "true", "/answers/q/low_confidence", "")

	s.answer("/v1/fill", `{"context": "x", `+floors("1")+`, "schema": {"required": ["kept", "null"], "properties": {
		"kept": {"type": "boolean"}, "null": {"type": ["boolean", "null"]}, "absent": {"type": "boolean"}}}}`).
		expect(t, 200, "/value/null", "null", "/value/absent", "", "/meta/~1kept/abstained", "true", "/value/kept", "e…")
}

func TestBatchesKeepOrder(t *testing.T) {
	s := serve(t, tiny)
	const schema = `"schema": {"required": ["n", "ok"], "properties": {"n": {"type": "integer"}, "ok": {"type": "boolean"}}}`
	texts := repeated(`"item #"`, 40)
	fills := s.answer("/v1/fill/batch", `{"contexts": [`+texts+`, "?"], `+schema+"}")
	states := s.answer("/v1/systemone/batch", `{"states": [`+texts+`], "questions": `+systemOneQuestions+"}")
	tokens := 0.0
	for i, text := range strings.Split(texts, ",") {
		item := "/results/" + strconv.Itoa(i)
		fills.expect(t, 200, item, s.answer("/v1/fill", `{"context": `+text+", "+schema+"}").at(""), item+"/value/n", strconv.Itoa(i))
		states.expect(t, 200, item, s.answer("/v1/systemone", `{"state": `+text+`, "questions": `+systemOneQuestions+"}").at(""))
		tokens += states.number(item + "/usage/input_tokens")
	}
	states.expect(t, 200, "/total_usage/input_tokens", fmt.Sprint(tokens))
	alone := s.post("/v1/fill", `{"context": "?", `+schema+"}")
	alone.expect(t, 422, "/error/code", `"unfillable"`, "/error/pointer", `"/n"`, "/partial/meta/~1ok/mode", `"decide.noul"`)
	fills.expect(t, 200, "/results/40", alone.at(""))
}

func TestPlanRunsNothing(t *testing.T) {
	s := serve(t, newSteered())
	const schema = `"schema": {"required": ["a"], "properties": {"a": {"enum": [1, "x"]}, "b": {"type": "string"}}}`
	s.answer("/v1/plan", `{"context": "panic now", `+schema+"}").expect(t, 200, "/cost/windows", "1",
		"/fields", `[{"mode":"decide.choice","options":2,"pointer":"/a"},{"mode":"extract","optional":true,"pointer":"/b"}]`,
		"/plan", s.answer("/v1/fill", `{"context": "x", `+schema+"}").at("/plan"))
	s.answer("/v1/plan", "{"+schema+"}").expect(t, 200, "/cost/context_tokens", "0")
	s.answer("/v1/plan", systemOne(systemOneQuestions)).expect(t, 200, "/fields/1/pointer", `"/questions/desk"`, "/cost/generated_tokens", "6")
	s.answer("/v1/plan", decisions(decisionsQuestions)).expect(t, 200, "/fields/1/pointer", `"/questions/1"`)
}

func TestModelNames(t *testing.T) {
	lenient, strict := serve(t, tiny), serve(t, tiny, "--no-compat-models")
	id := strconv.Quote(tiny.Info().Model)
	for name, c := range map[string]struct{ lenient, strict bool }{
		"null": {true, true}, `"deg-latest"`: {true, true}, id: {true, true}, `"tiny"`: {true, true},
		`"gpt-6-luna"`: {true, false}, `"jev-1.13.0"`: {true, false}, `"clef"`: {true, false}, `"clef-flash"`: {true, false},
		`"typesafe/jev-1.13"`: {true, false}, `"gpt-4"`: {}, `"JEV-latest"`: {},
	} {
		for path, refusal := range map[string]int{"/v1/fill": 404, "/v1/decisions": 404, "/v1/systemone": 400} {
			for s, served := range map[*running]bool{lenient: c.lenient, strict: c.strict} {
				if got := s.post(path, `{"model": `+name+","+short(path, "x")[1:]); served {
					got.expect(t, 200, "/model", id)
				} else {
					got.expect(t, refusal, "", "is not served here…")
				}
			}
		}
	}
	lenient.get("/v1/models").expect(t, 200, "/data/0/id", `"deg-latest"`, "/models/1/name", id)
	lenient.get("/v1/models/gpt-6-luna").expect(t, 200, "/id", id)
	strict.get("/v1/models/gpt-6-luna").expect(t, 404, "/error/code", `"model_not_found"`)
}
