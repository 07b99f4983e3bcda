package train

import (
	"maps"
	"slices"
	"strings"

	"deg/engine/heads"
	"deg/engine/prompt"
	"deg/engine/readout"
	"deg/engine/tokenizer"
	"deg/schema"
	"deg/weights"
)

func (p part) title() string {
	switch {
	case p.specialty != nil:
		return "heads for this one schema"
	case p.name == heads.WriterPart:
		return "the adapter for generated fields"
	}
	return "heads for any schema"
}

// partsOf enters in a tuned model the parts that the data can train.
func partsOf(d *data, tuned *weights.Tuned, t *tokenizer.Tokenizer) (parts []part, err error) {
	for _, p := range []part{{name: heads.GeneralPart}, {name: heads.WriterPart}} {
		idle := func(e *example) bool { return p.sizeOf(e).rows == 0 }
		p.train, p.heldOut = slices.DeleteFunc(slices.Clone(d.train), idle), slices.DeleteFunc(slices.Clone(d.heldOut), idle)
		switch {
		case len(p.train) == 0:
			continue
		case p.name == heads.WriterPart:
			tuned.Writer = true
		case d.schema == "":
			tuned.General, tuned.GeneralTemperatures, tuned.Temperatures = true, nil, nil
		default:
			if p.name, p.specialty, err = specialise(d, tuned, t); err != nil {
				return nil, err
			}
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func questionKeys(plan *schema.Plan) (keys []string) {
	for _, f := range readout.Questions(plan.Root) {
		keys = append(keys, prompt.FieldKey(f))
	}
	slices.Sort(keys)
	return keys
}

// specialise goes on with the model's specialist for the data's schema, or starts one from its general heads.
func specialise(d *data, tuned *weights.Tuned, t *tokenizer.Tokenizer) (name string, specialty *weights.Specialty, err error) {
	plan := d.train[0].plan
	index := slices.IndexFunc(tuned.Schemas, func(s weights.Specialty) bool {
		other, err := schema.Compile([]byte(s.Schema))
		return err == nil && slices.Equal(questionKeys(other), questionKeys(plan))
	})
	if index < 0 {
		index, tuned.Schemas = len(tuned.Schemas), append(tuned.Schemas, weights.Specialty{})
		for name, array := range maps.Clone(tuned.Arrays) {
			if rest, ok := strings.CutPrefix(name, heads.GeneralPart); ok {
				tuned.Arrays[heads.SchemaPart(index)+rest] = array
			}
		}
	}
	specialty = &tuned.Schemas[index]
	specialty.Schema, specialty.Temperatures, tuned.Temperatures = d.schema, nil, nil
	if specialty.Tokens == nil {
		specialty.Tokens = map[string]int32{}
	}
	labelled, seen := map[string]bool{}, map[*schema.Field]bool{}
	for _, e := range d.train {
		for _, f := range e.asked {
			if !seen[f] {
				labelled[prompt.FieldKey(f)], seen[f] = true, true
			}
		}
	}
	for _, f := range readout.Questions(plan.Root) {
		key := prompt.FieldKey(f)
		if _, has := specialty.Tokens[key]; has || !labelled[key] {
			continue
		}
		// Any token would do. The end of the field's name at least starts with the right meaning.
		words, err := t.Encode(" the " + strings.TrimSpace(f.Name))
		if err != nil {
			return "", nil, err
		}
		token := words[len(words)-1]
		for taken := slices.Collect(maps.Values(specialty.Tokens)); len(taken) < t.Size() && slices.Contains(taken, token); {
			token = (token + 1) % int32(t.Size())
		}
		specialty.Tokens[key] = token
	}
	return heads.SchemaPart(index), specialty, nil
}
