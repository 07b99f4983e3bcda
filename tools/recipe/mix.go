package main

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path/filepath"
	"regexp"

	"deg/engine/records"
	"deg/schema"
)

// record is a line of the training file.
type record = records.Record

// tally is what one source adds to the mix. Unusable records are those that fail check.
type tally struct {
	source                                                 string
	records, unusable, fields, context, questions, options int
}

const mostContextTokens = 480

// mix draws about total records. Each source has its own random stream, so changing one leaves the others as they were.
func mix(folder string, seed uint64, total int) (mixed []record, tallies []tally, err error) {
	g, err := loadGrammar()
	if err != nil {
		return nil, nil, err
	}
	shares := 0
	for _, s := range sources {
		shares += s.share
	}
	for _, t := range g.tasks {
		shares += t.share
	}
	take := func(name string, share int, draw func() record) {
		t := tally{source: name}
		for i := range (share*total + shares/2) / shares {
			r := draw()
			r.ID = fmt.Sprintf("%s-%d", r.ID, i)
			if plan, err := check(r); err != nil {
				t.unusable++
			} else {
				t.add(r.Context, plan)
				mixed = append(mixed, r)
			}
		}
		tallies = append(tallies, t)
	}
	for _, s := range sources {
		pool, err := s.read(filepath.Join(folder, s.file()+".jsonl.gz"))
		if err != nil {
			return nil, nil, err
		}
		take(s.name, s.share, s.drawer(pool, g, newDice(seed, s.name)))
	}
	for _, t := range g.tasks {
		d := newDice(seed, t.name)
		take("made_"+t.name, t.share, func() record { return g.generate(t, d) })
	}
	shuffle(newDice(seed, "order"), mixed)
	return mixed, tallies, nil
}

func (t *tally) add(context string, plan *schema.Plan) {
	t.records++
	t.context += tokens(context)
	for _, f := range plan.Fields() {
		t.fields++
		t.questions += tokens(f.Name) + tokens(f.Description)
		for _, o := range f.Options {
			t.options += tokens(o.Label) + tokens(o.Description)
		}
	}
}

// Small models' tokenizers split digits singly, and capitals into short runs.
var tokenLike = regexp.MustCompile(`[A-Z]?[a-z]{1,9}|[A-Z]{1,3}|[^ ]`)

func tokens(text string) int { return len(tokenLike.FindAllStringIndex(text, -1)) }

type dice struct{ *rand.Rand }

func newDice(seed uint64, stream string) dice {
	hash := fnv.New64a()
	hash.Write([]byte(stream))
	return dice{rand.New(rand.NewPCG(seed, hash.Sum64()))}
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

func shuffle[T any](d dice, list []T) {
	d.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}
