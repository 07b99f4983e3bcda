package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func mock(t *testing.T, path string, handler http.HandlerFunc) *Remote {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	remote, err := Dial(server.URL+path, "secret\n", time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return remote
}

// replying keeps the last request's body.
func replying(t *testing.T, reply string) (*Remote, *string) {
	var request string
	return mock(t, "", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request = string(body)
		fmt.Fprint(w, reply)
	}), &request
}

func TestRoutesAndKeys(t *testing.T) {
	for given, want := range map[string]string{
		"": "/v1/systemone", "/v1/": "/v1/systemone", "/api": "/api/v1/systemone", "/x/systemone": "/x/systemone",
		"/api/alpha/decisions": "/api/alpha/decisions", "/accounts/1/ai/run/@cf/cloudflare/clef": "/accounts/1/ai/run/@cf/cloudflare/clef",
	} {
		remote := mock(t, given, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.URL.Path, " ", r.Header.Get("Authorization"))
		})
		if got, _, err := remote.Post(t.Context(), systemOneRoute, nil); string(got) != want+" Bearer secret" {
			t.Errorf("%s: got %s, %v", given, got, err)
		}
	}
}

func TestWhichFailuresEndARun(t *testing.T) {
	for _, c := range []struct {
		statuses        []int
		failed, refused bool
	}{
		{[]int{429, 503, 200}, false, false}, {[]int{429, 429, 429, 429, 429, 429}, true, true}, {[]int{422}, true, true}, {[]int{500}, true, true},
		{[]int{401}, true, false}, {[]int{404}, true, false}, {[]int{307}, true, false},
	} {
		calls := 0
		remote := mock(t, "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0.001")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.statuses[min(calls, len(c.statuses)-1)])
			fmt.Fprint(w, "the key secret\x1b[2J")
			calls++
		})
		_, _, err := remote.Post(t.Context(), fillRoute, nil)
		if calls != len(c.statuses) || (err != nil) != c.failed || errors.Is(err, ErrRefused) != c.refused ||
			err != nil && (strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "\x1b")) {
			t.Errorf("%v: got %v after %d calls", c.statuses, err, calls)
		}
	}
}

func TestSystemOneFillsDecidedFields(t *testing.T) {
	remote, request := replying(t, `{"success": true, "result": {"model": "clef", "answers": {
		"q0": {"type": "choice", "probabilities": {"1": 0.3, "2": 0.7}}, "q1": {"type": "noul", "noul": 0.1},
		"q2": {"type": "score", "probabilities": {"0": 0.1, "1": 0.1, "2": 0.8}},
		"q3": {"type": "choice", "probabilities": {"a": 0.4, "null": 0.6}}}}}`)
	system := SystemOne(remote, "clef")
	reply, err := system(t.Context(), "text", []byte(`{"required": ["n", "in"], "properties": {"n": {"enum": [2, 1], "description": "How many?"},
		"in": {"required": ["ok", "mood"], "properties": {"ok": {"type": "boolean"}, "mood": {"type": "integer", "minimum": -1, "maximum": 1}}},
		"spare": {"enum": ["a"]}}}`))
	if err != nil || string(reply.Value) != `{"n":2,"in":{"ok":false,"mood":1}}` || reply.Entries[1].Pointer != "/in/ok" || reply.Entries[1].Confidence != 0.9 {
		t.Errorf("got %s, %+v, %v", reply.Value, reply.Entries, err)
	}
	for _, want := range []string{`"q0":{"type":"choice","instructions":"How many?","criteria":{"2":null,"1":null}}`, `"criteria":["-1","0","1"]`, `"model":"clef"`} {
		if !strings.Contains(*request, want) {
			t.Errorf("%s lacks %s", *request, want)
		}
	}
	if _, err := system(t.Context(), "text", []byte(`{"properties": {"name": {"type": "string"}}}`)); !errors.Is(err, ErrUnsupported) {
		t.Errorf("a string gives %v", err)
	}
}

func TestNuExtractGetsATemplateAndGivesTypes(t *testing.T) {
	output, _ := json.Marshal(`{"Paid?": "true", "day": "2024-03-05T00:00:00", "rows": [{"name": "tea", "price": "1.50"}], "tags": null, "note": null}`)
	remote, request := replying(t, `{"choices": [{"message": {"content": `+string(output)+`}}]}`)
	reply, err := NuExtract(remote, "", 99)(t.Context(), "text", []byte(`{"required": ["paid", "day", "rows", "tags"], "properties": {
		"paid": {"type": "boolean", "description": "Paid?"}, "day": {"type": "string", "format": "date"},
		"rows": {"type": "array", "items": {"properties": {"name": {"type": "string"}, "price": {"type": "number"}}}},
		"tags": {"type": "array", "items": {"enum": ["a", "b"]}}, "note": {"type": "string", "x-generate": true}}}`))
	if err != nil || string(reply.Value) != `{"paid":true,"day":"2024-03-05","rows":[{"name":"tea","price":1.50}],"tags":[]}` {
		t.Errorf("got %s, %v", reply.Value, err)
	}
	var sent struct {
		Arguments struct{ Template string } `json:"chat_template_kwargs"`
	}
	const want = `{"Paid?":["false","true"],"day":"date-time","rows":[{"name":"verbatim-string","price":"number"}],"tags":[["a","b"]],"note":"string"}`
	if err := json.Unmarshal([]byte(*request), &sent); err != nil || strings.Join(strings.Fields(sent.Arguments.Template), "") != want {
		t.Errorf("the template is %s, %v", sent.Arguments.Template, err)
	}
}
