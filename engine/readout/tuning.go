package readout

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"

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
	store   *heads.Store
	adapter int32
	// fields holds the questions that a specialist was trained on, and known the fields of its schema.
	fields       map[string]specialField
	known        map[string]bool
	temperatures weights.Temperatures
	options      topicCache
}

// topicCache keeps what heads have made of decisions' options, of which each takes a kilobyte.
type topicCache struct {
	cache *otter.Cache[topicKey, heads.Topics]
}

type topicKey struct {
	choices [sha256.Size]byte
	options uint32
}

func newTopicCache() topicCache {
	const mostOptions = 1 << 15
	return topicCache{otter.Must(&otter.Options[topicKey, heads.Topics]{
		MaximumWeight: mostOptions,
		Weigher:       func(key topicKey, _ heads.Topics) uint32 { return key.options },
	})}
}

func (t topicCache) Get(c *prompt.Choices) (heads.Topics, bool) {
	return t.cache.GetIfPresent(topicKey{c.Key, uint32(len(c.Outcomes))})
}

func (t topicCache) Add(c *prompt.Choices, topics heads.Topics) {
	t.cache.Set(topicKey{c.Key, uint32(len(c.Outcomes))}, topics)
}

type specialField struct {
	*heads.Field
	token int32
}

// NewSkill reads or draws heads, for the adapter with the given id.
func NewSkill(store *heads.Store, features int, adapter int32) *Skill {
	return &Skill{Heads: heads.New(store, features), store: store, adapter: adapter, options: newTopicCache()}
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
		if s.known[key] = true; s.store.Err != nil {
			break
		}
	}
	s.addNameless(Questions(plan.Root))
	return s.store.Err
}

// namelessKey is the key of a decision as Decisions and SystemOne ask it: by its description and options alone.
func namelessKey(f *schema.Field) string {
	nameless := *f
	nameless.Name, nameless.Pointer = "", ""
	return prompt.FieldKey(&nameless)
}

// addNameless lets the trained decisions be asked with no name, where that leaves no doubt which is meant.
func (s *Skill) addNameless(questions []*schema.Field) {
	alike := map[string][]*schema.Field{}
	for _, f := range questions {
		if f.Options != nil && f.Description != "" {
			alike[namelessKey(f)] = append(alike[namelessKey(f)], f)
		}
	}
	for key, fields := range alike {
		if special, trained := s.fields[prompt.FieldKey(fields[0])]; trained && len(fields) == 1 {
			s.fields[key], s.known[key] = special, true
		}
	}
}

// keyOf gives the key under which a specialist would know a field.
func (s *Skill) keyOf(f *schema.Field) string {
	key := prompt.FieldKey(f)
	if !s.known[key] && strings.TrimSpace(f.Name) == "" {
		return namelessKey(f)
	}
	return key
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

// specialistFor gives the newest specialist whose schema has all of a plan's questions, in any order.
func (t *Tuning) specialistFor(plan *schema.Plan) *Skill {
	for _, s := range slices.Backward(t.specialists) {
		if !slices.ContainsFunc(Questions(plan.Root), func(f *schema.Field) bool { return !s.known[s.keyOf(f)] }) {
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
		if special, trained := j.specialist.fields[j.specialist.keyOf(f)]; trained {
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
