package readout

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/kernels"
	"deg/schema"
)

// askOutcomes grows a decision from a context, and returns what gives each outcome's log-probability after the wait.
// Outcomes that start alike share those tokens, and none feeds its last.
func askOutcomes(context *scheduler.Node, d *prompt.Decision) func() []float64 {
	type term struct {
		read  *scheduler.Read
		index int
	}
	question := context.Extend(d.Prompt...)
	// Outcomes of one token compete at one place, so the rest of the vocabulary makes no difference.
	kind := kernels.Among
	if d.Tokens > len(d.Prompt) || d.Apart {
		kind = kernels.Likelihood
	}
	reads, terms := map[*scheduler.Node]*scheduler.Read{}, make([][]term, len(d.Outcomes))
	for i, outcome := range d.Outcomes {
		node := question
		for at, token := range outcome.Tokens {
			if at > 0 {
				node = node.Extend(outcome.Tokens[at-1])
			}
			read := reads[node]
			if read == nil {
				read = node.Ask(&scheduler.Read{Kind: kind})
				reads[node] = read
			}
			if !slices.Contains(read.Listed, token) {
				read.Listed = append(read.Listed, token)
			}
			terms[i] = append(terms[i], term{read, slices.Index(read.Listed, token)})
		}
	}
	return func() []float64 {
		scores := make([]float64, len(terms))
		for i := range terms {
			for _, term := range terms[i] {
				scores[i] += float64(term.read.Scores[term.index])
			}
		}
		return scores
	}
}

// score gives the logit of each of a field's outcomes in each window, and the outcomes' indexes among the options.
func (t task) score(f *schema.Field, in scope) (logits [][]float64, order []int, err error) {
	a, tuned := t.skillFor(f)
	if tuned {
		logits, order, err = t.judge(a, f, in)
	} else {
		logits, order, err = t.scoreStock(f, in)
	}
	temperature := t.tuning.temperatures.For(string(f.Mode), len(order))
	if tuned {
		temperature *= a.temperatures.For(string(f.Mode), len(order))
	}
	for _, window := range logits {
		for i := range window {
			if window[i] /= temperature; err == nil && !finite(window[i]) {
				err = errNotFinite
			}
		}
	}
	return logits, order, err
}

func (t task) scoreStock(f *schema.Field, in scope) (logits [][]float64, order []int, err error) {
	d, order, err := t.Decide(f, in.subject)
	if err == nil {
		err = t.checkBranch(f, d.Longest)
	}
	if err != nil {
		return nil, nil, err
	}
	var results []func() []float64
	for _, v := range in.views {
		results = append(results, askOutcomes(v.node, d))
	}
	blank := func() []float64 { return make([]float64, len(order)) }
	if known := d.Blank.Load(); known != nil {
		blank = func() []float64 { return *known }
	} else if d.Contrast != 0 {
		blank = askOutcomes(t.empty.Extend(t.BlankTokens...), d)
	}
	if err := t.wait(); err != nil {
		return nil, nil, err
	}
	prior := blank()
	d.Blank.Store(&prior)
	for _, result := range results {
		scores := result()
		for i, outcome := range d.Outcomes {
			scores[i] = (scores[i]-d.Contrast*prior[i])/d.Temperature + outcome.Bias
		}
		logits = append(logits, scores)
	}
	return logits, order, nil
}

// decide picks one outcome, never one that is ruled out.
func (t task) decide(f *schema.Field, answer *schema.Answer, in scope, ruledOut []bool) error {
	if len(f.Options) == 1 && !f.MayBeAbsent() {
		answer.Picked, answer.Probabilities, answer.Confidence = []int{0}, []float64{1}, 1
		return nil
	}
	windows, order, err := t.score(f, in)
	if err != nil {
		return err
	}
	logits := mergeWindows(f, windows)
	for i, option := range order {
		if option < len(ruledOut) && ruledOut[option] {
			logits[i] = math.Inf(-1)
		}
	}
	total, best := floats.LogSumExp(logits), slices.Index(logits, slices.Max(logits))
	answer.Probabilities = make([]float64, len(f.Options)+1)
	for i, option := range order {
		answer.Probabilities[option] = math.Exp(logits[i] - total)
	}
	answer.Confidence, answer.Absence = answer.Probabilities[order[best]], answer.Probabilities[len(f.Options)]
	answer.Probabilities = answer.Probabilities[:len(f.Options)]
	if order[best] == len(f.Options) {
		answer.NullReason = schema.NotInText
	} else {
		answer.Picked = []int{order[best]}
	}
	return nil
}

// mergeWindows keeps the many windows that say nothing on a matter from outvoting the one that does. The window
// most in favour answers a yes/no question. An option scores its best window plus that window's lead over its mean,
// and absence its worst.
func mergeWindows(f *schema.Field, windows [][]float64) []float64 {
	if f.Mode == schema.YesNo {
		return slices.MaxFunc(windows, func(a, b []float64) int { return cmp.Compare(a[0]-floats.LogSumExp(a), b[0]-floats.LogSumExp(b)) })
	}
	merged, across := make([]float64, len(windows[0])), make([]float64, len(windows))
	for i := range merged {
		sum := 0.0
		for w, logits := range windows {
			across[w], sum = logits[i], sum+logits[i]
		}
		if best := slices.Max(across); i < len(f.Options) {
			merged[i] = best + (best - sum/float64(len(windows)))
		} else {
			merged[i] = slices.Min(across)
		}
	}
	return merged
}

// label decides each option on its own, by how much likelier the text makes it in any window.
func (t task) label(f *schema.Field, answer *schema.Answer, in scope) error {
	windows, order, err := t.score(f, in)
	if err != nil {
		return err
	}
	answer.Probabilities, answer.Confidence = make([]float64, len(order)), 1
	for _, logits := range windows {
		for i, option := range order {
			answer.Probabilities[option] = max(answer.Probabilities[option], sigmoid(logits[i]))
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return descending(answer.Probabilities[a], answer.Probabilities[b]) })
	answer.Absence = 1 - answer.Probabilities[order[0]]
	if answer.Absence > 0.5 && f.MayBeAbsent() {
		settleAbsence(f, answer)
		return nil
	}
	for _, option := range order {
		probability := answer.Probabilities[option]
		if wanted := probability > 0.5 || len(answer.Picked) < f.MinItems; wanted && len(answer.Picked) < f.MaxItems {
			answer.Picked = append(answer.Picked, option)
		} else {
			answer.Capped, probability = answer.Capped || wanted, 1-probability
		}
		answer.Confidence *= probability
	}
	return nil
}
