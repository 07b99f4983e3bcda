package main

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"deg/bench/load"
	"deg/schema"
)

func TestQuickChangesOnlyDefaults(t *testing.T) {
	var w wide
	if _, err := kong.Must(&w, vars()).Parse([]string{"--peers", t.TempDir(), "--records", "9", "--quick"}); err != nil {
		t.Fatal(err)
	}
	if w.Records != 9 || w.Repeats != 1 || w.Patience != 3*time.Second || !slices.Equal(w.Clients, []int{1, 16}) {
		t.Errorf("got %+v", w)
	}
}

func TestFeaturesAreWhatTheyAreCalled(t *testing.T) {
	type shape struct {
		mode            schema.Mode
		fields, options int
	}
	want := map[string]shape{
		"choice-255": {schema.Choice, 1, 255}, "labels-77": {schema.Labels, 1, 77}, "yes-no-255": {schema.YesNo, 255, 2},
		"score-10": {schema.Score, 1, 10}, "typed": {schema.Extract, 4, 0}, "array": {schema.List, 1, 0}, "generation": {schema.Generate, 1, 0},
	}
	for _, f := range load.Features() {
		source, _ := json.Marshal(load.Schema(f.Questions))
		plan, err := schema.Compile(source)
		if err != nil {
			t.Fatalf("%s: %v", f.Name, err)
		}
		first := plan.Root.Fields[0]
		if (shape{first.Mode, len(plan.Root.Fields), len(first.Options)}) == want[f.Name] {
			delete(want, f.Name)
		}
	}
	if len(want) > 0 {
		t.Errorf("no feature is %v", want)
	}
}

func TestRows(t *testing.T) {
	one, many := trial{clients: 1, requests: 2}, trial{clients: 4, requests: 4}
	deg := timingOf(load.Report{Answered: 2, P50: 100}, one, 0)
	for want, r := range map[string]row{
		"|  |  | 100.0 | 300 | 3.00 |  | 1 ran out of tokens |": {deg: deg, peer: timingOf(load.Report{Answered: 2, P50: 300}, one, 1)},
		"|  |  | 100.0 | over 1500 | over 15.00 |  |  |":        {deg: deg, peer: timingOf(load.Report{Answered: 1, P50: 1, Seconds: 3}, one, 0)},
		"|  |  | 100.0 | - | - |  | 2 failed: 400 |":            {deg: deg, peer: timingOf(load.Report{Failed: 2, FirstFailure: "400"}, one, 0)},
		"|  |  | 500.0 | 100 | 0.20 | p50 7 ms, p99 9 ms; 1 got 429 |  |": {
			deg: timingOf(load.Report{Answered: 3, Refused: 1, RequestsPerSecond: 2, P50: 7, P99: 9}, many, 0), peer: deg,
		},
	} {
		if got := r.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
