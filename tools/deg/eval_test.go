package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"deg/bench/evaluate"
	"deg/bench/jevbench"
	"deg/bench/versus"
	"deg/engine/model/synthetic"
)

const (
	urgentSchema = `{"type":"object","required":["urgent"],"properties":{"urgent":{"type":"boolean"}}}`
	urgentTable  = "text,urgent\n<script>now</script>,false\nsoon,true\nlong,true\nlater,true\n"
)

// mockServer answers every API alike, with the key "k", and refuses the text "long".
func mockServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer k" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if strings.Contains(string(body), `"long"`) {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		fmt.Fprint(w, `{"model":"mock","value":{"urgent":true},"meta":{"/urgent":{"answer_confidence":0.9}},
			"answers":{"q":{"type":"noul","noul":0.9},"q0":{"type":"noul","noul":0.2}},"choices":[{"message":{"content":"{\"urgent\":true}"}}]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (i invocation) keyed(variables ...string) invocation {
	for _, variable := range variables {
		i.environment = append(i.environment, variable+"=k")
	}
	return i
}

func reportOf[T any](t *testing.T, i invocation) (report T) {
	t.Helper()
	if err := json.Unmarshal([]byte(i.with("--json").output(t)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestEvalOfAServer(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	eval := deg("eval", "--url", mockServer(t), "--schema", urgentSchema, savedFile(t, urgentTable)).keyed("DEG_API_KEY")
	r := reportOf[evaluate.Report](t, eval.with("--html", page, "--concurrency", "3"))
	if got := fmt.Sprintf("%d %s %v %d %.4f %d %s", r.Version, r.Model, r.Score.Value, r.Pooled.Invalid, r.Pooled.Calibration.Error.Value,
		r.Pooled.Latency.P50.Count, r.Mistakes[0].Got); got != "1 mock 50 1 0.2333 3 true" {
		t.Errorf("got %s", got)
	}
	html, _ := os.ReadFile(page)
	if text := string(html); strings.Contains(text, "<script") || !strings.Contains(text, "&lt;script&gt;now") || !strings.Contains(text, `<circle cx="90`) {
		t.Errorf("the page is\n%s", text)
	}
	if text := eval.with("--limit", "2").output(t); !strings.Contains(text, "mock on 2 records") || !strings.Contains(text, "Score: 50.0 (9.5-90.5).") {
		t.Errorf("the text is\n%s", text)
	}
}

func TestModelInProcessAnswersAsFillDoes(t *testing.T) {
	model := modelFolder(t, synthetic.TinyLlama)
	var filled struct{ Value json.RawMessage }
	if err := json.Unmarshal([]byte(deg("fill", "-d", "--model", model, "--schema", urgentSchema, "soon").output(t)), &filled); err != nil {
		t.Fatal(err)
	}
	line, _ := json.Marshal(map[string]any{"context": "soon", "schema": json.RawMessage(urgentSchema), "expect": filled.Value})
	unfillable := `{"context":"none","schema":{"required":["n"],"properties":{"n":{"type":"number"}}},"expect":{"n":1}}`
	r := reportOf[evaluate.Report](t, deg("eval", "--model", model, savedFile(t, string(line)+"\n"+unfillable)))
	if r.Pooled.DecisionAccuracy.Value != 100 || r.Pooled.Calibration.Error.Count != 1 || r.Pooled.F1.Value != 0 || !strings.Contains(r.Failures[0].Reason, "/n") {
		t.Errorf("got %+v", r)
	}

	folder := t.TempDir()
	item := `{"state":{"a":"b"},"question":{"type":"choice","criteria":{"x":null,"y":"why"}},"labels":["y","x"],"expected":"%s"}` + "\n"
	if err := os.WriteFile(filepath.Join(folder, "easy.jsonl"), fmt.Appendf(nil, item+item, "x", "y"), 0o600); err != nil {
		t.Fatal(err)
	}
	if tier := reportOf[jevbench.Report](t, deg("bench", "jevbench", "--model", model, "--data", folder)).Tiers[0]; tier.Invalid != 0 || tier.Accuracy.Value != 50 {
		t.Errorf("got %+v", tier)
	}
}

func TestVersusAsksEveryPeer(t *testing.T) {
	url := mockServer(t)
	r := reportOf[versus.Report](t, deg("bench", "versus", "--url", url, "--chat-url", url, "--nuextract-url", url, "--systemone-url", url,
		"--schema", urgentSchema, savedFile(t, urgentTable)).keyed("DEG_API_KEY", "DEG_CHAT_KEY", "DEG_NUEXTRACT_KEY", "DEG_SYSTEMONE_KEY"))
	var got []any
	for _, system := range r.Systems {
		got = append(got, system.Name, system.Score.Value)
	}
	if fmt.Sprint(got) != "[deg 50 chat 50 nuextract 50 systemone 25]" {
		t.Errorf("got %v", got)
	}
}

func TestEvalExitCodes(t *testing.T) {
	const header = "\ufeff" + `{"decision":"urgent","question":{"kind":"yesno","question":"Urgent?"}}` + "\r\n"
	url, table := mockServer(t), savedFile(t, urgentTable)
	recorded := savedFile(t, header+`{"state":"now","expect":true,"jev":{"type":"noul","noul":0.3},"ms":9}`+"\r\n"+
		`{"state":"long","expect":true,"jev":{"type":"noul","noul":0.95},"ms":9}`)
	replay := deg("eval", recorded)
	for _, c := range []struct {
		invocation
		code int
		want string
	}{
		{replay, 1, "wrong: line 2 expects true, got false at 0.7"},
		{replay.with("--max-clear-wrong", "0.5"), 0, "agree 1 (50.0%), abstained 0 (0.0%), clear-but-wrong 1 (50.0%)"},
		{replay.with("--floor", "0.8"), 0, "abstained 1 (50.0%)"},
		{replay.with("--floor", "NaN"), 2, "from 0 to 1"},
		{replay.with("--record"), 2, "needs --live"},
		{replay.with(table), 2, "one kind at a time"},
		{replay.with("--live", url), 2, "needs another key"},
		{replay.with("--live", url).keyed("DEG_API_KEY"), 0, "1 calls failed; line 3: refused with 413"},
		{replay, 1, "(recorded)"},
		{replay.with("--live", url, "--record").keyed("DEG_API_KEY"), 0, "agree 2 (100.0%)"},
		{replay, 0, "(recorded, partly refreshed)"},
		{deg("eval", savedFile(t, header+`{"state":"x","expect":true}`)), 2, "no case has a usable recorded answer"},
		{deg("eval", table), 1, "needs a --schema"},
		{deg("eval", table, "--floor", "0.5"), 1, "are for decision files"},
		{deg("eval", table, "--schema", urgentSchema, "--html", table), 1, "would replace"},
		{deg("eval", table, "--schema", urgentSchema, "--url", "nowhere"), 1, "must start with http"},
		{deg("eval", savedFile(t, "text,urgent\nlong,true"), "--schema", urgentSchema, "--url", url).keyed("DEG_API_KEY"), 1, "no record was answered"},
		{deg("bench", "suite", "--data", t.TempDir()), 1, "the suite needs banking77"},
	} {
		stdout, stderr, err := c.run(t)
		code := 0
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code = exit.ExitCode()
		}
		if code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("deg %q: exit %d with %s%s, want %d with %q", c.arguments, code, stdout, stderr, c.code, c.want)
		}
	}
}
