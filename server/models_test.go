package server

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"deg/engine"
	"deg/server/dialect"
	"deg/weights"
)

// calibratedAt writes a model whose temperature tells its answers from the others'.
func calibratedAt(t *testing.T, name string, temperature float64) string {
	dir := filepath.Join(t.TempDir(), name)
	tuned := weights.Tuned{Manifest: weights.Manifest{
		Base:         must(weights.Fetch(t.Context(), modelFolder, weights.FetchOptions{})).Base(),
		Temperatures: weights.Temperatures{{Mode: "decide.noul", Value: temperature}},
	}}
	return must(dir, tuned.Write(dir))
}

func TestEveryRouteAnswersWithTheModelNamed(t *testing.T) {
	folders := []string{modelFolder, calibratedAt(t, "triage", 3), calibratedAt(t, "clef-mine", 9)}
	open := func(models ...string) *engine.Engine {
		e := must(engine.Open(t.Context(), engine.Config{Model: models[0], Also: models[1:], Threads: 1}))
		t.Cleanup(e.Close)
		return e
	}
	all := open(folders...)
	together, models, texts := serve(t, all), all.Info().Models, map[string]bool{}
	for i, names := range [][]string{{"", "deg-latest", "tiny", "clef", "jev-1"}, {"triage"}, {"clef-mine", "acme/clef-mine", "clef-mine@older"}} {
		alone, id := serve(t, open(folders[i])), models[i].ID
		for path := range shortBodies {
			want := alone.answer(path, short(path, "x"))
			for _, name := range append(names, id) {
				got := together.answer(path, `{"model": `+strconv.Quote(name)+","+short(path, "x")[1:])
				if got.text != want.text || !strings.Contains(got.text, id) {
					t.Errorf("%s for %q gives %s\nwant %s", path, name, got.text, want.text)
				}
			}
		}
		texts[alone.answer("/v1/fill", short("/v1/fill", "x")).at("/meta")] = true
		together.answer("/v1/plan", `{"model": "`+id+`", "schema": {"type": "boolean"}}`).expect(t, 200, "/model", strconv.Quote(id))
		together.get("/v1/models/"+models[i].Name).expect(t, 200, "/id", strconv.Quote(id), "/tuned", "false", "/calibrated", fmt.Sprint(i > 0))
		together.get("/v1/models").expect(t, 200, fmt.Sprintf("/data/%d/id", i+1), strconv.Quote(id))
		const textsOfShortBodies = 9
		if got := together.metric(`deg_texts_total{model="` + id + `"}`); got != float64(textsOfShortBodies*(len(names)+1)) {
			t.Errorf("%s has answered %v texts", id, got)
		}
		if logged := together.logged.String(); !strings.Contains(logged, `"model":"`+id+`","prompt_tokens"`) ||
			!strings.Contains(logged, fmt.Sprintf(`"model":%q,"tuned":false,"calibrated":%t`, id, i > 0)) {
			t.Errorf("the log does not name %s at the start and for requests", id)
		}
	}
	if len(texts) != len(folders) {
		t.Errorf("the models cannot be told apart: %v", texts)
	}
	for _, name := range []string{"triage@older", "Triage", "acme/triage"} {
		together.post("/v1/fill", `{"model": "`+name+`", "context": "x", "schema": {"type": "boolean"}}`).expect(t, 404, "/error/message", "or triage or clef-mine…")
	}
}

func TestANameMeansOneModel(t *testing.T) {
	loaded := []engine.Model{{Name: "triage", ID: "triage@1"}, {Name: "Qwen/Qwen3.5-0.8B", ID: "Qwen/Qwen3.5-0.8B@2"}}
	models := must(dialect.NewModels(loaded, []string{"models/triage", "deg-latest"}, true))
	for name, want := range map[string]int{"": 0, "models/triage": 0, "deg-latest": 1, "Qwen/Qwen3.5-0.8B": 1, "jev-latest": 0} {
		if got, found := models.Find(name); !found || got != want {
			t.Errorf("%q means model %d (%v), want %d", name, got, found, want)
		}
	}

	clashing := must(engine.Open(t.Context(), engine.Config{Model: modelFolder, Also: []string{calibratedAt(t, "tiny", 2)}, Threads: 1}))
	defer clashing.Close()
	s := must(Listen(configure(), slog.New(slog.DiscardHandler)))
	err := s.Serve(t.Context(), []string{"tiny"}, func(context.Context, func(engine.PassStats)) (Engine, error) { return clashing, nil })
	if err == nil || !strings.Contains(err.Error(), "both go by the name tiny") {
		t.Errorf("two models of one name give %v", err)
	}
}
