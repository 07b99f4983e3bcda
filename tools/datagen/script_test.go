package datagen

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"deg/engine/records"
	"deg/schema"
	"deg/schema/schematest"
	"deg/tools/datagen/teacher"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type jsonObject = map[string]any

// shape is the part of a reply's schema that the scripted teacher reads.
type shape struct {
	Properties map[string]shape
	MinItems   int
}

// call is a request as the scripted teacher sees it.
type call struct {
	// Task is the name of the reply's schema, or "vote", "second fill" or "systemone".
	Task, Model, System, Body string
	Seed                      int
	Text, Question            string
	Options                   map[string]string
	Shape                     shape `json:"reply_schema"`
}

// What a script may answer, besides a value to send as the message's JSON.
type (
	// content is the message as it stands.
	content string
	// votes are first tokens' probabilities.
	votes map[string]float64
	// handler writes the whole response.
	handler func(http.ResponseWriter)
)

func whole(status int, body string, headers ...string) handler {
	return func(w http.ResponseWriter) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// scripted is a teacher that answers as its script says, and like a faultless one where that gives nil.
type scripted struct {
	*httptest.Server
	mutex sync.Mutex
	calls []call
}

func newScripted(t *testing.T, script func(call) any) *scripted {
	s := &scripted{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client was killed
		}
		c := parseCall(r.URL.Path, body)
		s.mutex.Lock()
		s.calls = append(s.calls, c)
		s.mutex.Unlock()
		var said any
		if script != nil {
			said = script(c)
		}
		if said == nil {
			said = faultless(c)
		}
		respond(w, said)
	}))
	t.Cleanup(s.Close)
	return s
}

func parseCall(path string, body []byte) (c call) {
	var request struct {
		Model    string
		Seed     int
		Messages []struct{ Content string }
		Format   struct {
			Schema struct{ Name string } `json:"json_schema"`
		} `json:"response_format"`
	}
	must(0, json.Unmarshal(body, &request))
	if path == "/v1/systemone" {
		return call{Task: "systemone", Model: request.Model, Body: string(body)}
	}
	must(0, json.NewDecoder(strings.NewReader(request.Messages[1].Content)).Decode(&c))
	c.Task, c.Model, c.Seed, c.System, c.Body = request.Format.Schema.Name, request.Model, request.Seed, request.Messages[0].Content, string(body)
	if c.Task == "" {
		c.Task = "vote"
	} else if strings.HasPrefix(c.System, secondFill) {
		c.Task = "second fill"
	}
	return c
}

func respond(w http.ResponseWriter, said any) {
	choice := jsonObject{"finish_reason": "stop", "logprobs": nil}
	switch said := said.(type) {
	case handler:
		said(w)
		return
	case content:
		choice["message"] = jsonObject{"content": said}
	case votes:
		var top []jsonObject
		for token, probability := range said {
			top = append(top, jsonObject{"token": token, "logprob": math.Log(probability)})
		}
		choice["logprobs"] = jsonObject{"content": []jsonObject{{"top_logprobs": top}}}
	default:
		choice["message"] = jsonObject{"content": string(teacher.JSON(said))}
	}
	_, _ = w.Write(teacher.JSON(jsonObject{"choices": []any{choice}, "usage": jsonObject{"prompt_tokens": 10, "completion_tokens": 2}}))
}

func (s *scripted) seen(task string) (calls []call) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, c := range s.calls {
		if task == "" || c.Task == task {
			calls = append(calls, c)
		}
	}
	return calls
}

func (s *scripted) endpoint(settings string) (e teacher.Endpoint) {
	must(0, e.UnmarshalText([]byte("url="+s.URL+",retries=0,"+settings)))
	return e
}

// on scripts one task.
func on(task string, said any) func(call) any {
	return func(c call) any {
		if c.Task == task {
			return said
		}
		return nil
	}
}

// amending changes members of the faultless answer to the tasks that end in task.
func amending(task string, changes jsonObject) func(call) any {
	return func(c call) any {
		if !strings.HasSuffix(c.Task, task) {
			return nil
		}
		said := faultless(c).(jsonObject)
		for name, value := range changes {
			said[name] = value
		}
		return said
	}
}

// config is a run with two teachers at the scripted server.
func (s *scripted) config(t *testing.T, pipeline string, attempts int, texts ...string) Config {
	c := Config{
		Pipeline: pipeline, Attempts: attempts, Seed: 1, Out: filepath.Join(t.TempDir(), "out"), Progress: io.Discard,
		Teachers: []teacher.Endpoint{s.endpoint("model=first"), s.endpoint("model=second")},
	}
	var lines []byte
	for _, text := range texts {
		lines = append(append(lines, teacher.JSON(jsonObject{"text": text, "license": "CC0-1.0", "url": "https://example.com/texts"})...), '\n')
	}
	if len(texts) > 0 {
		c.Corpus = writeFile(t, "corpus.jsonl", string(lines))
	}
	return c
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// finish runs to the end, and checks what must hold of every folder.
func finish(t *testing.T, c Config) (m Manifest, bySplit map[string][]records.Record, all []records.Record) {
	t.Helper()
	returned, err := Run(t.Context(), c)
	if returned == nil || (err != nil) != (returned.Kept == 0) {
		t.Fatalf("the run gave %+v, %v", returned, err)
	}
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(c.Out, "manifest.json"))), &m))
	accounted := m.Kept
	for reason, count := range m.Dropped {
		if accounted += count; count == m.Attempts && !strings.Contains(err.Error(), string(reason)+": ") {
			t.Errorf("%q does not say that all was dropped for %s", err, reason)
		}
	}
	bySplit = map[string][]records.Record{}
	for _, split := range splits {
		bySplit[split] = must(records.Read(filepath.Join(c.Out, split+".jsonl")))
		all = append(all, bySplit[split]...)
	}
	if accounted != m.Attempts || c.Attempts > 0 && m.Attempts != c.Attempts || len(all) != m.Kept {
		t.Errorf("%d records and %d attempts do not fit %+v", len(all), c.Attempts, m)
	}
	for _, record := range all {
		if must(schema.Compile(record.Schema)); record.LabelledBy != "model" {
			t.Errorf("%s is labelled by %q", record.ID, record.LabelledBy)
		}
		value := decoded(record.Expect)
		for name, gold := range value {
			if wrapper, ok := gold.(jsonObject); ok && wrapper["references"] != nil {
				value[name] = wrapper["references"].([]any)[0]
			}
		}
		if err := must(schematest.Validator(record.Schema))(teacher.JSON(value)); err != nil && c.OwnSchema == nil {
			t.Errorf("%s: %v", record.ID, err)
		}
	}
	return m, bySplit, all
}

func decoded(raw []byte) (o jsonObject) {
	must(0, json.Unmarshal(raw, &o))
	return o
}
