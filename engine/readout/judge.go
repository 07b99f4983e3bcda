package readout

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"deg/engine/heads"
	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/kernels"
	"deg/kernels/dense"
	"deg/schema"
)

// Up to fewOptions all get a branch at once. Of more, the shortlist that ranks best gets one in a second round,
// unless an option's rank is beyond doubt.
const (
	fewOptions, shortlist = 8, 6
	negligible            = -6 // a log-probability
)

// judging is a decision by heads, in one view.
type judging struct {
	asking
	field    *schema.Field
	choices  *prompt.Choices
	question []int32
	view     view
	mention  schema.Span
}

func (j *Job) newJudging(a asking, f *schema.Field, v view, in scope) (d judging, order []int, err error) {
	d = judging{asking: a, field: f, view: v, mention: in.mention}
	if d.choices, order, err = j.Choices(f); err != nil {
		return d, nil, err
	}
	if d.question, err = j.question(a, f.Name, d.choices.Description, in.subject); err == nil && len(in.rows) > 0 {
		_, err = j.layoutOf(v.window)
	}
	if err == nil {
		_, longest := d.tokens(0)
		err = j.checkBranch(f, longest)
	}
	return d, order, err
}

// branches reports whether options are read after the question. A specialist has a row for each in their place.
func (d *judging) branches() bool { return d.choices.Branching && d.special.Field == nil }

// tokens bounds what the question and so many options take, and what the longest path does.
func (d *judging) tokens(options int) (all, longest int) {
	var lengths []int
	for _, o := range d.choices.Outcomes {
		lengths = append(lengths, len(o.Branch))
	}
	slices.Sort(lengths)
	for i := 0; d.branches() && i < min(options, len(lengths)); i++ {
		all += lengths[len(lengths)-1-i]
	}
	return len(d.question) + all, len(d.question) + lengths[len(lengths)-1]
}

func (d *judging) clues(j *Job) dense.Matrix {
	key := [2]int{d.view.from, d.view.to}
	if j.viewStems[key] == nil {
		j.viewStems[key] = stemSet(j.text.String()[d.view.from:d.view.to])
	}
	return optionClues(d.field, d.choices, j.viewStems[key], d.view.to-d.view.from)
}

// rank gives each opinion of every option's logit, from the question's branch and the logits of Listed there.
func (d *judging) rank(s *sight, question heads.Branches, listed *heads.Value, options heads.Topics) []*heads.Value {
	spelled := s.tape.Means(listed, len(d.choices.Outcomes), heads.Spellings, func(i, way int) []int { return d.choices.Outcomes[i].Spelled[way] })
	return s.heads.Rank(s.tape, question, s.setting(d.asking, d.mention), s.topic(d.view), options, d.clues(s.Job), spelled)
}

func averaged(opinions []*heads.Value) []float64 {
	logits := make([]float64, opinions[0].Rows)
	for _, opinion := range opinions {
		for i, logit := range opinion.Values {
			logits[i] += float64(logit) / float64(len(opinions))
		}
	}
	return logits
}

// anyToken is listed where only a token's features are wanted, since a read must list something.
var anyToken = []int32{0}

func tap(node *scheduler.Node, listed []int32) *scheduler.Read {
	return node.Ask(&scheduler.Read{Kind: kernels.Among, Listed: listed, Tap: true})
}

func (s *sight) branches(reads ...*scheduler.Read) heads.Branches {
	features := dense.New(len(reads), s.heads.Features())
	for i, read := range reads {
		copy(features.Row(i), read.Features)
	}
	return s.heads.Branches(nil, heads.Constant(features))
}

func row(values []float32) dense.Matrix { return dense.Of(values, len(values)) }

// judge is score for a model with heads.
func (t task) judge(a asking, f *schema.Field, in scope) (logits [][]float64, order []int, err error) {
	logits = make([][]float64, len(in.views))
	err = t.each(len(logits), func(t task, i int) error {
		d, outcomes, err := t.newJudging(a, f, in.views[i], in)
		if order = outcomes; err == nil {
			logits[i], err = t.judgeIn(&d)
		}
		return err
	})
	return logits, order, err
}

func (t task) judgeIn(d *judging) ([]float64, error) {
	question := d.view.node.Adapt(d.adapter, d.question...)
	topics, asked := t.askTopics(d), tap(question, d.choices.Listed)
	var judged []int
	var reads []*scheduler.Read
	branch := func(option int) {
		judged, reads = append(judged, option), append(reads, tap(question.Extend(d.choices.Outcomes[option].Branch...), anyToken))
	}
	few := len(d.choices.Outcomes) <= fewOptions
	for option := 0; d.branches() && few && option < len(d.choices.Outcomes); option++ {
		branch(option)
	}
	if d.branches() && !few {
		question.Keep()
	}
	if err := t.wait(); err != nil {
		return nil, err
	}
	s, apart := t.sightOf(d.Skill, d.view.window), d.field.Mode == schema.Labels
	logits := averaged(d.rank(s, s.branches(asked), heads.Constant(row(asked.Scores)), topics()))
	if !apart {
		floats.AddConst(-floats.LogSumExp(logits), logits)
	}
	if d.branches() && !few {
		best := slices.DeleteFunc(ranked(logits)[:shortlist], func(option int) bool { return logits[option] < negligible })
		for i := 0; i < len(best) && (apart || len(best) > 1); i++ {
			branch(best[i])
		}
		if len(reads) > 0 {
			if err := t.wait(); err != nil {
				return nil, err
			}
		}
	}
	if len(reads) == 0 {
		return logits, nil
	}
	before, after := make([]float64, len(reads)), widened(s.heads.Judge(nil, s.branches(reads...), s.setting(d.asking, d.mention)).Values)
	for i, option := range judged {
		before[i], after[i] = logits[option], after[i]+logits[option]
	}
	if !apart { // the options that had no branch keep their probability
		floats.AddConst(floats.LogSumExp(before)-floats.LogSumExp(after), after)
	}
	for i, option := range judged {
		logits[option] = after[i]
	}
	return logits, nil
}
