package readout

import (
	"context"
	"fmt"
	"sync"

	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/schema"
)

// Limits bounds one request.
type Limits struct {
	// ContextTokens bounds the text.
	ContextTokens int `json:"context_tokens"`
	// Rows bounds one list, and GeneratedTokens one generated field.
	Rows            int `json:"array_rows"`
	GeneratedTokens int `json:"generated_tokens"`
	// Work bounds Cost.Work.
	Work int `json:"work"`
}

// Reader holds what all requests to one model share. It is safe for concurrent use.
type Reader struct {
	*prompt.Prompter
	// NoGuesses makes generation take one pass for each token.
	NoGuesses bool

	limits Limits
	cost   scheduler.Cost
	// reach is the most tokens of one context, and room the most of one branch.
	reach, room int
	alphabet    func() *alphabet
}

// NewReader reads a model whose sequences may have this many positions.
func NewReader(p *prompt.Prompter, cost scheduler.Cost, positions int, limits Limits) *Reader {
	const longestBranch = 8192
	r := &Reader{Prompter: p, limits: limits, cost: cost}
	positions -= len(p.PrefixTokens)
	r.reach = min(p.Reach, positions*3/4)
	r.room = min(longestBranch, positions-r.reach)
	r.alphabet = sync.OnceValue(func() *alphabet { return newAlphabet(p) })
	return r
}

// Job is one request: prepared first, and then run once.
type Job struct {
	*Reader
	Cost Cost

	text    *schema.Text
	plan    *schema.Plan
	options schema.Options
	windows []*window
	stems   map[string]bool // made when a field first needs them
	words   *words          // made when a field first copies
	pools   map[poolKey]*group
	masks   maskCache
	branch  int

	tuning     *Tuning
	specialist *specialist
	sights     map[sightKey]*sight
	viewStems  map[[2]int]map[string]int
	pointers   int // fields that heads search the text for
	// abandoned lets heads, which work on the host between rounds, stop as the device does.
	abandoned func() error

	// Both are the prefix alone. What grows from empty is not counted, since it serves every request with that field.
	empty, notes *scheduler.Node
	unwritten    []unwritten
	generated    int
	writers      int                      // the strings being written
	fedBack      map[*scheduler.Node]bool // generated tokens that the model then read
}

func overLimit(pointer, format string, args ...any) error {
	return &schema.Error{Code: schema.OverLimit, Pointer: pointer, Message: fmt.Sprintf(format, args...)}
}

func tooLong(pointer, format string, args ...any) error {
	return &schema.Error{Code: schema.OverLimit, Pointer: pointer, Message: fmt.Sprintf(format, args...), TooLong: true}
}

// Prepare tokenises a request and estimates its cost, refusing what is past a limit.
func (r *Reader) Prepare(text *schema.Text, plan *schema.Plan, options schema.Options, tuning *Tuning) (*Job, error) {
	j := &Job{
		Reader: r, text: text, plan: plan, options: options, pools: map[poolKey]*group{}, masks: maskCache{},
		tuning: tuning, specialist: tuning.specialistFor(plan), sights: map[sightKey]*sight{}, viewStems: map[[2]int]map[string]int{},
	}
	if err := j.cutWindows(); err != nil {
		return nil, err
	}
	return j, j.estimate()
}

// Shape is the tree that Run needs.
func (j *Job) Shape() scheduler.Shape {
	shape := scheduler.Shape{Contexts: [][]int32{nil, nil}, Branch: j.branch}
	for _, w := range j.windows {
		shape.Contexts = append(shape.Contexts, w.tokens)
	}
	return shape
}

func (j *Job) everywhere() (in scope) {
	for _, w := range j.windows {
		in.views = append(in.views, view{w, w.from, w.to})
	}
	return in
}

// Tokens counts what a job's model read, each token once, and what it wrote.
type Tokens struct{ Read, Generated int }

// Run answers the plan. Generated fields come last, so that they can see the other answers.
func (j *Job) Run(ctx context.Context, tree *scheduler.Tree) (*schema.Answer, Tokens, error) {
	j.empty, j.notes, j.abandoned = tree.Contexts[0], tree.Contexts[1], ctx.Err
	for i, w := range j.windows {
		w.node = tree.Contexts[2+i]
	}
	read := func() int {
		tokens := len(j.PrefixTokens) + j.notes.BranchTokens()
		for _, w := range j.windows {
			tokens += len(w.tokens) + w.node.BranchTokens()
		}
		return tokens
	}
	root := task{j, func() error {
		// Lists are only estimated beforehand.
		if tokens := read(); tokens > j.limits.Work {
			return overLimit("", "the request has come to %d tokens of work and the limit is %d; set maxItems on its lists", tokens, j.limits.Work)
		}
		return tree.Run(ctx)
	}}
	answer := &schema.Answer{}
	err := root.fill(j.plan.Root, answer, j.everywhere())
	if err == nil {
		err = root.writeAll(answer)
	}
	return answer, Tokens{Read: read() - len(j.fedBack), Generated: j.generated}, err
}
