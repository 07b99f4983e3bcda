package server

import (
	"strings"
	"testing"
)

var (
	longText = `"` + strings.Repeat("many words ", 4000) + `"`
	// wideChoice costs more than the engine's limit when asked a hundred times.
	wideChoice = `{"type": "choice", "instructions": "#", "criteria": {` + repeated(`"#": "one of a great many queues"`, 100) + "}}"
)

func TestDecisionsRefusals(t *testing.T) {
	s := serve(t, tiny)
	const yes = `{"type": "predicate", "instructions": "?"}`
	one := func(fields string) string { return decisions(`[{"instructions": "?", ` + fields + "}]") }
	input := func(json string) string { return `{"input": ` + json + `, "questions": [` + yes + "]}" }
	for _, c := range []struct{ body, code, param, message string }{
		{`{"questions": [` + yes + "]}", `"missing_required_parameter"`, `"input"`, ""},
		{decisions(`[{"type": "predicate"}]`), `"missing_required_parameter"`, `"questions[0].instructions"`, ""},
		{decisions("["+yes+"]", `"stream": true`), `"unknown_parameter"`, `"stream"`, ""},
		{one(`"type": "predicate", "levels": []`), `"unknown_parameter"`, `"questions[0].levels"`, ""},
		{input("7"), `"invalid_type"`, `"input"`, ""},
		{decisions("{}"), `"invalid_type"`, `"questions"`, ""},
		{one(`"type": "choice", "choices": [{"value": 1}, {"value": 2}]`), `"invalid_type"`, `"questions[0].choices[0].value"`, ""},
		{one(`"type": "noul"`), `"invalid_value"`, `"questions[0].type"`, "predicate"},
		{one(`"type": "extract", "value_type": "money"`), `"invalid_value"`, `"questions[0].value_type"`, ""},
		{one(`"type": "extract", "pattern": "("`), `"invalid_value"`, `"questions[0].pattern"`, ""},
		{one(`"type": "extract", "value_type": "number", "max_length": 3`), `"invalid_value"`, `"questions[0].max_length"`, "strings"},
		{one(`"type": "extract", "min_length": 3, "max_length": 2`), `"invalid_value"`, `"questions[0].min_length"`, ""},
		{one(`"type": "generate", "max_tokens": 0.5`), `"invalid_value"`, `"questions[0].max_tokens"`, ""},
		{one(`"type": "generate", "pattern": "^abc$", "max_length": 2`), `"invalid_value"`, `"questions[0]"`, ""},
		{decisions("["+yes+"]", `"options": {"temperature": 9}`), `"invalid_value"`, `"options.temperature"`, ""},
		{decisions("["+yes+"]", `"options": {"min_confidence": {"0": 0.5}}`), `"invalid_value"`, `"options.min_confidence.0"`, "no question"},
		{decisions("[]"), `"empty_array"`, `"questions"`, ""},
		{one(`"type": "score", "levels": [{"label": "a"}]`), `"array_below_min_length"`, `"questions[0].levels"`, ""},
		{one(`"type": "score", "levels": [` + repeated(`{"label": "#"}`, 11) + "]"), `"array_above_max_length"`, `"questions[0].levels"`, "10"},
		{one(`"type": "choice", "choices": [` + repeated(`{"value": "#"}`, 256) + "]"), `"array_above_max_length"`, `"questions[0].choices"`, "255"},
		{decisions("[" + repeated(yes, 401) + "]"), `"array_above_max_length"`, `"questions"`, "400"},
		{decisions("[" + repeated(`{"type": "predicate", "name": "a", "instructions": "?"}`, 2) + "]"), "null", `"questions[1].name"`, ""},
		{one(`"type": "choice", "choices": [{"value": "a"}, {"value": "\u0061"}]`), "null", `"questions[0].choices[1].value"`, ""},
		{input(`[{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}]`), "null", `"input[0].content[0]"`, "images are not supported"},
		{input(`[{"type": "function_call_output", "call_id": "c", "output": ""}]`), "null", `"input[0].call_id"`, ""},
		{input(longText), "null", `"input"`, "exceeds the token limit of 3000"},
		{"{", `"invalid_json"`, "null", ""},
	} {
		s.post("/v1/decisions", c.body).expect(t, 400,
			"/error/type", `"invalid_request_error"`, "/error/code", c.code, "/error/param", c.param, "/error/message", c.message+"…")
	}
	s.post("/v1/decisions", one(`"type": "generate", "max_tokens": 33`)).expect(t, 413, "/error/message", "limit of 32…")
}

func TestSystemOneRefusals(t *testing.T) {
	s := serve(t, tiny)
	const yes = `{"q": {"type": "noul", "instructions": "?"}}`
	invalid := func(kind, loc string) []string {
		return []string{"/detail/0/type", `"` + kind + `"`, "/detail/0/loc", `["body"` + loc + "]"}
	}
	typed := func(kind, message string) []string {
		return []string{"/detail/error_type", `"` + kind + `"`, "/detail/message", message + "…"}
	}
	for _, c := range []struct {
		body   string
		status int
		want   []string
	}{
		{`{"state": "x",`, 422, invalid("json_invalid", "")},
		{`{"questions": ` + yes + "}", 422, invalid("missing", `,"state"`)},
		{`{"state": null, "questions": ` + yes + "}", 422, invalid("string_type", `,"state"`)},
		{systemOne("{}"), 422, invalid("too_short", `,"questions"`)},
		{systemOne("[]"), 422, invalid("dict_type", `,"questions"`)},
		{systemOne(`{"desk": {"type": "choice"}}`), 422, invalid("missing", `,"questions","desk","choice","criteria"`)},
		{systemOne(`{"q": {"type": "score", "criteria": {"0": "a"}}}`), 422, invalid("list_type", `,"questions","q","score","criteria"`)},
		{systemOne(`{"q": {"type": "score", "criteria": ["a", null]}}`), 422, invalid("string_type", `,"questions","q","score","criteria",1`)},
		{systemOne(`{"q": {"type": "extract"}}`), 422, invalid("missing", `,"questions","q","extract","instructions"`)},
		{systemOne(`{"p": {"type": "noul", "instructions": "?"}, "q": {"type": "boolean"}}`), 422, invalid("value_error", `,"questions","q","type"`)},
		{systemOne(yes, `"options": {"min_confidence": {"q": {"maybe": 1}}}`), 422, invalid("value_error", `,"options","min_confidence","q","maybe"`)},
		{systemOne(yes, `"min_confidence": {"q": 1}`), 422, invalid("value_error", `,"min_confidence"`)},
		{systemOne(`{"q": {"type": "noul"}}`), 400, []string{"/detail", `"questions.q: a noul needs…`}},
		{systemOne(`{"": {"type": "noul", "instructions": "?"}}`), 400, []string{"/detail", "cannot be empty…"}},
		{systemOne(`{"q": {"type": "choice", "criteria": {` + repeated(`"#": null`, 256) + "}}}"), 422, invalid("too_long", `,"questions","q","choice","criteria"`)},
		{systemOne(`{"q": {"type": "box"}}`), 400, typed("api_usage_error", "images")},
		{systemOne(yes, `"images": ["data:,"]`), 400, typed("api_usage_error", "images")},
		{`{"state": ` + longText + `, "questions": ` + yes + "}", 400, typed("max_tokens_exceeded", "3000")},
		{systemOne(`{"q": {"type": "noul", "instructions": ` + longText + "}}"), 400, typed("max_tokens_exceeded", "questions.q: ")},
		{systemOne("{" + repeated(`"#": `+wideChoice, 100) + "}"), 413, typed("request_too_large", "limit of 60000")},
	} {
		s.post("/v1/systemone", c.body).expect(t, c.status, append(c.want, "/error", "")...)
		s.post("/api/v1/systemone", c.body).expect(t, c.status, append(c.want, "/error/code", "4…")...)
	}
	s.post("/v1/systemone", "--x--", "Content-Type", "multipart/form-data; boundary=x").expect(t, 400, typed("api_usage_error", "images")...)
	s.answer("/v1/systemone", systemOne(yes, `"images": [], "keep_alive": "5m"`))
	s.post("/v1/systemone/batch", `{"states": ["a", null], "questions": `+yes+"}").expect(t, 422, invalid("string_type", `,"states",1`)...)
}

func TestFillRefusals(t *testing.T) {
	s := serve(t, tiny, "--max-batch-items=40", "--max-depth=2", "--max-fields=3", "--max-options=4")
	schema := func(json string) string { return `{"context": "x", "schema": ` + json + "}" }
	batch := func(contexts string) string { return `{"schema": {"type": "boolean"}, "contexts": [` + contexts + "]}" }
	const ok = `"schema": {"type": "boolean"}`
	for _, c := range []struct {
		path, body             string
		status                 int
		code, pointer, message string
	}{
		{"", "", 400, "invalid_json", "", "empty"},
		{"", "[]", 400, "wrong_type", "", "object"},
		{"", schema("true") + "x", 400, "invalid_json", "", "follows"},
		{"", `{"context": "a", "context": "b", ` + ok + "}", 400, "invalid_json", "", "duplicate"},
		{"", `{"context": "caf` + "\xe9" + `", ` + ok + "}", 400, "invalid_json", "", "UTF-8"},
		{"", `{"context": "\ud83d", ` + ok + "}", 400, "invalid_json", "", "surrogate"},
		{"", "{\x00}\x00", 400, "invalid_json", "", "UTF-16"},
		{"", `{"context": ` + strings.Repeat("[", 1<<20), 400, "invalid_json", "", "depth"},
		{"", "{" + ok + "}", 400, "missing_field", "/context", ""},
		{"", `{"text": "x", ` + ok + "}", 400, "unknown_field", "/text", "context"},
		{"", `{"context": "x", "options": {"top_p": 1}, ` + ok + "}", 400, "bad_option", "/top_p", ""},
		{"", `{"context": "x", "options": {"min_confidence": {"a": 1}}, ` + ok + "}", 400, "bad_option", "/min_confidence/a", ""},
		{"", schema(`{"properties": {"a": {"type": "colour"}}}`), 422, "invalid_schema", "/properties/a/type", ""},
		{"", `{"context": ` + longText + ", " + ok + "}", 413, "over_limit", "", "limit of 3000"},
		{"", `{"context": "` + strings.Repeat("é9", 2<<20) + `", ` + ok + "}", 413, "over_limit", "", "has about "},
		{"", schema(`{"type": "boolean", "description": "` + strings.Repeat("é9", 2<<20) + `"}`), 413, "over_limit", "", "exceeds the token limit"},
		{"", schema(`{"enum": [1, 2, 3, 4, 5]}`), 413, "over_limit", "", "4 options"},
		{"", schema(`{"properties": {` + repeated(`"#": {"type": "boolean"}`, 4) + "}}"), 413, "over_limit", "/properties/3", "3 fields"},
		{"", schema(`{"items": {"items": {"items": {"type": "string"}}}}`), 413, "over_limit", "/items/items/items", "2 deep"},
		{"/batch", batch(""), 400, "empty", "/contexts", ""},
		{"/batch", batch(repeated(`""`, 41)), 413, "over_limit", "/contexts", "40 items"},
		{"/batch", batch(`"a", ` + longText), 413, "over_limit", "/contexts/1", "limit of 3000"},
		{"/batch", batch(repeated(longText[:4000]+`"`, 40)), 413, "over_limit", "/contexts/…", "limit of 60000"},
	} {
		if !strings.HasSuffix(c.pointer, "…") {
			c.pointer = `"` + c.pointer + `"`
		}
		s.post("/v1/fill"+c.path, c.body).expect(t, c.status, "/error/code", `"`+c.code+`"`, "/error/pointer", c.pointer, "/error/message", c.message+"…")
	}
	s.get("/v1/limits").expect(t, 200, "/batch_items", "40", "/depth", "2", "/fields", "3", "/context_tokens", "3000", "/array_rows", "256",
		"/generated_tokens", "32", "/body_bytes", "8388608", "/read_seconds", "30")
	s.get("/v1/fill").expect(t, 405, "/error/code", `"method_not_allowed"`)
	for path, advice := range map[string]string{
		"/v1/chat/completions": "does not chat", "/v1/responses": "does not chat", "/decisions": "add /v1", "/v1/v1/systemone": "take /v1 off", "/v2": "/openapi.json",
	} {
		s.get(path).expect(t, 404, "/error/code", `"not_found"`, "/detail/message", "no such route…", "/error/message", advice+"…")
	}
}
