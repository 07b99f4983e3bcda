package heads

import (
	"slices"

	"deg/engine/model"
	"deg/kernels/dense"
)

// Topics is what heads make of some texts as wholes: a context, or each of a decision's options.
type Topics struct {
	directions *Value
	// summary has the mean, the largest and the least of each feature over a context, for a specialist.
	summary *Value
}

// Topics takes a row from Pool for each text.
func (h *Heads) Topics(t *Tape, pooled dense.Matrix) Topics {
	return Topics{directions: t.normed(t.linear(h.topic, t.standardised(Constant(pooled), h.mean.Values, h.scale.Values)), width)}
}

// Context gives the topic of some tokens. Dropout hides whole tokens too, which keeps a small set of texts from being
// learnt by heart.
func (h *Heads) Context(t *Tape, tokens [][]float32) Topics {
	if t != nil && t.Dropout > 0 {
		if kept := slices.DeleteFunc(slices.Clone(tokens), func([]float32) bool { return t.Random.Float64() < t.Dropout*2/3 }); len(kept) > 0 {
			tokens = kept
		}
	}
	summary := dense.New(3, h.features)
	copy(summary.Row(0), Pool(tokens, h.features))
	topic := h.Topics(t, summary.Slice(0, 1))
	if !h.specialised {
		return topic
	}
	largest, least, normed := summary.Row(1), summary.Row(2), make([]float32, h.features)
	copy(largest, summary.Row(0))
	copy(least, summary.Row(0))
	for _, token := range tokens {
		clear(normed)
		addNormed(normed, token, h.features/model.TapCount, 1)
		for i, value := range normed {
			largest[i], least[i] = max(largest[i], value), min(least[i], value)
		}
	}
	// An extreme grows with the text's length, which says little, so each kind is centred.
	for _, extreme := range [][]float32{largest, least} {
		offset := (dense.Dot(extreme, h.scale.Values) - dense.Dot(h.mean.Values, h.scale.Values)) / float32(h.features)
		for i, scale := range h.scale.Values {
			extreme[i] -= offset / scale
		}
	}
	topic.summary = Constant(dense.Of(t.standardised(Constant(summary), h.mean.Values, h.scale.Values).Values, 3*h.features))
	return topic
}

// Likeness gives a column with how close each option is to a context, whatever the question.
func (t *Tape) Likeness(context, options Topics) *Value {
	return t.scaled(t.dots(options.directions, context.directions), 8.0/width)
}

// Rank gives a column with each option's logit from the question's branch alone. For each option it takes a row of
// OptionClues and one of Spellings. A specialist gives a second opinion, from the context alone: each is trained on
// its own, and they are averaged to answer.
func (h *Heads) Rank(t *Tape, question Branches, s Setting, context, options Topics, clues dense.Matrix, spelled *Value) []*Value {
	q := h.query(t, question, s)
	terms := []*Value{
		t.dots(t.beside(t.Likeness(context, options), t.scaled(spelled, logitScale), Constant(clues)), t.gates(h.optionGates, q)),
		t.dots(options.directions, t.scaled(t.linear(h.want, q), 1.0/16)),
	}
	if s.Field == nil {
		return []*Value{t.sum(terms...)}
	}
	terms = append(terms, t.dots(&s.Field.rows.Value, t.beside(t.scaled(question.features, 0.25), q)))
	return []*Value{t.sum(terms...), t.dots(&s.Field.contextRows.Value, context.summary)}
}

// Judge gives a column with what each option's own branch adds to its logit.
func (h *Heads) Judge(t *Tape, options Branches, s Setting) *Value {
	return t.linear(h.verdict, h.query(t, options, s))
}
