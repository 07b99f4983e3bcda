package score

import "deg/engine/records"

// Tally adds up the records of one source. Enums, booleans and integers of up to 11 levels are decided fields,
// generated fields are not scored, and the rest are copied values, of which each item of an array is one.
type Tally struct {
	// TokenOverlap gives a copied string partial credit, SQuAD's token F1 with the best gold answer. Otherwise it
	// must equal one but for case, punctuation and spacing.
	TokenOverlap bool

	Records, Invalid int
	// Decided counts decided fields, and Right those that were answered rightly.
	Decided, Right int
	// Gold and Given count the non-null copied values of the records and of the outputs, and Credit those in both.
	Gold, Given int
	Credit      float64
}

// Add scores the output for a record. One that is missing, not JSON or not valid against the schema earns nothing.
// The error is for a bad record.
func (t *Tally) Add(record records.Record, output []byte) error {
	graded, err := grade(record, output, t.TokenOverlap)
	if err != nil {
		return err
	}
	if t.Records++; graded.Failure != "" {
		t.Invalid++
	}
	for _, f := range graded.Fields {
		switch f.Kind {
		case Decided:
			t.Decided, t.Right = t.Decided+1, t.Right+int(f.Credit)
		case Copied:
			t.Gold, t.Given, t.Credit = t.Gold+f.Golds, t.Given+f.Given, t.Credit+f.Credit
		}
	}
	return nil
}

// Accuracy is the percentage of decided fields that were right.
func (t *Tally) Accuracy() float64 { return 100 * float64(t.Right) / float64(max(1, t.Decided)) }

// F1 is the micro-averaged F1 over non-null copied values, from 0 to 100.
func (t *Tally) F1() float64 { return 200 * t.Credit / float64(max(1, t.Gold+t.Given)) }

// Score is Accuracy or F1, or their mean where there are values of both kinds.
func (t *Tally) Score() float64 {
	if t.Decided > 0 && t.Gold+t.Given > 0 {
		return (t.Accuracy() + t.F1()) / 2
	}
	return t.Accuracy() + t.F1()
}
