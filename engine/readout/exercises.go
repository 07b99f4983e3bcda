package readout

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"deg/engine/heads"
	"deg/kernels"
	"deg/kernels/dense"
	"deg/schema"
)

// contest is the log-loss of the right outcomes together, under a softmax of the logits. It also gives the slopes.
func contest(logits []float64, right func(i int) bool) (loss float64, slopes []float64) {
	var rights []float64
	for i, logit := range logits {
		if right(i) {
			rights = append(rights, logit)
		}
	}
	all, won := floats.LogSumExp(logits), floats.LogSumExp(rights)
	for i, logit := range logits {
		slope := math.Exp(max(-30, logit-all))
		if right(i) {
			slope -= math.Exp(max(-30, logit-won))
		}
		slopes = append(slopes, slope)
	}
	return all - won, slopes
}

// trainedBranches is how many of a decision's options get a branch: the right ones, and the likeliest of the rest.
const trainedBranches = 4

type decisionExercise struct {
	judging
	weight float64
	right  []bool
	soft   []float64

	topics heads.Topics
	judged []int
}

func (e *decisionExercise) size() ([]int32, int, int) {
	all, _ := e.tokens(trainedBranches)
	return e.question, all - len(e.question), len(e.choices.Listed) + trainedBranches
}

func (e *decisionExercise) asks(s *Sitting) []Ask {
	pooled := dense.New(len(e.right), s.heads.Features())
	for i := range e.right {
		copy(pooled.Row(i), s.pooled(e.choices.Outcomes[i].Text()))
	}
	e.topics, e.judged = s.heads.Topics(s.tape, pooled), nil
	asks := []Ask{{e.question, kernels.Among, e.choices.Listed}}
	if !e.branches() {
		return asks
	}
	likeness, clues := widened((*heads.Tape)(nil).Likeness(s.topic(e.view), e.topics).Values), e.clues(s.Job)
	for i := range likeness {
		likeness[i] += float64(clues.Row(i)[0]/2 + kernels.Gumbel(s.tape.Random.Uint64(), 0))
	}
	var rights, wrongs []int
	for _, i := range ranked(likeness) {
		if e.right[i] {
			rights = append(rights, i)
		} else {
			wrongs = append(wrongs, i)
		}
	}
	e.judged = slices.Concat(rights[:min(len(rights), trainedBranches/2)], wrongs)
	e.judged = e.judged[:min(len(e.judged), trainedBranches)]
	for _, i := range e.judged {
		asks = append(asks, Ask{slices.Concat(e.question, e.choices.Outcomes[i].Branch), kernels.Among, anyToken})
	}
	return asks
}

// loss is that of some of the outcomes. A soft target counts for half.
func (e *decisionExercise) loss(logits []float64, outcomes []int) (loss float64, slopes []float64) {
	if e.field.Mode == schema.Labels {
		for i, logit := range logits {
			target := float64(flag(e.right[outcomes[i]]))
			if e.soft != nil {
				target = (target + e.soft[outcomes[i]]) / 2
			}
			loss, slopes = loss+floats.LogSumExp([]float64{0, logit})-target*logit, append(slopes, sigmoid(logit)-target)
		}
		return loss, slopes
	}
	loss, slopes = contest(logits, func(i int) bool { return e.right[outcomes[i]] })
	total, all := 0.0, floats.LogSumExp(logits)
	for i := 0; e.soft != nil && i < len(outcomes); i++ {
		total += e.soft[outcomes[i]]
	}
	for i := 0; total > 0 && i < len(outcomes); i++ {
		slopes[i] = (slopes[i] + math.Exp(logits[i]-all) - e.soft[outcomes[i]]/total) / 2
	}
	return loss, slopes
}

func (e *decisionExercise) grade(s *Sitting, branches heads.Branches, listed []*heads.Value, weight float64) Marks {
	weight *= e.weight
	opinions, every := e.rank(s.sight, branches.Part(0, 1), listed[0], e.topics), make([]int, len(e.right))
	for i := range every {
		every[i] = i
	}
	loss, _ := e.loss(averaged(opinions), every)
	if len(e.judged) > 0 {
		weight /= 1.5
		ranks := opinions[0]
		verdicts := s.heads.Judge(s.tape, branches.Part(1, 1+len(e.judged)), s.setting(e.asking, e.mention))
		logits := widened(verdicts.Values)
		for i, outcome := range e.judged {
			logits[i] += float64(ranks.Values[outcome])
		}
		var judgedSlopes []float64
		loss, judgedSlopes = e.loss(logits, e.judged)
		for i, outcome := range e.judged {
			verdicts.Slope.Values[i] = float32(weight * judgedSlopes[i])
			ranks.Slope.Values[outcome] = verdicts.Slope.Values[i]
		}
	}
	for _, opinion := range opinions {
		_, slopes := e.loss(widened(opinion.Values), every)
		for i, slope := range slopes {
			opinion.Slope.Values[i] += float32(weight * slope)
		}
	}
	return Marks{1, loss, math.Exp(-loss)}
}

// spanExercise has one of right as its answer, or none if that is empty.
type spanExercise struct {
	*pointing
	right []scoredSpan
	// several says that each of right is a row of a list, and anywhere that any span will do.
	several, anywhere bool
}

func (e *spanExercise) size() ([]int32, int, int) { return e.question, 0, len(e.listed) }

func (e *spanExercise) asks(*Sitting) []Ask { return []Ask{{e.question, kernels.Among, e.listed}} }

func (e *spanExercise) grade(s *Sitting, branches heads.Branches, listed []*heads.Value, weight float64) Marks {
	r := e.point(s.sight, branches, listed[0])
	same := func(a scoredSpan) func(scoredSpan) bool {
		return func(b scoredSpan) bool { return a.first == b.first && a.last == b.last }
	}
	spans := e.spans(s.text, r)
	for _, right := range e.right {
		if right.score = r.odds(right.first, right.last); !slices.ContainsFunc(spans, same(right)) {
			spans = append(spans, right)
		}
	}
	total, edges := 0.0, make([]float64, len(e.units)+1) // edges is where the slope of Inside changes
	// compete has rivals vie with each other and with giving none, which wins if none of them is right.
	compete := func(rivals []scoredSpan, right func(scoredSpan) bool) {
		logits, some := make([]float64, len(rivals)+1), slices.ContainsFunc(rivals, right)
		for i, rival := range rivals {
			logits[i] = rival.score
		}
		loss, slopes := contest(logits, func(i int) bool { return i < len(rivals) && right(rivals[i]) || i == len(rivals) && !some })
		total += loss
		for i, rival := range rivals {
			slope := weight * slopes[i]
			r.scores.Slope.Row(rival.first)[heads.Start] += float32(slope)
			r.scores.Slope.Row(rival.last)[heads.End] += float32(slope)
			r.none.Slope.Values[0] -= float32(slope)
			edges[rival.first+1], edges[rival.last+1] = edges[rival.first+1]+slope, edges[rival.last+1]-slope
		}
	}
	if e.several {
		weight /= math.Sqrt(math.Sqrt(float64(max(1, len(e.right)))))
		for _, right := range e.right {
			var rivals []scoredSpan
			for _, span := range spans {
				if span.overlaps(right) {
					rivals = append(rivals, span)
				}
			}
			compete(rivals, same(right))
		}
		spans = slices.DeleteFunc(spans, func(span scoredSpan) bool { return slices.ContainsFunc(e.right, span.overlaps) })
	}
	compete(spans, func(span scoredSpan) bool { return e.anywhere || slices.ContainsFunc(e.right, same(span)) })
	slope := 0.0
	for i := range e.units {
		slope += edges[i]
		r.scores.Slope.Row(i)[heads.Inside] = float32(slope)
	}
	return Marks{1, total, math.Exp(-total)}
}

// writingExercise is a prompt of some length and the text after it.
type writingExercise struct {
	tokens []int32
	prompt int
}

func (e *writingExercise) size() ([]int32, int, int) {
	return e.tokens[:e.prompt], len(e.tokens) - e.prompt, len(e.tokens) - e.prompt
}

func (e *writingExercise) asks(*Sitting) (asks []Ask) {
	for at := e.prompt; at < len(e.tokens); at++ {
		asks = append(asks, Ask{e.tokens[:at], kernels.Likelihood, e.tokens[at : at+1]})
	}
	return asks
}

// grade marks the text by its mean token.
func (e *writingExercise) grade(_ *Sitting, _ heads.Branches, listed []*heads.Value, weight float64) Marks {
	loss := 0.0
	for _, token := range listed {
		loss -= float64(token.Values[0]) / float64(len(listed))
		token.Slope.Values[0] = float32(-weight / math.Sqrt(float64(len(listed))))
	}
	return Marks{1, loss, math.Exp(-loss)}
}
