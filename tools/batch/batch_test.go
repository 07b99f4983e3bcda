package batch

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"deg/engine/records"
	"deg/schema"
)

// Some of the fields have the names of the output's own columns.
const source = `{"required":["text","id","to","tags"],"properties":{"text":{"type":"string"},"id":{"type":"number"},"error":{"type":"boolean"},
	"to":{"type":["object","null"],"required":["=city"],"properties":{"=city":{"type":"string"}}},"tags":{"type":"array","items":{"type":"string"}}}}`

// echo copies the text into the value, after a wait that puts the rows out of order.
type echo struct {
	model  string
	before func(text string) error
}

func (e echo) Model() string    { return e.model }
func (e echo) Concurrency() int { return 4 }

func echoed(text records.Cell) string {
	quoted, _ := text.MarshalJSON()
	return fmt.Sprintf(`{"text":%s,"id":-1.234,"error":false,"to":{"=city":%[1]s},"tags":[%[1]s]}`, quoted)
}

func (e echo) Fill(_ context.Context, text records.Cell) (Result, error) {
	time.Sleep(rand.N(50 * time.Microsecond))
	if e.before != nil {
		if err := e.before(text.Text); err != nil {
			return Result{}, err
		}
	}
	return Result{Value: []byte(echoed(text)), Meta: []byte(`{"/id":{"answer_confidence":0.25,"likely_absent":true},"/text":{"answer_confidence":0.5}}`)}, nil
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func compile(t *testing.T, source string) *schema.Plan {
	plan, err := schema.Compile([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func newJob(t *testing.T, input, out string) Job {
	folder := t.TempDir()
	j := Job{Input: filepath.Join(folder, "in.txt"), Out: filepath.Join(folder, out), Plan: compile(t, source)}
	write(t, j.Input, input)
	return j
}

func run(t *testing.T, j Job, filler Filler) (string, error) {
	_, err := j.Run(t.Context(), func() (Filler, error) { return filler, nil })
	out, _ := os.ReadFile(j.Out)
	return string(out), err
}

func mustRun(t *testing.T, j Job) string {
	t.Helper()
	out, err := run(t, j, echo{})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func numbered(rows int) string {
	input := "text\n"
	for i := range rows {
		input += fmt.Sprintf("t%d\n", i+1)
	}
	return input
}

func TestOutputFormats(t *testing.T) {
	for out, want := range map[string]string{
		"out.jsonl": `{"row":1,"id":"@a","text":"<é>","value":{"text":"<é>","id":-1.234,"error":false,"to":{"=city":"<é>"},"tags":["<é>"]},` +
			`"confidence":0.25,"notes":["/id: likely_absent"],"model":"","deg_batch":1}` + "\n" +
			`{"row":2,"id":2,"text":"","error":{"code":"bad_row","message":"the text is empty","pointer":""},"model":"","deg_batch":1}` + "\n",
		"out.csv": "\ufeffrow,deg_id,deg_text,text,id,error,to.=city,tags,confidence,notes,deg_error,deg_batch\n" +
			`1,'@a,<é>,<é>,-1.234,false,<é>,"[""<é>""]",0.2500,/id: likely_absent,,1` + "\n2,2,,,,,,,,,the text is empty,1\n",
	} {
		if got := mustRun(t, newJob(t, "id,text,more\n@a,<é>,\n,,x\n", out)); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestOutputIsSafeAndIsTrainingData(t *testing.T) {
	texts := []string{"=1+1", "'=1", "'tis", "-2 a", "@x", "\u200b+1", "a,\"b\"\nc", "＝1"}
	input := `{"words":""}` + "\n"
	for _, text := range texts {
		quoted, _ := records.Cell{Text: text}.MarshalJSON()
		input += fmt.Sprintf(`{"id":%s,"words":%[1]s}`+"\n", quoted)
	}
	for _, out := range []string{"out.jsonl", "out.csv"} {
		j := newJob(t, input, out)
		j.Table.Column = "words"
		written := mustRun(t, j)
		for _, column := range []string{"", "words", "text"} {
			got, err := records.Load(j.Out, records.Table{Schema: []byte(source), Column: column})
			if err != nil || len(got) != len(texts) {
				t.Fatalf("%s: got %d records, %v", out, len(got), err)
			}
			for i, text := range texts {
				if got[i].ID != text || got[i].Context != text || string(got[i].Expect) != echoed(records.Cell{Text: text}) {
					t.Errorf("%s: %q came back as %q, %q and %s", out, text, got[i].ID, got[i].Context, got[i].Expect)
				}
			}
		}
		if out == "out.csv" {
			rows, err := csv.NewReader(strings.NewReader(written)).ReadAll()
			runs := func(cell string) bool { return cell != "-1.234" && strings.IndexAny(cell, "=+-@＝\u200b") == 0 }
			if err != nil || slices.ContainsFunc(slices.Concat(rows...), runs) {
				t.Errorf("a cell may run as a formula: %v\n%s", err, written)
			}
		}
	}
}

func TestShardsShareOutTheRowsInOrder(t *testing.T) {
	whole := strings.SplitAfter(mustRun(t, newJob(t, numbered(100), "out.jsonl")), "\n")
	for name, first := range map[string]int{"1/3": 1, "2/3": 2, "3/3": 3, "0/3": 3} {
		j, want := newJob(t, numbered(100), "out.jsonl"), ""
		for row := first; row <= 100; row += 3 {
			if want += whole[row-1]; !strings.HasPrefix(whole[row-1], fmt.Sprintf(`{"row":%d,"id":%[1]d,"text":"t%[1]d"`, row)) {
				t.Fatalf("row %d is %s", row, whole[row-1])
			}
		}
		if err := j.Shard.UnmarshalText([]byte(name)); err != nil || mustRun(t, j) != want {
			t.Errorf("shard %s has other rows: %v", name, err)
		}
	}
	for _, name := range []string{"4/3", "0/0", "-1/2", "2", "a/b"} {
		if new(Shard).UnmarshalText([]byte(name)) == nil {
			t.Errorf("%s was taken for a shard", name)
		}
	}
}

func TestResumesFromAnyByte(t *testing.T) {
	for _, out := range []string{"out.jsonl", "out.csv"} {
		j := newJob(t, "text\nx\n\"a\n4,\"\"b\"\nx\nc\n", out)
		j.Shard = Shard{2, 2}
		whole := mustRun(t, j)
		for size := range len(whole) + 1 {
			if write(t, j.Out, whole[:size]); mustRun(t, j) != whole {
				t.Fatalf("%s differs when resumed from byte %d", out, size)
			}
		}
	}
}

func TestAnOutageIsNoRowsFault(t *testing.T) {
	j := newJob(t, numbered(90), "out.jsonl")
	_, err := run(t, j, echo{before: func(text string) error { return map[string]error{"t31": errors.New("down")}[text] }})
	if err == nil || !strings.Contains(err.Error(), "in.txt:32: down; 30 rows are in") {
		t.Errorf("got %v", err)
	}
	var fills atomic.Int32
	got, err := run(t, j, echo{before: func(string) error { fills.Add(1); return nil }})
	if err != nil || fills.Load() != 60 || got != mustRun(t, newJob(t, numbered(90), "out.jsonl")) {
		t.Errorf("resuming took %d fills: %v", fills.Load(), err)
	}
}

func TestReadsOnlySoFarPastASlowRow(t *testing.T) {
	var fills, meanwhile atomic.Int32
	_, err := run(t, newJob(t, numbered(1000), "out.jsonl"), echo{before: func(text string) error {
		if fills.Add(1); text == "t1" {
			time.Sleep(200 * time.Millisecond)
			meanwhile.Store(fills.Load())
		}
		return nil
	}})
	if err != nil || meanwhile.Load() > 4*waitingPerRunning+2 {
		t.Errorf("%d rows were held: %v", meanwhile.Load(), err)
	}
}

func TestRefusalsLeaveTheOutputAlone(t *testing.T) {
	for want, change := range map[string]func(*Job, *echo){
		"input has changed":  func(j *Job, _ *echo) { write(t, j.Input, "text\nt1\nother\n") },
		"schema has changed": func(j *Job, _ *echo) { j.Plan = compile(t, `{"type":"boolean"}`) },
		"model has changed":  func(_ *Job, e *echo) { e.model = "other" },
		"another shard":      func(j *Job, _ *echo) { j.Shard = Shard{1, 2} },
		"request options":    func(j *Job, _ *echo) { j.Options.Seed = 1 },
		"format version 2":   func(j *Job, _ *echo) { write(t, identityPath(j.Out), `{"deg_batch":2}`) },
		"it exists":          func(j *Job, _ *echo) { os.Remove(identityPath(j.Out)) },
		"has been edited":    func(j *Job, _ *echo) { write(t, j.Out, `{"row":2,"id":2}`+"\n") },
		"is the input":       func(j *Job, _ *echo) { j.Input, j.Overwrite = j.Out, true },
		"lies within":        func(j *Job, _ *echo) { j.Input = filepath.Dir(j.Out) },
		"no row can be used": func(j *Job, _ *echo) { write(t, j.Input, `{"words":"a"}`); j.Overwrite = true },
		"is a PDF":           func(j *Job, _ *echo) { write(t, j.Input, "%PDF-1.7"); j.Overwrite = true },
	} {
		j, filler := newJob(t, numbered(2), "out.jsonl"), echo{}
		mustRun(t, j)
		change(&j, &filler)
		before, _ := os.ReadFile(j.Out)
		if after, err := run(t, j, filler); err == nil || !strings.Contains(err.Error(), want) || after != string(before) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOneRunAtATimeAndOverwrite(t *testing.T) {
	j := newJob(t, numbered(1), "out.jsonl")
	_, err := run(t, j, echo{before: func(string) error { _, err := run(t, j, echo{}); return err }})
	if err == nil || !strings.Contains(err.Error(), "another deg batch") {
		t.Errorf("got %v", err)
	}
	write(t, j.Out, "something else\n")
	if j.Overwrite = true; !strings.HasPrefix(mustRun(t, j), `{"row":1,`) {
		t.Error("the file was not started again")
	}
}

func TestServerFaults(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{429, "", `"value":{"ok":true}`},
		{503, "", `"value":{"ok":true}`},
		{422, `{"error":{"code":"unfillable"},"partial":{"value":{"a":1}}}`, `"partial":{"a":1}`},
		{500, `{"error":{"message":"broken"}}`, `answered 500: "broken"`},
		{200, `{"model":"other"}`, "model has changed"},
		{200, "<html>", "not as deg serve does"},
	} {
		t.Run(fmt.Sprint(c.status), func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				body := `{"model":"m","value":{"ok":true}}`
				if calls.Add(1) == 2 {
					w.WriteHeader(c.status)
					body = c.body
				}
				fmt.Fprint(w, body)
			}))
			defer server.Close()
			j := newJob(t, numbered(1), "out.jsonl")
			filler, err := j.Remote(t.Context(), Server{URL: server.URL, Patience: time.Minute}, []byte(source))
			if err != nil {
				t.Fatal(err)
			}
			if out, err := run(t, j, filler); !strings.Contains(fmt.Sprint(out, err), c.want) || err != nil && out != "" {
				t.Errorf("got %q, %v, want %q", out, err, c.want)
			}
		})
	}
}
