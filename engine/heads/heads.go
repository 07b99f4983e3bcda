package heads

import (
	"math"

	"deg/engine/model"
	"deg/kernels/dense"
)

const (
	// width is that of what stands for a word, a question or an option.
	width, narrow = 256, 128
	// WordClues and OptionClues are how many plain facts the caller gives about each, such as a match of words.
	WordClues, OptionClues = 48, 12
	// Spellings is how many of the trunk's own logits speak for an option.
	Spellings = 3
)

// The columns of a word's scores. A span scores its first word's Start, its last word's End, and the Inside of all
// but the first.
const (
	Start = iota
	End
	Inside
	roles
)

// Heads is one set of heads.
type Heads struct {
	store       *Store
	features    int
	mean, scale *Parameter
	// Fresh says that the heads are new, and need Standardise.
	Fresh       bool
	specialised bool

	word, ahead, mix, mixOut, wordHidden         linear
	branch, anchor, think, thinkOut              linear
	match, clueGates, questionHidden, clueHidden linear
	hiddenOut, absence                           linear
	topic, want, optionGates, verdict            linear
}

// New reads or draws heads over features of a width.
func New(s *Store, features int) *Heads {
	h := &Heads{
		store: s, features: features,

		word: s.linear("word", features, width, 1), ahead: s.linear("ahead", width, 2*narrow, 1),
		mix: s.linear("mix", 3*width+narrow, width, 1), mixOut: s.linear("mix_out", width, width, 0.5),
		wordHidden: s.linear("word_hidden", width, narrow, 0.7),

		branch: s.linear("branch", features, width, 1), anchor: s.linear("anchor", 2*width, width, 0.3),
		think: s.linear("think", width, 2*width, 1), thinkOut: s.linear("think_out", 2*width, width, 0.3),

		match: s.linear("match", width, roles*2*width, 0), clueGates: s.linear("clue_gates", width, roles*(WordClues+8), 0),
		questionHidden: s.linear("question_hidden", width, narrow, 0.7), clueHidden: s.linear("clue_hidden", WordClues, narrow, 1),
		hiddenOut: s.linear("hidden_out", narrow, roles, 0.1), absence: s.linear("absence", width, 1, 0),

		topic: s.linear("topic", features, width, 1), want: s.linear("want", width, width, 0),
		optionGates: s.linear("option_gates", width, 1+Spellings+OptionClues, 0), verdict: s.linear("verdict", width, 1, 0.1),
	}
	h.absence.weight.Rate *= 4 // one score has to keep up with those of all spans together
	h.mean, h.Fresh = s.get("mean", 1, features, 0, 0)
	h.scale, _ = s.get("scale", 1, features, 0, 0)
	if h.Fresh {
		h.startFromTrunk()
	}
	return h
}

// The gates' rows are scaled down, so that a step in their weights moves a score as little as one in their bias.
const gateScale = 0.25

// logitScale brings the trunk's log-probabilities to the size of the clues.
const logitScale = 0.2

// startFromTrunk makes new heads begin with what the trunk knows: its own logits, that like texts have like
// features, and that a question ends in a state like that of the word before its answer.
func (h *Heads) startFromTrunk() {
	h.branch.weight.Copy(h.word.weight.Matrix)
	for i := range width {
		h.match.weight.Row(Start*2*width + width + i)[i] = 0.3
	}
	h.clueGates.bias.Values[Start*(WordClues+8)+WordClues] = 0.5 / logitScale
	copy(h.optionGates.bias.Values, []float32{1, 0.15 / logitScale, 0.15 / logitScale, 0.1 / logitScale})
}

// gates is a linear whose weights are scaled down.
func (t *Tape) gates(l linear, x *Value) *Value { return t.linear(l, t.scaled(x, gateScale)) }

// Standardise fixes the mean and spread of each feature, from the tokens of some texts.
func (h *Heads) Standardise(tokens [][]float32) {
	mean, squares, row := h.mean.Values, h.scale.Values, make([]float32, h.features)
	for _, token := range tokens {
		clear(row)
		addNormed(row, token, h.features/model.TapCount, 1)
		dense.AddScaled(mean, row, 1/float32(len(tokens)))
		dense.Multiply(row, row, row, 1)
		dense.AddScaled(squares, row, 1/float32(len(tokens)))
	}
	for i := range mean {
		squares[i] = float32(1 / math.Sqrt(float64(max(0, squares[i]-mean[i]*mean[i]))+0.03))
	}
}

// Pool gives the mean of some tokens' features, each tap at one length. It is the same for any heads.
func Pool(tokens [][]float32, features int) []float32 {
	pooled := make([]float32, features)
	for _, token := range tokens {
		addNormed(pooled, token, features/model.TapCount, 1/float32(len(tokens)))
	}
	return pooled
}

// Features is the width of a token's features.
func (h *Heads) Features() int { return h.features }

// Branches is what heads make of the last tokens of some branches.
type Branches struct{ features, projected *Value }

// Branches takes a row of features for each.
func (h *Heads) Branches(t *Tape, features *Value) Branches {
	standard := t.standardised(t.normed(features, h.features/model.TapCount), h.mean.Values, h.scale.Values)
	return Branches{standard, t.linear(h.branch, standard)}
}

// Part gives some of the branches.
func (b Branches) Part(from, to int) Branches {
	return Branches{b.features.Part(from, to), b.projected.Part(from, to)}
}

// Field is what heads that are specialised have for one field.
type Field struct{ query, rows, contextRows *Parameter }

// Field reads or draws the parameters of a field, which has no outcomes if it is copied.
func (h *Heads) Field(key string, outcomes int) *Field {
	f := &Field{}
	h.specialised = true
	if f.query, _ = h.store.get("fields."+key+".query", 1, width, 0.5, 8); outcomes > 0 {
		f.rows, _ = h.store.get("fields."+key+".rows", outcomes, h.features+width, 0, 0.3)
		f.contextRows, _ = h.store.get("fields."+key+".context_rows", outcomes, 3*h.features, 0, 0.15)
	}
	return f
}

// Setting is what a question is asked within. Either part may be nil.
type Setting struct {
	Field *Field
	// Anchor is the span that a list's row hangs on.
	Anchor *Value
}

// query gives a row for each branch.
func (h *Heads) query(t *Tape, b Branches, s Setting) *Value {
	terms := []*Value{b.projected}
	if s.Field != nil {
		terms = append(terms, &s.Field.query.Value)
	}
	if s.Anchor != nil {
		terms = append(terms, s.Anchor)
	}
	q := t.sum(terms...)
	return t.normed(t.sum(q, t.linear(h.thinkOut, t.relu(t.linear(h.think, q)))), width)
}
