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

// The two long stages of training, which index shares.
const (
	firstStage = iota
	secondStage
)

// shares are a source's weights in each stage. They sum to about 40,000 in the first and 36,000 in the second.
type shares [2]int

// feed is a source that is being drawn from. Each has its own random stream, so changing one leaves the others as they were.
type feed struct {
	name   string
	shares shares
	draw   func(stage int) record
}

// mixer draws the stages in turn, each going on where the last stopped.
type mixer struct {
	feeds []feed
	pools []*pool
	order dice
}

func newMixer(folder string, seed uint64) (*mixer, error) {
	g, err := loadGrammar()
	if err != nil {
		return nil, err
	}
	m := &mixer{order: newDice(seed, "order")}
	for _, s := range sources {
		all, err := s.read(filepath.Join(folder, s.file()+".jsonl.gz"))
		if err != nil {
			return nil, err
		}
		p := &pool{source: s, grammar: g, dice: newDice(seed, s.name), records: all}
		shuffle(p.dice, all)
		m.pools, m.feeds = append(m.pools, p), append(m.feeds, feed{s.name, s.shares, p.draw})
	}
	for _, t := range g.tasks {
		draw := g.drawer(t, newDice(seed, t.name))
		m.feeds = append(m.feeds, feed{"made_" + t.name, t.shares, func(int) record { return draw() }})
	}
	return m, nil
}

// lastShares are what the short last stage adds to the second's: fields that stand side by side and look alike.
var lastShares = map[string]int{"made_address": 12000, "made_dates": 5000, "made_contact": 3500, "made_values": 3500, "made_bill": 2000}

// mix draws about total records by a stage's shares and some more.
func (m *mixer) mix(stage, total int, more map[string]int) (mixed []record, tallies []tally) {
	sum := 0
	for _, f := range m.feeds {
		sum += f.shares[stage] + more[f.name]
	}
	for _, f := range m.feeds {
		t, share := tally{source: f.name}, f.shares[stage]+more[f.name]
		for i := range (share*total + sum/2) / sum {
			r := f.draw(stage)
			r.ID = fmt.Sprintf("%s-%d", r.ID, i)
			if plan, err := check(r); err != nil {
				t.unusable++
			} else {
				t.add(r.Context, plan)
				mixed = append(mixed, r)
			}
		}
		if share > 0 {
			tallies = append(tallies, t)
		}
	}
	shuffle(m.order, mixed)
	return mixed, tallies
}

// spare takes decisions on public texts that have not been drawn, and withholds those texts from later stages. The model's
// own held-out records are a third templates, which it answers too well to show how sure it should be of people's writing.
func (m *mixer) spare(mostOfOneKind int) (kept []record, tallies []tally) {
	seen, withheld := map[string]bool{}, map[string]bool{}
	for _, p := range m.pools {
		for _, r := range p.records[:min(p.drawn, len(p.records))] {
			seen[opening(r)] = true
		}
	}
	for _, p := range m.pools {
		t, counts := tally{source: p.name}, map[schema.Mode]int{}
		unseen := p.records[min(p.drawn, len(p.records)):]
		// Half is left for the second stage.
		for _, r := range unseen[:min(len(unseen)/2, 10*mostOfOneKind)] {
			if seen[opening(r)] || withheld[opening(r)] {
				continue
			}
			asked := p.ask(r, true, p.traits)
			plan, err := check(asked)
			if err != nil {
				continue
			}
			i := slices.IndexFunc(plan.Fields(), func(f *schema.Field) bool { return f.Options != nil })
			if i >= 0 && counts[plan.Fields()[i].Mode] < mostOfOneKind {
				counts[plan.Fields()[i].Mode]++
				t.add(asked.Context, plan)
				kept, withheld[opening(r)] = append(kept, asked), true
			}
		}
		if t.records > 0 {
			tallies = append(tallies, t)
		}
	}
	for _, p := range m.pools {
		p.records = slices.DeleteFunc(p.records, func(r record) bool { return withheld[opening(r)] })
	}
	return kept, tallies
}

// opening identifies a text by its start, which the records cut from one dialogue or passage have in common.
func opening(r record) string { return strings.ToLower(r.Context[:min(len(r.Context), 100)]) }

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
