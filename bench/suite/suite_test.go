package suite

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deg/bench/target"
)

const line = `{"context":"TEXT","schema":{"properties":{"ok":{"type":"boolean"},"name":{"type":"string"},"gist":{"type":"string","x-generate":true}}},` +
	`"expect":{"ok":true,"name":"red fox","gist":{"references":["no","a b c d"]}}}`

func load(t *testing.T, save func(string) string) *Suite {
	folder := t.TempDir()
	for _, source := range sources {
		if err := os.WriteFile(filepath.Join(folder, source.name+".jsonl"), []byte(save(strings.Replace(line, "TEXT", source.name, 1))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := Load(folder, 0)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestHeadlineByHand(t *testing.T) {
	system := func(_ context.Context, text string, _ json.RawMessage) (target.Reply, error) {
		if text == "sgd" {
			return target.Reply{}, target.ErrRefused
		}
		return target.Reply{Value: []byte(`{"ok":true,"name":"fox","gist":"a x c y"}`)}, nil
	}
	judge := func(context.Context, string, json.RawMessage) (target.Reply, error) {
		return target.Reply{Value: []byte(`{"faithfulness":4,"responsiveness":1}`)}, nil
	}
	r, err := load(t, strings.Clone).Run(t.Context(), system, judge, target.Pace{})
	if err != nil {
		t.Fatal(err)
	}
	// Only squad2 earns by overlap, and sgd nothing at all.
	const decided, extracted, generated = 80, 200.0 / 3 / 8, 50
	for name, c := range map[string][2]float64{
		decide: {r.Groups[0].Score.Value, decided}, extract: {r.Groups[1].Score.Value, extracted}, generate: {r.Groups[2].Score.Value, generated},
		"headline": {r.Headline.Value, (decided + extracted + generated) / 3}, "short sources": {float64(len(r.Short)), 12},
		"faithfulness": {r.Judged.Faithfulness.Value, 100.0 * 11 / 12}, "responsiveness": {r.Judged.Responsiveness.Value, 25.0 * 11 / 12},
	} {
		if math.Abs(c[0]-c[1]) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
}

func TestChecksumFollowsContentAlone(t *testing.T) {
	checksum := func(old, replacement string) string {
		sum, err := load(t, func(text string) string { return strings.ReplaceAll(text+"\n", old, replacement) }).checksum()
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	plain := checksum("", "")
	if checksum(`":`, `": `) != plain || checksum("\n", "\r\n\r\n") != plain || checksum("red", "grey") == plain || checksum("sst5", "other") == plain {
		t.Error("the checksum must change with a label or a text, and not with spacing")
	}
}
