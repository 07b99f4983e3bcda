package datagen

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"deg/schema"
	"deg/tools/datagen/teacher"
)

func TestDecideKeepsAgreedCases(t *testing.T) {
	s := newScripted(t, nil)
	m, bySplit, all := finish(t, s.config(t, "decide", 120))
	if m.Kept != 120 || len(bySplit[test]) != 12 || len(m.Balance["skill"]) != 10 || m.Balance["check"]["true"] != 60 {
		t.Errorf("the manifest is %+v", m)
	}
	extras := map[string]int{}
	for _, record := range all {
		expect, main := decoded(record.Expect), must(schema.Compile(record.Schema)).Root.Fields[0]
		var soft map[string]map[string]float64
		must(0, json.Unmarshal(record.Soft, &soft))
		for _, name := range []string{"answer", "check", "negated_check"} {
			if got := soft[name][fmt.Sprint(expect[name])]; math.Abs(got-0.8) > 1e-5 {
				t.Errorf("%s: the gold of %s has %v in %s", record.ID, name, got, record.Soft)
			}
		}
		var index int
		must(fmt.Sscanf(record.ID, "decide-1-%d", &index))
		assigned := assign(1, index)
		if main.Options[assigned.gold].Label != fmt.Sprint(expect["answer"]) || expect["check"] == expect["negated_check"] {
			t.Errorf("%s has %s for %+v", record.ID, record.Expect, assigned.form)
		}
		if heldOut := strings.Contains(record.Place, "test.jsonl"); heldOut != slices.Contains(m.TestDomains, assigned.domain) {
			t.Errorf("%s is of %s", record.Place, assigned.domain)
		}
		for name := range expect {
			extras[name]++
		}
	}
	if extras["reference"] != 40 || extras["rationale"] != 40 {
		t.Errorf("the fields come %v times", extras)
	}
	for _, c := range s.seen("vote") {
		if strings.Contains(c.Body, "It says so") || strings.Contains(c.Body, "must be") {
			t.Fatalf("a voter is not blind: %s", c.Body)
		}
	}
}

func TestAssignmentsAreBalanced(t *testing.T) {
	// Each skill's deck of 12, 20, 22, 30 or 42 forms is then part way through at most once.
	const attempts = 42000
	golds, holds, validating := map[form]int{}, 0, 0
	for index := range attempts {
		s := assign(7, index)
		if golds[s.form]++; s.holds {
			holds++
		}
		if s.domain = domains[0]; s.split(fmt.Sprint("state ", index)) == validation {
			validating++
		}
	}
	for f, count := range golds {
		if first := golds[form{f.kind, f.options, 0}]; math.Abs(float64(count-first)) > 5 {
			t.Errorf("%+v comes %d times, and its first place %d times", f, count, first)
		}
	}
	if share := float64(validating) / attempts; holds != attempts/2 || math.Abs(share-0.04) > 0.004 {
		t.Errorf("%d checks hold, and validation is %.3f", holds, share)
	}
}

func TestDecideDrops(t *testing.T) {
	reversing := func(when func(call) bool) func(call) any {
		return func(c call) any {
			if c.Task != "vote" || !when(c) {
				return nil
			}
			said := faultless(c).(votes)
			for letter := range said {
				said[letter] = 0.9 - said[letter]
			}
			return said
		}
	}
	for name, c := range map[string]struct {
		script func(call) any
		want   teacher.Reason
	}{
		"prose":                      {on("case", content("Sure! Here is a case.")), teacher.Malformed},
		"null":                       {on("case", content("null")), teacher.Malformed},
		"wrong types":                {amending("case", jsonObject{"state": 5}), teacher.Malformed},
		"a reply cut short":          {on("case", whole(200, `{"choices":[{"message":{"content":"{"},"finish_reason":"length"}]}`)), teacher.Truncated},
		"a web page":                 {on("case", whole(200, "<html>")), teacher.BadResponse},
		"too long for the server":    {on("case", whole(http.StatusBadRequest, "context")), teacher.Refused},
		"no state":                   {amending("case", jsonObject{"state": " "}), badDraft},
		"a negation that repeats":    {amending("case", jsonObject{"negation": "is it  LATE?"}), badDraft},
		"no log-probabilities":       {on("vote", content("A")), teacher.NoLogprobs},
		"a voter that thinks":        {on("vote", votes{"<think>": 0.99, "A": 0.01}), teacher.NoLetter},
		"a voter that always says A": {on("vote", votes{"A": 0.99}), votersDisagree},
		"one voter of two objects":   {reversing(func(c call) bool { return c.Model == "second" }), votersDisagree},
		"a negation that is not one": {reversing(func(c call) bool { return c.Question == "Is it not late?" }), votersDisagree},
	} {
		t.Run(name, func(t *testing.T) {
			if m, _, _ := finish(t, newScripted(t, c.script).config(t, "decide", 5)); m.Dropped[c.want] != 5 {
				t.Errorf("dropped %v, want all for %s", m.Examples, c.want)
			}
		})
	}
}

func TestDecideLeavesOutDoubtfulExtras(t *testing.T) {
	s := newScripted(t, func(c call) any {
		if c.Task == "marks" {
			return jsonObject{"faithful": 1, "responsive": 2}
		}
		return amending("case", jsonObject{"reference": "words of its own"})(c)
	})
	m, _, all := finish(t, s.config(t, "decide", 6))
	if m.Kept != 6 || m.DroppedFields[notVerbatim] != 2 || m.DroppedFields[notFaithful] != 2 {
		t.Errorf("the manifest is %+v", m)
	}
	for _, record := range all {
		if len(decoded(record.Expect)) != 3 {
			t.Errorf("%s has %s", record.ID, record.Expect)
		}
	}
}

func TestDecideDropsRepeatedStates(t *testing.T) {
	s := newScripted(t, func(c call) any {
		c.Seed = 0
		return faultless(c)
	})
	m, _, all := finish(t, s.config(t, "decide", 20))
	states := map[string]bool{}
	for _, record := range all {
		states[record.Context] = true
	}
	if m.Dropped[duplicate] == 0 || len(states) != m.Kept {
		t.Errorf("%d states, and the manifest is %+v", len(states), m)
	}
}
