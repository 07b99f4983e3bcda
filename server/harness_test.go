package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"deg/engine"
	"deg/engine/model/synthetic"
)

var (
	modelFolder string
	// eager is a prompt format that finds whatever has a valid span, which random weights would not.
	eager = "testdata/eager.json"
	// tiny is a real engine on random weights, which most tests share.
	tiny *engine.Engine
)

func TestMain(m *testing.M) {
	modelFolder = must(os.MkdirTemp("", "deg-server"))
	defer os.RemoveAll(modelFolder)
	if err := synthetic.Write(modelFolder, synthetic.TinyLlama); err != nil {
		panic(err)
	}
	tiny = must(engine.Open(context.Background(), engine.Config{
		Model: modelFolder, Format: eager, Threads: 1, CacheBytes: 16 << 20, Limits: engine.Limits{ContextTokens: 3000, Work: 60000, GeneratedTokens: 32},
	}))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// steered is the real engine, but for texts that tell it to wait or to fail.
type steered struct {
	*engine.Engine
	// waiting gets a value when a text that starts with "wait" has reached the engine, which runs it on release.
	waiting, release chan struct{}
	failure          func() error
}

func newSteered() *steered {
	return &steered{tiny, make(chan struct{}, 4096), make(chan struct{}), tiny.Err}
}

func (e *steered) Err() error { return e.failure() }

func (e *steered) Prepare(r engine.Request) (*engine.Job, error) {
	if strings.HasPrefix(r.Text.String(), "panic early") {
		panic(r.Text.String())
	}
	return e.Engine.Prepare(r)
}

func (e *steered) Run(ctx context.Context, job *engine.Job) (*engine.Reply, error) {
	switch text := job.Text.String(); {
	case strings.HasPrefix(text, "panic"):
		panic(text)
	case strings.HasPrefix(text, "wait"):
		e.waiting <- struct{}{}
		select {
		case <-e.release:
		case <-ctx.Done():
		}
	}
	return e.Engine.Run(ctx, job)
}

type lockedBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// running is a server on a free loopback port.
type running struct {
	*Server
	t      testing.TB
	logged *lockedBuffer
	// stop is SIGTERM, and stopped waits for Serve to return.
	stop    func()
	stopped func() error
}

func configure(flags ...string) (config Config) {
	must(must(kong.New(&config)).Parse(append([]string{"--port=0"}, flags...)))
	return config
}

func launch(t testing.TB, load Loader, flags ...string) *running {
	r := &running{t: t, logged: &lockedBuffer{}}
	r.Server = must(Listen(configure(flags...), slog.New(slog.NewJSONHandler(r.logged, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- r.Serve(ctx, []string{"tiny"}, load) }()
	r.stop, r.stopped = stop, sync.OnceValue(func() error { return <-ended })
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if stop(); r.stopped() != nil {
			t.Error(r.stopped())
		}
	})
	return r
}

func serve(t testing.TB, e Engine, flags ...string) *running {
	r := launch(t, func(context.Context, func(engine.PassStats)) (Engine, error) { return e, nil }, flags...)
	eventually(t, "the server is ready", func() bool { return r.model.Load() != nil })
	return r
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type response struct {
	status int
	header http.Header
	text   string
}

// at gives the JSON at a pointer, with its keys sorted, or "" if there is none.
func (r response) at(pointer string) string {
	value := jsontext.Value(r.text)
	for step := range jsontext.Pointer(pointer).Tokens() {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if index, err := strconv.Atoi(step); json.Unmarshal(value, &items) == nil && err == nil && index < len(items) {
			value = jsontext.Value(items[index])
		} else if json.Unmarshal(value, &members) == nil && members[step] != nil {
			value = jsontext.Value(members[step])
		} else {
			return ""
		}
	}
	_ = value.Canonicalize() // what is not JSON stays as it is
	return string(value)
}

func (r response) number(pointer string) float64 { return must(strconv.ParseFloat(r.at(pointer), 64)) }

func (r *running) get(path string, headers ...string) response {
	r.t.Helper()
	return r.send(http.MethodGet, path, nil, headers...)
}

// post also holds a body that the server took against the OpenAPI document.
func (r *running) post(path, body string, headers ...string) response {
	r.t.Helper()
	got := r.send(http.MethodPost, path, strings.NewReader(body), headers...)
	if got.status == http.StatusOK {
		r.conforms(operation(http.MethodPost, path)+"/requestBody", body)
	}
	return got
}

func (r *running) answer(path, body string) response {
	r.t.Helper()
	got := r.post(path, body)
	if got.status != http.StatusOK {
		r.t.Fatalf("%s gave %d %s", path, got.status, got.text)
	}
	return got
}

// send holds every reply against the OpenAPI document.
func (r *running) send(method, path string, body io.Reader, headers ...string) response {
	r.t.Helper()
	request := must(http.NewRequest(method, r.URL()+path, body))
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Errorf("%s %s: %v", method, path, err)
		return response{}
	}
	defer reply.Body.Close()
	got := response{reply.StatusCode, reply.Header, string(must(io.ReadAll(reply.Body)))}
	if id := got.header.Get("X-Request-Id"); !strings.HasPrefix(id, "req_") || id != got.header.Get("X-Typesafe-Request-Id") {
		r.t.Errorf("%s %s has the headers %v", method, path, got.header)
	}
	if at := operation(method, r.route([]byte(path)).label); documented(at) != "" && (path != "/metrics" || got.status != http.StatusOK) {
		listed := fmt.Sprintf("%s/responses/%d", at, got.status)
		if documented(listed) == "" {
			listed = strings.Trim(documented(at+"/responses/default/$ref"), `"#`)
		}
		if r.conforms(listed, got.text); got.header.Get("Content-Type") != jsonType {
			r.t.Errorf("%s %s has the headers %v", method, path, got.header)
		}
	}
	return got
}

var openAPI = struct {
	sync.Mutex
	*jsonschema.Compiler
	parts map[string]string
}{parts: map[string]string{}}

func documented(pointer string) string {
	openAPI.Lock()
	defer openAPI.Unlock()
	if _, known := openAPI.parts[pointer]; !known {
		openAPI.parts[pointer] = response{text: string(must(files.ReadFile("openapi.json")))}.at(pointer)
	}
	return openAPI.parts[pointer]
}

func operation(method, path string) string {
	return string(jsontext.Pointer("/paths").AppendToken(path).AppendToken(strings.ToLower(method)))
}

func (r *running) conforms(pointer, text string) {
	r.t.Helper()
	openAPI.Lock()
	defer openAPI.Unlock()
	if openAPI.Compiler == nil {
		openAPI.Compiler = jsonschema.NewCompiler()
		_ = openAPI.AddResource("openapi.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(files.ReadFile("openapi.json"))))))
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = must(openAPI.Compile("openapi.json#" + pointer + "/content/application~1json/schema")).Validate(value)
	}
	if err != nil {
		r.t.Errorf("%.600s does not follow %s: %v", text, pointer, err)
	}
}

// expect checks a status, and pairs of a pointer and the JSON there. JSON that ends in … need only be contained.
func (r response) expect(t testing.TB, status int, pairs ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("got %d, want %d: %.600s", r.status, status, r.text)
		return
	}
	for i := 0; i < len(pairs); i += 2 {
		got := r.at(pairs[i])
		if part, partial := strings.CutSuffix(pairs[i+1], "…"); partial && !strings.Contains(got, part) || !partial && got != part {
			t.Errorf("%s is %s, want %s in %.600s", pairs[i], got, pairs[i+1], r.text)
		}
	}
}

func (r *running) metric(series string) float64 {
	for line := range strings.Lines(r.get("/metrics").text) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	r.t.Fatalf("there is no metric %s", series)
	return 0
}

// repeated joins count copies of a format, each given its index.
func repeated(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}

// shortBodies has a small request for each route that runs the model, with TEXT for its text.
var shortBodies = map[string]string{
	"/v1/fill":             `{"context": "TEXT", "schema": {"type": "boolean"}}`,
	"/v1/fill/batch":       `{"contexts": ["a", "TEXT"], "schema": {"type": "boolean"}}`,
	"/v1/decisions":        `{"input": "TEXT", "questions": [{"type": "predicate", "instructions": "Late?"}]}`,
	"/v1/systemone":        `{"state": "TEXT", "questions": {"q": {"type": "noul", "instructions": "Late?"}}}`,
	"/v1/systemone/batch":  `{"states": ["a", "TEXT"], "questions": {"q": {"type": "noul", "instructions": "Late?"}}}`,
	"/api/v1/systemone":    `{"state": "TEXT", "questions": {"q": {"type": "noul", "instructions": "Late?"}}}`,
	"/api/alpha/decisions": `{"state": "TEXT", "questions": {"q": {"type": "noul", "instructions": "Late?"}}}`,
}

func short(path, text string) string { return strings.Replace(shortBodies[path], "TEXT", text, 1) }
