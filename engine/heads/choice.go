package heads

import (
	"deg/kernels/dense"
)

// Topics is what heads make of some texts as wholes: a context, or each of a decision's options.
type Topics struct{ features, directions *Value }

// Topics takes a row from Pool for each text.
func (h *Heads) Topics(t *Tape, pooled dense.Matrix) Topics {
	standard := t.standardised(Constant(pooled), h.mean.Values, h.scale.Values)
	return Topics{standard, t.normed(t.linear(h.topic, standard), width)}
}

// Compact drops what only a context needs, for options that are kept between requests.
func (o Topics) Compact() Topics { return Topics{directions: o.directions} }

// Likeness gives a column with how close each option is to a context, whatever the question.
func (t *Tape) Likeness(context, options Topics) *Value {
	return t.scaled(t.dots(options.directions, context.directions), 8.0/width)
}

// Rank gives a column with each option's logit from the question's branch alone. For each option it takes a row of
// OptionClues and one of Spellings.
func (h *Heads) Rank(t *Tape, question Branches, s Setting, context, options Topics, clues dense.Matrix, spelled *Value) *Value {
	q := h.query(t, question, s)
	terms := []*Value{
		t.dots(t.beside(t.Likeness(context, options), spelled, Constant(clues)), t.gates(h.optionGates, q)),
		t.dots(options.directions, t.scaled(t.linear(h.want, q), 1.0/16)),
	}
	if s.Field != nil {
		terms = append(terms, t.dots(&s.Field.rows.Value, t.beside(context.features, t.scaled(question.features, 0.25), q)))
	}
	return t.sum(terms...)
}

// Judge gives a column with what each option's own branch adds to its logit.
func (h *Heads) Judge(t *Tape, options Branches, s Setting) *Value {
	return t.linear(h.verdict, h.query(t, options, s))
}
