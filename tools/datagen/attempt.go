package datagen

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"deg/engine/records"
	"deg/schema"
	"deg/tools/datagen/teacher"
)

// attempt is one try at a record. What it asks follows from the seed, its index and the replies so far, which is what
// lets a later run replay it from the journal.
type attempt struct {
	*run
	ctx     context.Context
	index   int
	random  *rand.Rand
	session teacher.Session
	outcome outcome
}

// outcome is what an attempt came to: a record, or a reason.
type outcome struct {
	Record *records.Record `json:"record,omitempty"`
	Split  string          `json:"split,omitempty"`
	// Traits are what the manifest counts kept records by.
	Traits map[string]string `json:"traits,omitempty"`

	Dropped       teacher.Reason         `json:"dropped,omitempty"`
	Detail        string                 `json:"detail,omitempty"`
	DroppedFields map[teacher.Reason]int `json:"dropped_fields,omitempty"`
}

// drop makes a reason the outcome. Any other error comes back, to end the run.
func (o *outcome) drop(err error) error {
	reason, ok := errors.AsType[teacher.Reason](err)
	if !ok {
		return err
	}
	o.Record, o.Dropped, o.Detail = nil, reason, err.Error()
	return nil
}

// dropField counts a field that is left out for a reason.
func (a *attempt) dropField(err error) {
	reason, _ := errors.AsType[teacher.Reason](err)
	a.outcome.DroppedFields[reason]++
	a.outcome.Detail = err.Error()
}

func hash(parts ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return binary.LittleEndian.Uint64(sum[:])
}

// deal gives card number turn of a deck that is shuffled anew whenever it runs out. Each card thus comes equally
// often, and decks of different names are independent.
func deal[T any](seed uint64, name string, deck []T, turn int) T {
	return deck[rand.New(rand.NewPCG(seed, hash(name, turn/len(deck)))).Perm(len(deck))[turn%len(deck)]]
}

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// author and checker are different teachers wherever there are two.
func (a *attempt) author() *teacher.Client  { return a.teachers[a.index%len(a.teachers)] }
func (a *attempt) checker() *teacher.Client { return a.teachers[(a.index+1)%len(a.teachers)] }

func (a *attempt) ask(c *teacher.Client, p teacher.Prompt, into any) error {
	return a.session.Ask(a.ctx, c, p, into)
}

// poll gives the voters' mean distribution, if each of them finds the gold option likelier than any other.
func (a *attempt) poll(voters []*teacher.Client, ballot teacher.Ballot, gold int) ([]float64, error) {
	mean := make([]float64, len(ballot.Options))
	for _, voter := range voters {
		shares, err := a.session.Vote(a.ctx, voter, ballot)
		if err != nil {
			return nil, err
		}
		for i, share := range shares {
			if i != gold && share >= shares[gold] {
				return nil, because(votersDisagree, "%s gave %.40q %.2f and the gold %.40q %.2f, on %.120q",
					voter, ballot.Options[i].Label, share, ballot.Options[gold].Label, shares[gold], ballot.Question)
			}
			mean[i] += share / float64(len(voters))
		}
	}
	return schema.RoundProbabilities(mean), nil
}

// confirm polls on a decided field, and gives it the voters' distribution as its soft target.
func (a *attempt) confirm(voters []*teacher.Client, text string, l *label) error {
	ballot := teacher.Ballot{Text: text, Question: question(l.field), Kind: ballotKinds[l.field.Mode]}
	for _, option := range l.field.Options {
		ballot.Options = append(ballot.Options, teacher.Option{Label: option.Key, Description: option.Description})
	}
	if ballot.Kind == teacher.YesNo {
		ballot.Options = noAndYes
	}
	mean, err := a.poll(voters, ballot, l.answer.Picked[0])
	l.soft = map[string]float64{}
	for i, share := range mean {
		l.soft[l.field.Options[i].Key] = share
	}
	return err
}

var (
	ballotKinds = map[schema.Mode]teacher.Kind{schema.Choice: teacher.Choice, schema.YesNo: teacher.YesNo, schema.Score: teacher.Score}
	noAndYes    = []teacher.Option{{Label: "no"}, {Label: "yes"}}
)

// keep makes the attempt's record. A nil source stands for the schema that the labels' properties make up.
func (a *attempt) keep(text string, from document, source []byte, labels []*label) {
	var properties, expect teacher.Object
	soft := map[string]map[string]float64{}
	for _, l := range labels {
		properties, expect = properties.With(l.field.Key, l.property), expect.With(l.field.Key, l.gold)
		if l.soft != nil {
			soft[l.field.Key] = l.soft
		}
	}
	if source == nil {
		source = teacher.JSON(objectOf(properties))
	}
	a.outcome.Record = &records.Record{
		ID: fmt.Sprintf("%s-%d-%d", a.Pipeline, a.Seed, a.index), Source: "datagen-" + a.Pipeline,
		Context: text, Schema: source, Expect: teacher.JSON(expect),
		License: from.license, URL: from.url, LabelledBy: records.ModelLabelled,
	}
	if len(soft) > 0 {
		a.outcome.Record.Soft = teacher.JSON(soft)
	}
}
