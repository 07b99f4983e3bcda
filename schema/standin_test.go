package schema_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"deg/schema"
)

// standIn answers a plan at random, within what the engine promises.
type standIn struct {
	*rand.Rand
	t       testing.TB
	text    *schema.Text
	options schema.Options
}

func newStandIn(t testing.TB, seed uint64, text *schema.Text, options schema.Options) standIn {
	return standIn{rand.New(rand.NewPCG(seed, 1)), t, text, options}
}

func (s standIn) answer(f *schema.Field) *schema.Answer {
	answer := &schema.Answer{Confidence: s.Float64()}
	if f.Options != nil {
		s.weigh(f, answer)
	}
	if f.MayBeAbsent() && s.IntN(5) == 0 {
		answer.NullReason, answer.Picked = schema.NotInText, nil
		return answer
	}
	switch f.Mode {
	case schema.Union:
		answer.Children = []*schema.Answer{s.answer(f.Fields[answer.Picked[0]])}
	case schema.Labels:
		answer.Picked = s.Perm(len(f.Options))[:min(f.MinItems+s.IntN(3), f.MaxItems, len(f.Options))]
	case schema.List:
		for range min(f.MinItems+s.IntN(3), f.MaxItems, 20) {
			answer.Children = append(answer.Children, s.answer(f.Item))
		}
	case schema.Object, schema.Tuple:
		for _, child := range f.Fields {
			answer.Children = append(answer.Children, s.answer(child))
		}
	case schema.Extract:
		s.extract(f, answer)
	case schema.Generate:
		answer.Text, answer.FinishReason = strings.Repeat("é", min(f.MinLength+s.IntN(3), f.MaxLength, 1000)), "stop"
		if machine := f.Constraint(); machine != nil {
			answer.Text, _ = machine.Completion(machine.Start(), f.MinLength, f.MaxLength)
		}
	default:
	}
	return answer
}

func (s standIn) weigh(f *schema.Field, answer *schema.Answer) {
	for range f.Options {
		answer.Probabilities = append(answer.Probabilities, s.Float64()/float64(len(f.Options)))
	}
	answer.Picked = []int{slices.Index(answer.Probabilities, slices.Max(answer.Probabilities))}
}

func (s standIn) extract(f *schema.Field, answer *schema.Answer) {
	for try := 0; !f.Typed() && try < 200 && s.text.String() != ""; try++ {
		start := s.IntN(len(s.text.String()))
		if span, ok := f.Copy(s.text, start, min(start+max(f.MinLength, 1)+s.IntN(12), s.text.Limit(start))); ok {
			answer.Span = span
			return
		}
	}
	spans, err := f.Candidates(s.text, s.options)
	if err != nil && code(err) != schema.OverLimit {
		s.t.Fatal(err)
	}
	if len(spans) == 0 {
		answer.NullReason = schema.NoValidSpan
		return
	}
	answer.Span = spans[s.IntN(len(spans))]
}

func code(err error) schema.Code {
	if failure, ok := errors.AsType[*schema.Error](err); ok {
		return failure.Code
	}
	return ""
}

func compile(t testing.TB, source string) *schema.Plan {
	t.Helper()
	plan, err := schema.Compile([]byte(source))
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return plan
}
