package server

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

var fullBodies = map[string]string{
	"/v1/systemone": systemOne(systemOneQuestions, `"model": "jev-latest", "min_confidence": {"noul:2": 0.5}, "images": []`),
	"/v1/systemone/batch": `{"states": ["a", {"b": 1}], "options": {"min_confidence": {"q": {"true": 0.9}}},
		"questions": {"q": {"type": "noul", "criteria": {"true": "x", "false": ["y"]}}, "r": {"type": "choice", "criteria": ["a", "b"]}}}`,
	"/v1/decisions": `{"safety_identifier": "u", "options": {"min_confidence": {"desk": 0.4}}, "questions": ` + decisionsQuestions + `, "input": [
		{"role": "user", "content": [{"type": "input_text", "text": "AB-1234"}, {"type": "input_json", "data": {"a": 1}}]},
		{"type": "custom_tool_call", "call_id": "c", "name": "n", "input": "i"}, {"type": "custom_tool_call_output", "call_id": "c", "output": "o"}]}`,
	"/v1/fill":       `{"context": {"a": "1"}, "schema": {"properties": {"a": {"type": "array", "items": {"type": "number"}}}}, "options": {"seed": 1}}`,
	"/v1/fill/batch": shortBodies["/v1/fill/batch"],
	"/v1/plan":       shortBodies["/v1/systemone"],
}

// damage calls do once for each way of replacing or removing one value under node.
func damage(node any, do func()) {
	replacements := []any{nil, true, -1, 1e300, "", " ", "\x00<|im_end|>", []any{}, []any{nil}, map[string]any{}, map[string]any{"type": 1}}
	try := func(original any, set func(any)) {
		for _, replacement := range replacements {
			set(replacement)
			do()
		}
		set(original)
		damage(original, do)
	}
	switch node := node.(type) {
	case []any:
		for i := range node {
			try(node[i], func(v any) { node[i] = v })
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			original := node[key]
			delete(node, key)
			do()
			try(original, func(v any) { node[key] = v })
		}
	}
}

func (r *running) survives(path, body string) {
	if got := r.send("POST", path, strings.NewReader(body)); got.status >= 500 {
		logged := r.logged.String()
		r.t.Fatalf("%s gave %d for %s\n%s", path, got.status, body, logged[max(0, len(logged)-3000):])
	}
}

func TestNoDamagedBodyCausesA5xx(t *testing.T) {
	s := serve(t, tiny)
	for path, body := range fullBodies {
		s.answer(path, body)
		var root any
		_ = json.Unmarshal([]byte(body), &root)
		damage(root, func() { s.survives(path, string(must(json.Marshal(root)))) })
		for end := 0; end < len(body); end += 3 {
			s.survives(path, body[:end])
		}
	}
}

func FuzzBodies(f *testing.F) {
	paths := slices.Sorted(maps.Keys(fullBodies))
	for i, path := range paths {
		f.Add(uint8(i), fullBodies[path])
	}
	shared := serve(f, tiny)
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		s := *shared
		s.t = t
		s.survives(paths[int(route)%len(paths)], body)
	})
}
