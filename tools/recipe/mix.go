package main

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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

// mix draws about total records, and extra ones of some sources. Each source has its own random stream, so changing
// one leaves the others as they were.
func mix(folder string, seed uint64, total int, extra map[string]int) (mixed []record, tallies []tally, err error) {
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
	found := map[string]bool{}
	take := func(name string, share int, draw func() record) {
		t := tally{source: name}
		for i := range (share*total+shares/2)/shares + extra[name] {
			r := draw()
			r.ID = fmt.Sprintf("%s-%d", r.ID, i)
			if plan, err := check(r); err != nil {
				t.unusable++
			} else {
				t.add(r.Context, plan)
				mixed = append(mixed, r)
			}
		}
		if tallies = append(tallies, t); t.records > 0 {
			found[name] = true
		}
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
	for name := range extra {
		if !found[name] {
			return nil, nil, fmt.Errorf("there is no source %q to add records of", name)
		}
	}
	shuffle(newDice(seed, "order"), mixed)
	return mixed, tallies, nil
}

// spare picks, from another mix, decisions on public texts that a mix lacks. The model's own held-out records are
// a third templates, which it answers too well to show how sure it should be of people's writing.
func spare(mixed, others []record) (kept []record) {
	const mostOfOneKind = 60
	published := func(r record) string { return r.ID[:strings.LastIndexByte(r.ID, '-')] }
	used, counts := map[string]bool{}, map[string]int{}
	for _, r := range mixed {
		used[published(r)], used[r.Context] = true, true
	}
	for _, r := range others {
		if r.LabelledBy == records.ModelLabelled || used[published(r)] || used[r.Context] {
			continue
		}
		plan, _ := check(r) // mix has checked it
		if i := slices.IndexFunc(plan.Fields(), func(f *schema.Field) bool { return f.Options != nil }); i >= 0 {
			kind := r.Source + string(plan.Fields()[i].Mode)
			if counts[kind]++; counts[kind] <= mostOfOneKind {
				kept, used[published(r)] = append(kept, r), true
			}
		}
	}
	return kept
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
