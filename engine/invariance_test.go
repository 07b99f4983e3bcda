package engine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"deg/engine/model/synthetic"
	"deg/schema"
)

// Two pages and a bit, so that the cache and the grid both matter.
var ticket = "Order AB-1234 was charged twice on 5 March 2024.\n2 lamps at $19.50\n3 cables at $4.25\n" +
	strings.Repeat("Please refund the card today, thanks. ", 6)

const writtenField = `{"type": "string", "x-generate": true, "x-max-tokens": 8}`

// everyMode is names and schemas in turn.
var everyMode = []string{
	"department", `{"enum": ["billing", "technical", "sales", "card_arrival"]}`,
	"urgent", `{"type": ["boolean", "null"]}`,
	"stars", `{"type": "integer", "minimum": 1, "maximum": 5}`,
	"tags", `{"type": "array", "items": {"enum": ["refund", "card", "price"]}}`,
	"id", `{"type": "string"}`,
	"total", `{"type": "number"}`,
	"either", `{"anyOf": [{"type": "integer"}, {"type": "boolean"}]}`,
	"lines", `{"type": "array", "minItems": 2, "maxItems": 2, "items": ` + object("price", `{"type": "number"}`, "gift", `{"type": "boolean"}`) + `}`,
}

// unrounded gives the answers as the readouts left them.
func unrounded(t *testing.T, e *Engine, r Request) (*schema.Answer, Usage) {
	answer, usage, err := e.answer(t.Context(), must(e.Prepare(r)))
	if err != nil {
		t.Error(err)
	}
	return answer, usage
}

func TestAnswersAreTheSameBitsHoweverTheyAreRun(t *testing.T) {
	source := object(append(slices.Clone(everyMode), "reply", writtenField)...)
	requests := []Request{request(source, ticket), request(source, ticket), request(source, ticket[:100]), request(source, "7 or 8")}
	requests[1].Options = schema.Options{Temperature: 1, Seed: 7}
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		var want []*schema.Answer
		var wantUsage []Usage
		alone := open(t, m, Config{})
		for _, r := range requests {
			answer, usage := unrounded(t, alone, r)
			want, wantUsage = append(want, answer), append(wantUsage, usage)
		}
		same := func(how string, e *Engine, i int) Usage {
			got, usage := unrounded(t, e, requests[i])
			if !reflect.DeepEqual(got, want[i]) || usage.PromptTokens != wantUsage[i].PromptTokens {
				t.Errorf("request %d has other answers or usage %s", i, how)
			}
			return usage
		}
		same("once the blank context is known", alone, 0)

		var shared atomic.Bool
		busy := open(t, m, Config{Threads: 3, CacheBytes: 1 << 30, Observe: func(p PassStats) { shared.CompareAndSwap(false, p.Trees > 1) }})
		var all sync.WaitGroup
		for i := range requests {
			all.Go(func() { same("in a batch on three threads", busy, i) })
		}
		if all.Wait(); !shared.Load() {
			t.Error("no pass was shared")
		}
		if usage := same("from the cache", busy, 0); usage.CachedTokens <= wantUsage[1].CachedTokens {
			t.Errorf("%d tokens were cached, no more than with the cache off", usage.CachedTokens)
		}
	})
}

func TestOtherFieldsChangeNoAnswer(t *testing.T) {
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		e := open(t, m, Config{CacheBytes: 1 << 30})
		together, _ := unrounded(t, e, request(object(everyMode...), ticket))
		for i, want := range together.Children {
			if alone, _ := unrounded(t, e, request(object(everyMode[2*i:2*i+2]...), ticket)); !reflect.DeepEqual(alone.Children[0], want) {
				t.Errorf("%s is %+v alone and %+v among others", everyMode[2*i], alone.Children[0], want)
			}
		}
	})
}

func TestOptionOrderChangesNoAnswer(t *testing.T) {
	few := []string{`"billing"`, `"technical"`, `"sales"`, `"a_b"`, `"a b"`, `1`, `"1"`}
	many := slices.Clone(few)
	for i := range 20 {
		many = append(many, fmt.Sprintf(`"option %d"`, i))
	}
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		// Each order has an engine of its own, or the second would find the first one's prompts in the cache.
		engines := []*Engine{open(t, m, Config{}), open(t, m, Config{})}
		for _, options := range [][]string{few, many} {
			var outcomes [2]map[string]any
			for i, e := range engines {
				enum := `{"enum": [` + strings.Join(options, ", ") + `]}`
				r := request(object("one", enum, "some", `{"type": "array", "minItems": 2, "maxItems": 3, "items": `+enum+`}`), ticket[:60])
				answer, _ := unrounded(t, e, r)
				outcomes[i] = map[string]any{}
				for at, entry := range must(r.Plan.Assemble(r.Text, answer, r.Options)).Entries {
					for o, option := range entry.Field.Options {
						outcomes[i][entry.Pointer+option.Value] = []any{
							answer.Children[at].Probabilities[o], entry.Probabilities[o], entry.Confidence, slices.Contains(entry.Picked, o),
						}
					}
				}
				slices.Reverse(options)
			}
			for key, want := range outcomes[0] {
				if !reflect.DeepEqual(outcomes[1][key], want) {
					t.Errorf("%s of %d options is %v, and %v when they are reversed", key, len(options), want, outcomes[1][key])
				}
			}
		}
	})
}

func TestOnlySamplingFollowsTheSeed(t *testing.T) {
	eachModel(t, func(t *testing.T, m synthetic.Model) {
		e := open(t, m, Config{})
		for temperature, want := range map[float64]int{0: 1, 2: 3} {
			texts := map[string]bool{}
			for seed := range int64(3) {
				r := request(writtenField, "Refund today!")
				r.Options = schema.Options{Temperature: temperature, Seed: seed}
				texts[string(fill(t, e, r).Value)] = true
			}
			if len(texts) != want {
				t.Errorf("three seeds at temperature %g give %v, want %d texts", temperature, texts, want)
			}
		}
	})
}
