package train

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"deg/engine"
	"deg/engine/records"
	"deg/schema"
	"deg/weights"
)

// losses gives the training loss at the first check and at the last.
func losses(printed string) (first, last float64) {
	all := regexp.MustCompile(`training loss ([\d.]+)`).FindAllStringSubmatch(printed, -1)
	return must(strconv.ParseFloat(all[0][1], 64)), must(strconv.ParseFloat(all[len(all)-1][1], 64))
}

func TestLearnsChoicesSpansAndRows(t *testing.T) {
	eachBase(t, func(t *testing.T, base string) {
		all := orders(120)
		c := brief(t, base, all[:100])
		c.HeldOut, c.Epochs, c.Batch = all[100:], 2, 8
		report, printed := trained(t, c)
		if first, last := losses(printed); last > first/2 {
			t.Errorf("the loss went from %g to %g", first, last)
		}
		for i, after := range report.After.Sources[0].Fields {
			if before := report.Before.Sources[0].Fields[i]; after.Score.Value < max(80, before.Score.Value+25) {
				t.Errorf("%s went from %v to %v", after.Pointer, before.Score, after.Score)
			}
		}
	})
}

// stopper ends a run once it has printed so many checks.
type stopper struct {
	checks int
	stop   func()
}

func (s *stopper) Write(p []byte) (int, error) {
	if s.checks -= strings.Count(string(p), "training loss"); s.checks <= 0 {
		s.stop()
	}
	return len(p), nil
}

const noteSchema = `{"type": "object", "required": ["kind", "note"], "properties": {
	"kind": {"enum": ["a", "b"]}, "note": {"type": "string", "x-generate": true, "x-max-tokens": 6}}}`

func notes(count int) (all []records.Record) {
	for i := range count {
		all = append(all, record(noteSchema, fmt.Sprint("order ", i), fmt.Sprintf(`{"kind": "%c", "note": "thanks for the order"}`, 'a'+i%2)))
	}
	return all
}

func TestThreadsAndStopsChangeNoByte(t *testing.T) {
	eachBase(t, func(t *testing.T, base string) {
		config := func() Config {
			c := brief(t, base, append(orders(4), notes(4)...))
			c.HeldOut, c.Epochs, c.Batch = orders(5)[4:], 2, 4
			return c
		}
		whole := config()
		trained(t, whole)
		want := contents(whole.Out)

		// It stops within the heads' four steps, and then within the writer's two.
		stopped := config()
		for _, checks := range []int{1, 4} {
			ctx, stop := context.WithCancel(t.Context())
			stopped.Progress, stopped.Engine.Threads = &stopper{checks, stop}, 3
			if _, err := Run(ctx, stopped); !errors.Is(err, context.Canceled) {
				t.Fatalf("a stopped run gives %v", err)
			}
		}
		other := stopped
		other.Seed = 1
		if _, err := Run(t.Context(), other); err == nil || !strings.Contains(err.Error(), "unfinished run with other data or settings") {
			t.Errorf("another seed in that folder gives %v", err)
		}
		must(0, os.WriteFile(filepath.Join(stopped.Out, "checkpoint", ".writer.progress123"), nil, 0o600))
		if _, printed := trained(t, stopped); !strings.Contains(printed, "Resuming after step 1 of 2") {
			t.Errorf("the run did not resume:\n%s", printed)
		}
		if got := contents(stopped.Out); !maps.Equal(got, want) {
			t.Errorf("stopped and on three threads, it wrote other bytes in %v", slices.Collect(maps.Keys(got)))
		}
		if base == bases[0] {
			other.Overwrite = true
			if trained(t, other); maps.Equal(contents(other.Out), want) {
				t.Error("the seed changes nothing")
			}
		}
	})
}

const (
	flatSchema = `{"type": "object", "required": ["desk", "late", "customer", "total"], "properties": {
		"desk": {"enum": ["red", "green", "blue"], "description": "Which desk should take this order?"},
		"late": {"type": "boolean"}, "customer": {"type": "string"}, "total": {"type": "number"}}}`
	flatText  = "refund from Ada for 12.50"
	flatLabel = `{"desk": "red", "late": true, "customer": "Ada", "total": 12.5}`
)

func TestASpecialistCostsATokenAFieldAndLeavesOtherSchemasAlone(t *testing.T) {
	eachBase(t, func(t *testing.T, base string) {
		general := brief(t, base, orders(2))
		general.General = true
		trained(t, general)
		// One option is no question, so nothing is read.
		context := fill(t, base, `{"const": 1}`, flatText).Usage.PromptTokens
		for _, from := range []string{base, general.Out} {
			want := fill(t, from, orderSchema, flatText)
			c := brief(t, from, []records.Record{record(flatSchema, flatText, flatLabel)})
			if from == general.Out {
				c.Out, c.Overwrite = from, true
			}
			trained(t, c)
			if want.TrainedSchema != nil {
				t.Errorf("a model without a schema gives %s", asJSON(want))
			}
			want.TrainedSchema = new(false)
			if got := fill(t, c.Out, orderSchema, flatText); asJSON(got) != asJSON(want) {
				t.Errorf("another schema gives %s\nwant %s", asJSON(got), asJSON(want))
			}
			if got := fill(t, c.Out, flatSchema, flatText); got.Usage.PromptTokens != context+4 || !*got.TrainedSchema {
				t.Errorf("four fields, after a context of %d tokens, give %s", context, asJSON(got))
			}
		}
	})
}

func TestASpecialistAnswersItsDecisionsWithoutTheirNames(t *testing.T) {
	asked := func(key, title, description string) string {
		return `{"type": "object", "required": ["` + key + `"], "properties": {"` + key + `": {` + title + `"description": "` + description + `", "enum": ["red", "green"]}}}`
	}
	c := brief(t, bases[0], []records.Record{record(asked("desk", "", "Which desk?"), flatText, `{"desk": "green"}`)})
	trained(t, c)
	want := fill(t, c.Out, asked("desk", "", "Which desk?"), flatText)
	for description, same := range map[string]bool{"Which desk?": true, "Which colour?": false} {
		got := fill(t, c.Out, asked("0", `"title": " ", `, description), flatText)
		if (got.Entries[0].Confidence == want.Entries[0].Confidence && got.Usage.PromptTokens == want.Usage.PromptTokens) != same {
			t.Errorf("%s gives %s, and the trained question %s", description, asJSON(got), asJSON(want))
		}
	}
}

func TestASpecialistsCostIsEstimatedAsSuch(t *testing.T) {
	c := brief(t, bases[0], orders(4))
	trained(t, c)
	e := must(engine.Open(t.Context(), engine.Config{Model: c.Out, Threads: 1}))
	defer e.Close()
	job := must(e.Prepare(engine.Request{Text: schema.NewText("refund\n2 x card at 4"), Plan: must(schema.Compile([]byte(orderSchema)))}))
	if job.Cost.FieldTokens != 4 {
		t.Errorf("two fields, a list and its one row's price are put at %d tokens", job.Cost.FieldTokens)
	}
}

func TestTrainingGoesOnFromATunedModel(t *testing.T) {
	first := brief(t, bases[0], orders(2))
	first.Seen = []weights.Seen{{File: "a"}}
	trained(t, first)
	if _, err := Run(t.Context(), first); err == nil || !strings.Contains(err.Error(), "--overwrite") {
		t.Errorf("a folder that holds a model gives %v", err)
	}
	second := brief(t, first.Out, orders(2))
	second.Seen, second.LearningRate = []weights.Seen{{File: "b"}}, 1e-12
	trained(t, second)
	before, after := must(weights.FindTuned(first.Out)), must(weights.FindTuned(second.Out))
	if !reflect.DeepEqual(after.Arrays, before.Arrays) || len(after.Schemas) != 1 || len(after.Data) != 2 || after.Base != before.Base {
		t.Errorf("steps too small to count made %+v\nof %+v", after.Manifest, before.Manifest)
	}
}

func TestOnlyGeneratedLabelsChangeWhatIsWritten(t *testing.T) {
	const written = `{"type": "object", "required": ["note"], "properties": {"note": {"type": "string", "x-generate": true, "x-max-tokens": 12}}}`
	eachBase(t, func(t *testing.T, base string) {
		decider := brief(t, base, orders(2))
		decider.General = true
		trained(t, decider)
		if got, want := fill(t, decider.Out, written, "order 9"), fill(t, base, written, "order 9"); asJSON(got) != asJSON(want) {
			t.Errorf("a model that was trained to decide writes %s\nwant %s", got.Value, want.Value)
		}
		writer := brief(t, base, []records.Record{record(written, "order 9", `{"note": {"references": ["thanks for the order"]}}`)})
		writer.Epochs, writer.LearningRate = 20, 1e-2
		_, printed := trained(t, writer)
		if got := fill(t, writer.Out, written, "order 9"); string(got.Value) != `{"note":"thanks for the order"}` {
			t.Errorf("the trained writer gives %s after\n%s", got.Value, printed)
		}
	})
}

func TestSoftTargetsCountForHalf(t *testing.T) {
	soft := record(`{"required": ["kind"], "properties": {"kind": {"enum": ["a", "b"]}}}`, "order", `{"kind": "a"}`)
	soft.Soft = []byte(`{"kind": {"a": 0.4, "b": 0.6}}`)
	c := brief(t, bases[0], []records.Record{soft})
	c.Epochs, c.LearningRate = 40, 2e-4
	trained(t, c)
	if got := fill(t, c.Out, string(soft.Schema), soft.Context).Entries[0].Probabilities[0].Value; got < 0.6 || got > 0.8 {
		t.Errorf("the label's probability is %v, want about 0.7", got)
	}
}

func TestAModelOutlivesItsBasesMove(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(filepath.Join(dir, "base"), os.DirFS(bases[0])))
	c := brief(t, filepath.Join(dir, "base"), orders(1))
	c.Out = filepath.Join(dir, "tuned")
	trained(t, c)
	id, want := must(weights.FindTuned(c.Out)).ID(), fill(t, c.Out, orderSchema, flatText)
	must(0, os.Rename(filepath.Join(dir, "base"), filepath.Join(dir, "moved")))
	if _, err := engine.Open(t.Context(), engine.Config{Model: c.Out}); err == nil || !strings.Contains(err.Error(), "set base.model in deg.json") {
		t.Fatalf("a lost base gives %v", err)
	}
	manifest := strings.Replace(contents(c.Out)["deg.json"], filepath.Join(dir, "base"), "../moved", 1)
	must(0, os.WriteFile(filepath.Join(c.Out, "deg.json"), []byte(manifest), 0o600))
	if got := fill(t, c.Out, orderSchema, flatText); asJSON(got) != asJSON(want) || must(weights.FindTuned(c.Out)).ID() != id {
		t.Errorf("the model has another id, or gives %s", asJSON(got))
	}
}
