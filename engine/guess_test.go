package engine

import (
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"deg/engine/model/synthetic"
	"deg/schema"
)

// Random weights fall into loops, which guesses follow, and a little temperature or a pattern breaks them.
func TestGuessesChangeNoAnswer(t *testing.T) {
	text := func(keywords string) string { return `{"type": "string", "x-generate": true, ` + keywords + `}` }
	sources := []string{
		text(`"x-max-tokens": 80`),
		text(`"maxLength": 61`),
		text(`"pattern": "^[ab]+$", "minLength": 40, "maxLength": 45`),
		text(`"pattern": "^(\\d\\d-)+!$", "minLength": 30, "x-max-tokens": 35`),
		text(`"pattern": "^[a-z]*[東京]{9}$", "maxLength": 30`),
		`{"type": "array", "x-generate": true, "minItems": 4, "maxItems": 4, "items": {"type": "string", "pattern": "^[12]+$", "minLength": 7, "maxLength": 12}}`,
		object("a", text(`"description": "Alike", "x-max-tokens": 30`), "b", text(`"description": "Alike", "x-max-tokens": 21`), "c", text(`"x-max-tokens": 40`)),
	}
	var requests []Request
	for _, source := range sources {
		for seed, temperature := range []float64{0, 0.05, 1} {
			r := request(source, ticket[:90])
			r.Options = schema.Options{Temperature: temperature, Seed: int64(seed)}
			requests = append(requests, r)
		}
	}
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		var passes, rows [2]atomic.Int64
		var engines [2]*Engine
		for i := range engines {
			engines[i] = open(t, m, Config{NoGuesses: i == 0, Observe: func(p PassStats) {
				passes[i].Add(1)
				rows[i].Add(int64(p.Rows))
			}})
		}
		var checks []func()
		for i, r := range requests {
			want, wantUsage := unrounded(t, engines[0], r)
			checks = append(checks, func() {
				got, usage := unrounded(t, engines[1], r)
				if !reflect.DeepEqual(got, want) || usage.PromptTokens != wantUsage.PromptTokens || usage.GeneratedTokens != wantUsage.GeneratedTokens {
					t.Errorf("request %d gives %+v and %+v, and %+v and %+v with no guesses", i, got, usage, want, wantUsage)
				}
			})
			checks[i]()
		}
		plainPasses, guessedPasses, wasted := passes[0].Load(), passes[1].Load(), rows[1].Load()-rows[0].Load()
		if guessedPasses > plainPasses-20 || wasted < 20 || wasted > plainPasses {
			t.Errorf("%d passes became %d, with %d more rows: guesses should be both right and wrong", plainPasses, guessedPasses, wasted)
		}
		var together sync.WaitGroup
		for _, check := range checks[:4] {
			together.Go(check)
		}
		together.Wait()
	})
}
