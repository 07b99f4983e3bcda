package readout

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"deg/engine/heads"
	"deg/kernels"
	"deg/schema"
	"deg/weights"
)

// Tuning is what a tuned model adds to the stock readouts. Its zero value adds nothing.
type Tuning struct {
	temperatures weights.Temperatures
	general      *Skill
	specialists  []*Skill
	writer       int32 // the adapter for generated fields
}

// Skill is heads with the adapter that they were trained with.
type Skill struct {
	Heads   *heads.Heads
	store   *heads.Store
	adapter int32
	// fields has the questions of a specialist's schema by their keys. One that it was not trained on is zero.
	fields map[string]specialField
	// plans keeps what it has of the plans that it lately served, since a key takes a hash of all a field's options.
	plans        *lru.Cache[*schema.Plan, *specialist]
	temperatures weights.Temperatures
	options      topicCache
}

// NewSkill reads or draws heads, for the adapter with the given id.
func NewSkill(store *heads.Store, features int, adapter int32) *Skill {
	return &Skill{Heads: heads.New(store, features), store: store, adapter: adapter, options: newTopicCache()}
}

// questionFor gives the field that words what is asked of f itself. That is f, but for a list's rows and for the
// mention of an object that may be absent.
func questionFor(f *schema.Field) *schema.Field {
	switch {
	case f.Mode == schema.List && f.Item.Mode != schema.Generate:
		hinge, _ := anchorField(f.Item)
		return listQuestion(f, hinge)
	case needsMention(f):
		return mentionOf(f)
	}
	return f
}

// Questions lists the fields that stand for all that can be asked in filling f.
func Questions(f *schema.Field) (asked []*schema.Field) {
	if f.Mode == schema.List {
		asked = Questions(f.Item)
	}
	if q := questionFor(f); q.Options != nil || q.Mode == schema.Extract {
		asked = append(asked, q)
	}
	for _, member := range f.Fields {
		asked = append(asked, Questions(member)...)
	}
	return asked
}

// LoadTuning adds a tuned model's adapters to a program that has so many, and counts them.
func LoadTuning(tuned *weights.Tuned, p *kernels.Program, vocabulary int, adapters *int32) (*Tuning, error) {
	t := &Tuning{temperatures: tuned.Temperatures}
	open := func(part string) *heads.Store {
		store := &heads.Store{Arrays: tuned.Arrays, Part: part}
		*adapters++
		store.Adapter(p, *adapters)
		return store
	}
	skill := func(part string) *Skill {
		store := open(part)
		return NewSkill(store, p.FeatureWidth(), *adapters)
	}
	if tuned.General {
		if t.general = skill(heads.GeneralPart); t.general.store.Err != nil {
			return nil, t.general.store.Err
		}
		t.general.temperatures = tuned.GeneralTemperatures
	}
	for i, specialty := range tuned.Schemas {
		t.specialists = append(t.specialists, skill(heads.SchemaPart(i)))
		if err := t.specialists[i].Specialise(specialty, vocabulary); err != nil {
			return nil, err
		}
	}
	if tuned.Writer {
		if err := open(heads.WriterPart).Err; err != nil {
			return nil, err
		}
		t.writer = *adapters
	}
	return t, nil
}

// asking is how a skill is asked about a field.
type asking struct {
	*Skill
	special specialField // zero for general heads
}

// skillFor gives the heads that answer a field, if any do.
func (j *Job) skillFor(f *schema.Field) (a asking, found bool) {
	if j.specialist != nil {
		if special := j.specialist.fieldFor(f); special.Field != nil {
			return asking{j.specialist.Skill, special}, true
		}
	}
	return asking{Skill: j.tuning.general}, j.tuning.general != nil
}

func (j *Job) question(a asking, name, description, subject string) ([]int32, error) {
	if a.special.Field != nil {
		return []int32{a.special.token}, nil
	}
	return j.Question(name, description, subject)
}
