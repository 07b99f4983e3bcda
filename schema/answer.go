package schema

// Answer is what the model found for a Field. Answers form a tree of the plan's shape.
type Answer struct {
	// NullReason, when set, says why the field has no value. Assemble then writes null, leaves the key out, or
	// reports the field as unfillable.
	NullReason string
	// Confidence is the probability of the reported answer, absence included.
	Confidence float64
	// LikelyAbsent marks a required field whose absence was likelier than its value.
	LikelyAbsent bool

	// Probabilities follows Field.Options. With Absence it sums to 1, except for Labels, where each entry is the
	// probability that its label applies.
	Probabilities []float64
	// Absence is the probability that a field which may be absent is.
	Absence float64
	// Picked holds indexes into Field.Options: one for a decision or a Union, any number for Labels.
	Picked []int

	Span Span // Extract

	Text         string // Generate
	OutputTokens int
	FinishReason string // "stop" or "length"

	// Children follows Field.Fields for an Object or Tuple, holds the picked variant for a Union, and the rows
	// for a List.
	Children []*Answer
	// Capped marks a List or Labels that a bound ended while the model would have gone on.
	Capped bool
}

// Reasons for an Answer with no value.
const (
	NotInText   = "not_in_text"      // the model found the field absent
	NoValidSpan = "no_matching_span" // no span meets the field's type, pattern and bounds

	AmbiguousDate   = "ambiguous_date_order"   // the option date_order would settle it
	AmbiguousNumber = "ambiguous_decimal_mark" // the option decimal_mark would settle it
	MissingOffset   = "missing_default_offset" // the option default_offset would settle it

	LowConfidence = "low_confidence"        // the answer is under its min_confidence
	Conflict      = "conflicts_with_schema" // the answer breaks a rule such as oneOf, not or dependentRequired
)

// Span is a piece of a Text that a field can copy.
type Span struct {
	// Start and End are half-open byte offsets into Text.String().
	Start, End int
	// Value is the field's value as JSON. It is empty when Ambiguity is set.
	Value string
	// Ambiguity is a null reason that names the option which would settle how to read the span.
	Ambiguity string
}
