package score

import (
	"cmp"
	"encoding/json"
	"slices"

	"deg/engine/records"
	"deg/schema"
)

// Sheet collects graded records of any number of sources. Its zero value is ready.
type Sheet struct {
	// Overlap names the sources whose copied strings earn SQuAD's token F1 with the best gold answer. Others must equal
	// one but for case, punctuation and spacing.
	Overlap []string
	Graded  []Graded
}

// Add grades a reply. A value that is missing or not valid against the schema scores 0 on all its fields. Of the
// entries, which may be nil, it reads Pointer and Confidence. The error is for a bad record.
func (s *Sheet) Add(record records.Record, value []byte, entries []schema.Entry) error {
	g, err := grade(record, value, slices.Contains(s.Overlap, record.Source))
	if err != nil {
		return err
	}
	confidences := make(map[string]*float64, len(entries))
	for _, entry := range entries {
		confidences[entry.Pointer] = new(entry.Confidence)
	}
	for i, f := range g.Fields {
		g.Fields[i].schema = nil // a sheet outlives its schemas
		if g.Failure == "" && f.Kind != Generated {
			g.Fields[i].Confidence = confidences[f.Pointer]
		}
	}
	s.Graded = append(s.Graded, g.Graded)
	return nil
}

// Summary is a sheet's figures.
type Summary struct {
	// Score is the mean of the sources' scores.
	Score *Estimate `json:"score,omitempty"`
	// Pooled takes all the records as one source.
	Pooled  Figures  `json:"pooled"`
	Sources []Source `json:"sources"`
}

// Source is the figures of one source, and of each of its fields.
type Source struct {
	Name string `json:"name"`
	Figures
	Fields []FieldFigures `json:"fields"`
}

// FieldFigures is the figures of the fields that share a pointer and a kind.
type FieldFigures struct {
	Pointer string `json:"pointer"`
	Kind    Kind   `json:"kind"`
	Figures
}

// Summary has the sources in the order they first came.
func (s *Sheet) Summary() Summary {
	summary := Summary{Pooled: figuresOf(s.Graded)}
	var scores []*Estimate
	for _, graded := range groups(s.Graded, func(g Graded) string { return g.Record.Source }) {
		source := Source{Name: graded[0].Record.Source, Figures: figuresOf(graded)}
		var singles []Graded
		for _, g := range graded {
			for i := range g.Fields {
				singles = append(singles, Graded{Failure: g.Failure, Fields: g.Fields[i : i+1]})
			}
		}
		for _, alike := range groups(singles, func(g Graded) [2]string { return [2]string{g.Fields[0].Pointer, string(g.Fields[0].Kind)} }) {
			source.Fields = append(source.Fields, FieldFigures{alike[0].Fields[0].Pointer, alike[0].Fields[0].Kind, figuresOf(alike)})
		}
		summary.Sources, scores = append(summary.Sources, source), append(scores, source.Score)
	}
	summary.Score = Mean(scores...)
	return summary
}

func groups[K comparable](all []Graded, key func(Graded) K) (grouped [][]Graded) {
	places := map[K]int{}
	for _, g := range all {
		place, found := places[key(g)]
		if !found {
			place, grouped = len(grouped), append(grouped, nil)
			places[key(g)] = place
		}
		grouped[place] = append(grouped[place], g)
	}
	return grouped
}

// Mistake is a wrong field of a valid output.
type Mistake struct {
	Source     string          `json:"source"`
	ID         string          `json:"id"`
	Pointer    string          `json:"pointer"`
	Expected   json.RawMessage `json:"expected"`
	Got        json.RawMessage `json:"got"`
	Confidence *float64        `json:"confidence,omitempty"`
	Context    string          `json:"context"`
}

// Mistakes gives up to so many, the most confident first.
func (s *Sheet) Mistakes(most int) []Mistake {
	mistakes := []Mistake{}
	for _, g := range s.Graded {
		for _, f := range g.Fields {
			if g.Failure == "" && f.Kind != Generated && !f.Right {
				mistakes = append(mistakes, Mistake{
					g.Record.Source, g.Record.ID, f.Pointer, []byte(encode(f.Gold)), []byte(encode(f.Value)), f.Confidence, g.Record.Context,
				})
			}
		}
	}
	unknown := new(-1.0)
	slices.SortStableFunc(mistakes, func(a, b Mistake) int {
		return cmp.Compare(*cmp.Or(b.Confidence, unknown), *cmp.Or(a.Confidence, unknown))
	})
	return mistakes[:min(most, len(mistakes))]
}
