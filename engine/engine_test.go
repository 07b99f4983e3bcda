package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deg/engine/model/synthetic"
	"deg/schema"
)

// checkpoints is the folder that holds the tiny models, by name.
var checkpoints string

func TestMain(m *testing.M) {
	checkpoints = must(os.MkdirTemp("", "deg"))
	defer os.RemoveAll(checkpoints)
	for _, tiny := range synthetic.Tiny {
		must(0, synthetic.Write(filepath.Join(checkpoints, tiny.Name), tiny))
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open loads a tiny model on one thread, unless c says otherwise.
func open(t testing.TB, m synthetic.Model, c Config) *Engine {
	t.Helper()
	c.Model, c.Threads = cmp.Or(c.Model, filepath.Join(checkpoints, m.Name)), cmp.Or(c.Threads, 1)
	e, err := Open(context.Background(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func eachModel(t *testing.T, test func(*testing.T, synthetic.Model)) {
	for _, m := range synthetic.Tiny {
		t.Run(m.Name, func(t *testing.T) { test(t, m) })
	}
}

// formatWith writes a format that changes some members of a built-in one.
func formatWith(t testing.TB, base, members string) string {
	path := filepath.Join(t.TempDir(), "format.json")
	return must(path, os.WriteFile(path, []byte(`{"extends": "`+base+`", `+members+`}`), 0o666))
}

// object is a schema that requires all its properties, which are given as names and schemas in turn.
func object(pairs ...string) string {
	var properties, names []string
	for i := 0; i < len(pairs); i += 2 {
		properties, names = append(properties, `"`+pairs[i]+`": `+pairs[i+1]), append(names, `"`+pairs[i]+`"`)
	}
	return `{"type": "object", "properties": {` + strings.Join(properties, ", ") + `}, "required": [` + strings.Join(names, ", ") + `]}`
}

func request(source, text string) Request {
	return Request{Plan: must(schema.Compile([]byte(source))), Text: schema.NewText(text)}
}

func fill(t testing.TB, e *Engine, r Request) *Reply {
	t.Helper()
	reply, err := e.Fill(t.Context(), r)
	if err != nil {
		t.Fatalf("on %.200q: %v", r.Text.String(), err)
	}
	return reply
}

func failure(err error) schema.Error {
	if e, ok := errors.AsType[*schema.Error](err); ok {
		return *e
	}
	return schema.Error{}
}

func TestFormatFollowsTheCheckpointUnlessSet(t *testing.T) {
	tuned := filepath.Join(t.TempDir(), "OneJev1.6-0.8B")
	must(0, synthetic.Write(tuned, synthetic.TinyQwen35))
	for _, c := range []struct {
		model  synthetic.Model
		config Config
		want   string
	}{
		{synthetic.TinyLlama, Config{}, "smollm2"},
		{synthetic.TinyQwen35, Config{}, "qwen3.5"},
		{synthetic.TinyQwen35, Config{Model: tuned}, "onejev"},
		{synthetic.TinyQwen35, Config{Format: "onejev"}, "onejev"},
		{synthetic.TinyQwen35, Config{Model: tuned, Format: formatWith(t, "qwen3.5", `"name": "mine"`)}, "mine"},
	} {
		if got := open(t, c.model, c.config).Info().Format; got != c.want {
			t.Errorf("%s with %+v has the format %s, want %s", c.model.Name, c.config, got, c.want)
		}
	}
}

func TestBadConfigsAreRefusedWithTheCause(t *testing.T) {
	for want, c := range map[string]Config{
		"qwen3.5, smollm2": {Format: "alpaca"},
		"<think>":          {Format: "onejev"},
		`"raech"`:          {Format: formatWith(t, "smollm2", `"raech": 1`)},
		"reach":            {Format: formatWith(t, "smollm2", `"reach": 0`)},
		`"tpu"`:            {Device: "tpu"},
		"threads":          {Threads: -1},
	} {
		c.Model = filepath.Join(checkpoints, synthetic.TinyLlama.Name)
		e, err := Open(t.Context(), c)
		if err == nil {
			e.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want an error with %s", c, err, want)
		}
	}
}
