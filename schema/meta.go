package schema

import (
	"encoding/json"
	"strconv"

	"deg/schema/internal/jsontree"
)

// Filled is the result of a fill.
type Filled struct {
	// Value is valid against the schema, unless Assemble also returned an error.
	Value json.RawMessage
	// Meta is Entries as a JSON object keyed by pointer.
	Meta json.RawMessage
	// Entries says how each part of the value came about, in the value's order.
	Entries []Entry
}

// Entry describes one field of a filled value. An Object or Tuple has one only if it is absent or a Union's variant.
type Entry struct {
	// Pointer leads into the value, or to where a key that is left out would be.
	Pointer string
	Field   *Field
	// Value is the JSON of a field that holds a value. It is empty for a container and for an absent field.
	Value string
	// NullReason says why the field has no value.
	NullReason string
	// Confidence is the probability of the reported answer. A generated string has none.
	Confidence   float64
	LikelyAbsent bool

	// Probabilities follows Field.Options, with "null" last where absence is possible.
	Probabilities []Probability
	// Unrounded follows Probabilities. Calibration needs the small ones that six decimals lose.
	Unrounded []float64
	// Picked holds the reported options' indexes.
	Picked []int
	// Variant is the label of a Union's picked variant. The rest of the entry then describes that variant.
	Variant              string
	VariantProbabilities []Probability

	// Span is nil unless the field was copied, or has no value because the span is ambiguous.
	Span *Location
	// KeySpan locates the key of an entry in an object with free keys.
	KeySpan *Location

	OutputTokens int
	FinishReason string

	// Capped marks a list that a bound ended. Dropped counts the rows that could not be filled or broke a rule.
	Capped  bool
	Dropped int
	// DroppedReason is the null reason of the first of those rows.
	DroppedReason string

	// Abstained marks an answer under its min_confidence. It is kept only where the schema needs a value.
	Abstained bool
	// FellBackFrom is the key of the likeliest option, where that missed its floor and another cleared its own.
	FellBackFrom string
}

// Probability is one outcome's probability, as serialised.
type Probability struct {
	Key   string
	Value float64
}

// Location is a span of the caller's input.
type Location struct {
	// Start and End are half-open, in the request's unit.
	Start, End int
	// Source is the JSON pointer of the value that the offsets lead into. It is nil for a plain text.
	Source *string
	// Text is what the span holds.
	Text string
}

// Entry returns the entry with the given pointer, or nil.
func (f *Filled) Entry(pointer string) *Entry {
	for i := range f.Entries {
		if f.Entries[i].Pointer == pointer {
			return &f.Entries[i]
		}
	}
	return nil
}

// objectWriter appends JSON objects, keeping their members in order.
type objectWriter []byte

func (w *objectWriter) key(name string) {
	if (*w)[len(*w)-1] != '{' {
		*w = append(*w, ',')
	}
	*w = append(jsontree.AppendQuoted(*w, name), ':')
}

func (w *objectWriter) object(name string, members func()) {
	w.key(name)
	*w = append(*w, '{')
	members()
	*w = append(*w, '}')
}

func (w *objectWriter) text(name, s string) {
	if s != "" {
		w.key(name)
		*w = jsontree.AppendQuoted(*w, s)
	}
}

func (w *objectWriter) number(name string, number float64) {
	w.key(name)
	*w = strconv.AppendFloat(*w, number, 'f', -1, 64)
}

func (w *objectWriter) flag(name string, set bool) {
	if set {
		w.key(name)
		*w = append(*w, "true"...)
	}
}

func (w *objectWriter) probabilities(name string, probabilities []Probability) {
	if probabilities != nil {
		w.object(name, func() {
			for _, p := range probabilities {
				w.key(p.Key)
				*w = AppendProbability(*w, p.Value)
			}
		})
	}
}

func (w *objectWriter) location(prefix string, at *Location) {
	if at == nil {
		return
	}
	w.key(prefix + "span")
	*w = append(strconv.AppendInt(append(*w, '['), int64(at.Start), 10), ',')
	*w = append(strconv.AppendInt(*w, int64(at.End), 10), ']')
	if at.Source != nil {
		w.key(prefix + "source")
		*w = jsontree.AppendQuoted(*w, *at.Source)
	}
}

func (w *objectWriter) entry(e *Entry) {
	mode := e.Field.Mode
	w.text("mode", string(mode))
	w.text("variant", e.Variant)
	w.probabilities("variant_probabilities", e.VariantProbabilities)
	if e.Confidence > 0 || mode == Extract || e.Field.Options != nil {
		w.number("answer_confidence", e.Confidence)
	}
	w.probabilities("probabilities", e.Probabilities)
	w.location("", e.Span)
	if e.Span != nil && (e.Field.Kind != "" || e.Value == "") {
		w.text("raw", e.Span.Text)
	}
	w.location("key_", e.KeySpan)
	if e.FinishReason != "" {
		w.number("output_tokens", float64(e.OutputTokens))
		w.text("finish_reason", e.FinishReason)
	}
	w.text("null_reason", e.NullReason)
	w.flag("likely_absent", e.LikelyAbsent)
	w.flag("capped", e.Capped)
	if e.Dropped > 0 {
		w.number("dropped", float64(e.Dropped))
		w.text("dropped_reason", e.DroppedReason)
	}
	w.flag("abstained", e.Abstained)
	w.text("fell_back_from", e.FellBackFrom)
}

func metaJSON(entries []Entry) json.RawMessage {
	const typicalEntryBytes = 128
	w := append(make(objectWriter, 0, typicalEntryBytes*len(entries)+2), '{')
	for i := range entries {
		w.object(entries[i].Pointer, func() { w.entry(&entries[i]) })
	}
	return json.RawMessage(append(w, '}'))
}
