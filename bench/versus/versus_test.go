package versus

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"deg/bench/target"
	"deg/engine/records"
)

func TestSystemsCompareOnWhatBothAnswered(t *testing.T) {
	var all []records.Record
	for _, text := range []string{"a1", "a2", "a3", "b1"} {
		all = append(all, records.Record{
			Source: text[:1], Context: text, Schema: []byte(`{"properties":{"ok":{"type":"boolean"}}}`), Expect: []byte(`{"ok":true}`),
		})
	}
	system := func(times map[string]time.Duration, failures map[string]error) target.System {
		return func(_ context.Context, text string, _ json.RawMessage) (target.Reply, error) {
			return target.Reply{Value: []byte(`{"ok":true}`), Took: times[text]}, failures[text]
		}
	}
	r, err := Run(t.Context(), []Contender{
		{"deg", system(map[string]time.Duration{"a1": 1e6, "a2": 100e6, "a3": 3e6}, map[string]error{"b1": target.ErrRefused})},
		{"peer", system(map[string]time.Duration{"a1": 10e6, "a3": 20e6}, map[string]error{"a2": target.ErrRefused, "b1": target.ErrUnsupported})},
	}, all, nil, target.Pace{})
	if err != nil {
		t.Fatal(err)
	}
	deg, peer := r.Systems[0], r.Systems[1]
	if deg.Score.Value != 50 || peer.FirstScore.Value != 100 || int(peer.Score.Value) != 66 || *peer.Sources[0].TimeRatio != 7.5 || peer.Sources[1].Figures != nil {
		t.Errorf("got %+v and %+v", deg, peer)
	}
}
