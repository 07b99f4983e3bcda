package readout

import (
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"deg/engine/heads"
	"deg/engine/prompt"
	"deg/schema"
	"deg/weights"
)

type specialField struct {
	*heads.Field
	token int32
}

// Specialise makes a skill answer one schema, with one token for each question.
func (s *Skill) Specialise(specialty weights.Specialty, vocabulary int) error {
	plan, err := schema.Compile([]byte(specialty.Schema))
	if err != nil {
		return fmt.Errorf("the schema that the model is specialised to: %w", err)
	}
	const recentPlans = 64
	s.fields, s.temperatures = map[string]specialField{}, specialty.Temperatures
	s.plans, _ = lru.New[*schema.Plan, *specialist](recentPlans) // fails only for a size below 1
	for _, f := range Questions(plan.Root) {
		key := prompt.FieldKey(f)
		token, trained := specialty.Tokens[key]
		if token < 0 || int(token) >= vocabulary {
			return fmt.Errorf("the tuned model's token %d is not in the base model's vocabulary", token)
		}
		if _, known := s.fields[key]; !trained {
			s.fields[key] = specialField{}
		} else if !known {
			outcomes, absent := prompt.Canonical(f)
			if absent && f.Options != nil {
				outcomes = append(outcomes, len(f.Options))
			}
			s.fields[key] = specialField{s.Heads.Field(key, len(outcomes)), token}
		}
		if s.store.Err != nil {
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
		if special := s.fields[prompt.FieldKey(fields[0])]; special.Field != nil && len(fields) == 1 {
			s.fields[key] = special
		}
	}
}

// lookUp finds a question in a specialist's schema.
func (s *Skill) lookUp(f *schema.Field) (special specialField, known bool) {
	if special, known = s.fields[prompt.FieldKey(f)]; !known && strings.TrimSpace(f.Name) == "" {
		special, known = s.fields[namelessKey(f)]
	}
	return special, known
}

// specialist is a skill whose schema has all of one plan's questions.
type specialist struct {
	*Skill
	asked map[*schema.Field]specialField
}

// specialistFor gives the newest specialist for a plan, whatever the order of its questions, or nil.
func (t *Tuning) specialistFor(plan *schema.Plan) *specialist {
	for _, s := range slices.Backward(t.specialists) {
		if found := s.match(plan); found != nil {
			return found
		}
	}
	return nil
}

// TrainedSchema reports whether heads for one schema answer the job. It is nil if the model has none.
func (j *Job) TrainedSchema() *bool {
	if len(j.tuning.specialists) == 0 {
		return nil
	}
	return new(j.specialist != nil)
}

// match keeps only the plans that fit. Another schema is told by its first strange question.
func (s *Skill) match(plan *schema.Plan) *specialist {
	if found, kept := s.plans.Get(plan); kept {
		return found
	}
	found := &specialist{s, map[*schema.Field]specialField{}}
	for _, f := range Questions(plan.Root) {
		special, known := s.lookUp(f)
		if !known {
			return nil
		}
		found.asked[f] = special
	}
	s.plans.Add(plan, found)
	return found
}

// fieldFor has to look up only the questions of lists and mentions, which are made anew each time.
func (s *specialist) fieldFor(f *schema.Field) specialField {
	special, kept := s.asked[f]
	if !kept && (f.Options != nil || f.Mode == schema.Extract) {
		special, _ = s.lookUp(f)
	}
	return special
}
