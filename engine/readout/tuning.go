package readout

import (
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"deg/engine/heads"
	"deg/engine/prompt"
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
	adapter int32
	// fields holds the questions that a specialist was trained on, and known the fields of its schema.
	fields       map[string]specialField
	known        map[string]bool
	temperatures weights.Temperatures
	options      *lru.Cache[*prompt.Choices, heads.Topics]
}

type specialField struct {
	*heads.Field
	token int32
}

// NewSkill reads or draws heads, for the adapter with the given id.
func NewSkill(store *heads.Store, features int, adapter int32) *Skill {
	options, _ := lru.New[*prompt.Choices, heads.Topics](1024) // fails only for a size under 1
	return &Skill{Heads: heads.New(store, features), adapter: adapter, options: options}
}

// Specialise makes a skill answer one schema, with one token for each question.
func (s *Skill) Specialise(specialty weights.Specialty, vocabulary int) error {
	plan, err := schema.Compile([]byte(specialty.Schema))
	if err != nil {
		return fmt.Errorf("the schema that the model is specialised to: %w", err)
	}
	s.fields, s.known, s.temperatures = map[string]specialField{}, map[string]bool{}, specialty.Temperatures
	for _, f := range Questions(plan.Root) {
		key := prompt.FieldKey(f)
		token, trained := specialty.Tokens[key]
		if token < 0 || int(token) >= vocabulary {
			return fmt.Errorf("the tuned model's token %d is not in the base model's vocabulary", token)
		}
		if trained && !s.known[key] {
			outcomes, absent := prompt.Canonical(f)
			if absent && f.Options != nil {
				outcomes = append(outcomes, len(f.Options))
			}
			s.fields[key] = specialField{s.Heads.Field(key, len(outcomes)), token}
		}
		s.known[key] = true
	}
	return nil
}

// Questions lists the fields that stand for all that can be asked in filling f.
func Questions(f *schema.Field) (asked []*schema.Field) {
	switch {
	case f.Options != nil || f.Mode == schema.Extract:
		asked = append(asked, f)
	case f.Mode == schema.List && f.Item.Mode != schema.Generate:
		hinge, _ := anchorField(f.Item)
		asked = append(Questions(f.Item), listQuestion(f, hinge))
	case needsMention(f):
		asked = append(asked, mentionOf(f))
	}
	for _, member := range f.Fields {
		asked = append(asked, Questions(member)...)
	}
	return asked
}

// LoadTuning adds a tuned model's adapters to a program that has so many, and counts them.
func LoadTuning(tuned *weights.Tuned, p *kernels.Program, vocabulary int, adapters *int32) (*Tuning, error) {
	t := &Tuning{temperatures: tuned.Temperatures}
	var stores []*heads.Store
	open := func(part string) *heads.Store {
		store := &heads.Store{Arrays: tuned.Arrays, Part: part}
		*adapters, stores = *adapters+1, append(stores, store)
		store.Adapter(p, *adapters)
		return store
	}
	skill := func(part string) *Skill {
		store := open(part)
		return NewSkill(store, p.FeatureWidth(), *adapters)
	}
	if tuned.General {
		t.general = skill(heads.GeneralPart)
		t.general.temperatures = tuned.GeneralTemperatures
	}
	for i, specialty := range tuned.Schemas {
		t.specialists = append(t.specialists, skill(heads.SchemaPart(i)))
		if err := t.specialists[i].Specialise(specialty, vocabulary); err != nil {
			return nil, err
		}
	}
	if tuned.Writer {
		open(heads.WriterPart)
		t.writer = *adapters
	}
	for _, store := range stores {
		if store.Err != nil {
			return nil, store.Err
		}
	}
	return t, nil
}

// specialistFor gives the newest specialist whose schema has all of a plan's questions, in any order.
func (t *Tuning) specialistFor(plan *schema.Plan) *Skill {
	for _, s := range slices.Backward(t.specialists) {
		if !slices.ContainsFunc(Questions(plan.Root), func(f *schema.Field) bool { return !s.known[prompt.FieldKey(f)] }) {
			return s
		}
	}
	return nil
}

// asking is how a skill is asked about a field.
type asking struct {
	*Skill
	special specialField // zero for general heads
}

// skillFor gives the heads that answer a field, if any do.
func (j *Job) skillFor(f *schema.Field) (a asking, found bool) {
	if j.specialist != nil {
		if special, trained := j.specialist.fields[prompt.FieldKey(f)]; trained {
			return asking{j.specialist, special}, true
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
