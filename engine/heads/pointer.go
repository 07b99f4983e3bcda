package heads

import (
	"deg/engine/model"
	"deg/kernels/dense"
)

// Words is what heads make of a text's words, whatever the question.
type Words struct{ keys, hidden *Value }

// Words takes the features of each word's tokens. The trunk has seen only what comes before a word, so what follows
// is added here: the next word, and a running summary of the rest.
func (h *Heads) Words(t *Tape, words [][][]float32) Words {
	features, tap := dense.New(len(words), h.features), h.features/model.TapCount
	for i, tokens := range words {
		for _, token := range tokens {
			addNormed(features.Row(i)[:tap], token, tap, 1/float32(len(tokens)))
		}
		addNormed(features.Row(i)[tap:], tokens[len(tokens)-1][tap:], tap, 1)
	}
	z := t.linear(h.word, t.standardised(Constant(features), h.mean.Values, h.scale.Values))
	ahead := t.linear(h.ahead, z)
	rest := t.recalled(ahead.columns(0, narrow), ahead.columns(narrow, 2*narrow))
	around := t.joined(shifted{z, -1}, shifted{z, 0}, shifted{z, 1}, shifted{rest, 1})
	u := t.normed(t.sum(z, t.linear(h.mixOut, t.relu(t.linear(h.mix, around)))), width)
	return Words{keys: t.joined(shifted{u, 0}, shifted{t.normed(z, width), -1}), hidden: t.linear(h.wordHidden, u)}
}

// Part gives some of the words.
func (w Words) Part(from, to int) Words { return Words{w.keys.Part(from, to), w.hidden.Part(from, to)} }

// Anchor stands for the span from one word to another.
func (h *Heads) Anchor(t *Tape, w Words, first, last int) *Value {
	u := w.keys.columns(0, width)
	return t.linear(h.anchor, t.beside(u.Part(first, first+1), u.Part(last, last+1)))
}

// Point gives each word's Start, End and Inside for a question, and the score of giving no span. It takes a row of
// WordClues for each word, and a column of the trunk's logits for each as the answer's beginning.
func (h *Heads) Point(t *Tape, question Branches, s Setting, w Words, clues dense.Matrix, spelled *Value) (scores, none *Value) {
	q, facts := h.query(t, question, s), Constant(clues)
	matched := t.dots(w.keys, t.scaled(t.linear(h.match, q), 1.0/32).folded(roles))
	padding := Constant(dense.New(clues.Rows, 7)) // to a whole vector
	gated := t.dots(t.beside(facts, t.scaled(spelled, logitScale), padding), t.gates(h.clueGates, q).folded(roles))
	hidden := t.relu(t.sum(w.hidden, t.linear(h.clueHidden, facts), t.linear(h.questionHidden, q)))
	// If Inside could be positive, a slight error in it would add up and make the whole text the best span.
	return t.capped(t.sum(matched, gated, t.linear(h.hiddenOut, hidden)), Inside), t.linear(h.absence, q)
}
