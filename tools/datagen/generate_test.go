package datagen

import (
	"strings"
	"testing"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

func TestGenerateKeepsFullMarks(t *testing.T) {
	s := newScripted(t, nil)
	m, _, all := finish(t, s.config(t, "generate", 0, invoices(12)...))
	modes := map[schema.Mode]int{}
	for _, record := range all {
		for _, f := range must(schema.Compile(record.Schema)).Fields() {
			if modes[f.Mode]++; f.Mode == schema.Generate && f.MaxLength == schema.Unbounded {
				t.Errorf("%s: %s has no limit", record.ID, f.Key)
			}
		}
	}
	if m.Kept != 12 || modes[schema.Generate] != 24 || modes[schema.Choice] != 8 || modes[schema.Extract] != 9 || len(s.seen("marks")) != 24 {
		t.Errorf("the fields are %v, and the manifest %+v", modes, m)
	}
	writers := map[string]string{}
	for _, c := range s.seen("fill") {
		writers[c.Text] = c.Model
	}
	for _, c := range append(s.seen("marks"), s.seen("vote")...) {
		if c.Model == writers[c.Text] || c.Task == "vote" && strings.Contains(c.Body, "wants paying") {
			t.Fatalf("the writer checks itself, or a vote is not blind: %s", c.Body)
		}
	}
}

func TestGenerateDrops(t *testing.T) {
	long := jsonObject{}
	for _, w := range writings {
		long[w.name] = strings.Repeat("word ", 200)
	}
	for name, c := range map[string]struct {
		script func(call) any
		want   teacher.Reason
		count  int
	}{
		"an unsupported detail": {on("marks", jsonObject{"faithful": 1, "responsive": 2}), notFaithful, 3},
		"a partial answer":      {on("marks", jsonObject{"faithful": 2, "responsive": 1}), notResponsive, 3},
		"one mark":              {on("marks", jsonObject{"faithful": 2}), teacher.Malformed, 3},
		"marks off the scale":   {on("marks", jsonObject{"faithful": 5, "responsive": 5}), teacher.Malformed, 3},
		"over the limit":        {amending("fill", long), invalidValue, 3},
		"another vote":          {amending("fill", jsonObject{"action": "ship"}), votersDisagree, 2},
		"no log-probabilities":  {on("vote", content("A")), teacher.NoLogprobs, 2},
	} {
		if m, _, _ := finish(t, newScripted(t, c.script).config(t, "generate", 3, invoices(3)...)); m.Dropped[c.want] != c.count || m.Kept != 3-c.count {
			t.Errorf("%s: dropped %v, want %d for %s", name, m.Dropped, c.count, c.want)
		}
	}
}
