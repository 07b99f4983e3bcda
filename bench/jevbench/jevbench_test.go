package jevbench

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"deg/bench/target"
)

// echo answers with the state, in half a second.
type echo struct{}

func (echo) Post(_ context.Context, _ string, body []byte) ([]byte, time.Duration, error) {
	var request struct{ State json.RawMessage }
	err := json.Unmarshal(body, &request)
	return fmt.Appendf(nil, `{"answers":{"q":%s}}`, request.State), time.Second / 2, err
}

func TestRulesByHand(t *testing.T) {
	noul := func(p float64, expected string) string {
		return fmt.Sprintf(`{"state":{"noul":%v},"question":{"type":"noul"},"labels":["no","yes"],"expected":%q}`+"\r\n", p, expected)
	}
	choice := func(probabilities, expected string) string {
		return fmt.Sprintf(`{"state":{"probabilities":{%s}},"question":{"type":"choice"},"labels":["d","c","b","a"],"expected":%q}`+"\n", probabilities, expected)
	}
	folder := t.TempDir()
	for name, text := range map[string]string{
		// A tie goes to the label that sorts first. A bad sum, a missing label and an extra one are wrong.
		"easy.jsonl": "\ufeff" + choice(`"a":0,"b":0.5,"c":0.5,"d":0`, "b") + choice(`"a":0.999,"b":0,"c":0,"d":0`, "a") +
			choice(`"a":0.998,"b":0,"c":0,"d":0`, "a") + choice(`"a":1`, "a") + choice(`"a":1,"b":0,"c":0,"d":0,"e":0`, "a"),
		"original.jsonl": `{"state":{"score":0.9,"probabilities":{"0":0.4,"1":0.3,"2":0.3}},"question":{"type":"score"},"labels":["0","1","2"],"expected":1}`,
		"hard.jsonl":     noul(0.85, "yes") + noul(0.85, "yes") + noul(0.15, "no") + noul(0.15, "yes"),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	items, err := Load(folder, 0)
	if err != nil {
		t.Fatal(err)
	}
	r, err := items.Run(t.Context(), echo{}, Settings{Price: new(0.01)}, target.Pace{Concurrency: 2})
	if err != nil {
		t.Fatal(err)
	}
	const intelligence = (0.14*20 + 0.28*0 + 0.30*50) / 0.72
	for name, c := range map[string][2]float64{
		"easy accuracy": {r.Tiers[0].Accuracy.Value, 40}, "easy invalid": {float64(r.Tiers[0].Invalid), 3}, "standard": {r.Tiers[1].Intelligence, 0},
		"intelligence": {r.Intelligence, intelligence}, "calibration": {*r.Calibration, 80}, "speed": {r.Speed, 80}, "cost": {*r.Cost, 70},
		"overall": {*r.Overall, math.Sqrt(math.Sqrt(intelligence*80*80*70)) * intelligence * intelligence / 2500},
	} {
		if math.Abs(c[0]-c[1]) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
	if r, err := items[:2].Run(t.Context(), echo{}, Settings{Hosted: true}, target.Pace{}); err != nil || r.Overall != nil || math.Abs(r.Speed-86.0206) > 1e-4 {
		t.Errorf("hosted, with no hard tier and no price: %+v, %v", r, err)
	}
}
