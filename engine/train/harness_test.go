package train

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"deg/engine"
	"deg/engine/model/synthetic"
	"deg/engine/records"
	"deg/schema"
)

// bases has a tiny checkpoint's folder for each architecture.
var bases []string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "deg"))
	defer os.RemoveAll(dir)
	for _, tiny := range []synthetic.Model{synthetic.TinyLlama, synthetic.TinyQwen35EqualHeads} {
		base := filepath.Join(dir, tiny.Name)
		bases = append(bases, must(base, synthetic.Write(base, tiny)))
	}
	debug.SetGCPercent(400) // with so small a heap, a third of the time would go to collecting
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachBase(t *testing.T, test func(t *testing.T, base string)) {
	for _, base := range bases {
		t.Run(filepath.Base(base), func(t *testing.T) {
			t.Parallel()
			test(t, base)
		})
	}
}

const orderSchema = `{"type": "object", "required": ["desk", "customer", "lines"], "properties": {
	"desk": {"enum": ["red", "green", "blue"]},
	"customer": {"type": ["string", "null"]},
	"lines": {"type": "array", "items": {"type": "object", "required": ["item", "price"], "properties": {
		"item": {"type": "string"}, "price": {"type": "number"}}}}}}`

// orders makes up a task whose labels no stock model could guess.
func orders(count int) (all []records.Record) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string { return strings.Fields(words)[random.IntN(len(strings.Fields(words)))] }
	for range count {
		desk := random.IntN(3)
		text, lines := []string{"refund refund", "invoice payment", "technical help"}[desk], []any{}
		expect := map[string]any{"desk": []string{"red", "green", "blue"}[desk], "customer": nil}
		if name := pick("one two three none"); name != "none" {
			text, expect["customer"] = text+" from "+name, name
		}
		for range 1 + random.IntN(2) {
			item, price := pick("card bank week month year"), 1+random.IntN(9)
			text, lines = text+fmt.Sprintf("\n%d x %s at %d", 1+random.IntN(9), item, price), append(lines, map[string]any{"item": item, "price": price})
		}
		expect["lines"] = lines
		all = append(all, record(orderSchema, text, string(must(json.Marshal(expect)))))
	}
	return all
}

func record(source, text, expect string) records.Record {
	return records.Record{ID: "r", Source: "test", Context: text, Schema: []byte(source), Expect: []byte(expect)}
}

// brief is one quick epoch, into a new folder.
func brief(t *testing.T, model string, all []records.Record) Config {
	return Config{Engine: engine.Config{Model: model, Threads: 1}, Records: all, Out: filepath.Join(t.TempDir(), "tuned"), Epochs: 1, LearningRate: 3e-3}
}

// trained runs a training, and gives what it printed.
func trained(t *testing.T, c Config) (*Report, string) {
	t.Helper()
	var printed strings.Builder
	c.Progress, c.Redraw = &printed, time.Hour
	report, err := Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return report, printed.String()
}

// contents gives every file of a model's folder.
func contents(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(dir)) {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // a folder shows by its name
		files[entry.Name()] = string(data)
	}
	return files
}

// fill gives a model's reply, without the model's id.
func fill(t *testing.T, model, source, text string) *engine.Reply {
	t.Helper()
	e := must(engine.Open(t.Context(), engine.Config{Model: model, Threads: 1}))
	defer e.Close()
	reply, err := e.Fill(t.Context(), engine.Request{Text: schema.NewText(text), Plan: must(schema.Compile([]byte(source)))})
	if err != nil {
		t.Fatal(err)
	}
	reply.Model = ""
	return reply
}

func asJSON(reply *engine.Reply) string { return string(must(json.Marshal(reply))) }
