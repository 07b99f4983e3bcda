package readout

import (
	"slices"
	"strings"

	"deg/schema"
)

// Cost is what a request is expected to take, known before the model runs.
type Cost struct {
	// ContextTokens is the length of the text, which is read in this many Windows.
	ContextTokens int `json:"context_tokens"`
	Windows       int `json:"windows"`
	// FieldTokens estimates the questions, options and spans, and GeneratedTokens what may be written.
	FieldTokens     int `json:"field_tokens"`
	GeneratedTokens int `json:"generated_tokens"`
	// Work is the whole request's arithmetic, in tokens at the start of a text: attention makes later ones dearer.
	Work int `json:"work"`
}

// searchTokens is what the search for a span usually feeds, and tokensPerRow the least text that a row usually takes.
const searchTokens, tokensPerRow = 24, 16

// pointerOperations is about what heads spend on each token of the text for one copied field.
const pointerOperations = 1 << 17

func (j *Job) checkBranch(f *schema.Field, tokens int) error {
	if tokens > j.room {
		return tooLong(f.Pointer, "the field's description, options and answer take up to %d tokens, which exceeds the token limit of %d", tokens, j.room)
	}
	return nil
}

// plainlyOver estimates the tokens of a huge text whose start is already past a limit, and is otherwise 0. An exact
// count of megabytes with no spaces would take seconds and gigabytes.
func (j *Job) plainlyOver(text string, limit int) int {
	const piece, lostAtACut = 16 << 10, 16
	if huge := 16 * max(limit, piece/4); len(text) <= huge {
		return 0
	}
	for read, tokens := 0, 0; read+piece <= len(text); {
		encoded, _ := j.Tokenizer.Encode(strings.ToValidUTF8(text[read:read+piece], "")) // the exact count reports any error
		if read, tokens = read+piece, tokens+len(encoded); tokens-read/piece*lostAtACut > limit {
			return tokens * len(text) / read
		}
	}
	return 0
}

// checkWording refuses a field with a huge name, description or option before any of them is tokenised.
func (j *Job) checkWording(f *schema.Field) error {
	tokens := max(j.plainlyOver(f.Name, j.room), j.plainlyOver(f.Description, j.room))
	for _, o := range f.Options {
		tokens = max(tokens, j.plainlyOver(o.Label, j.room), j.plainlyOver(o.Description, j.room))
	}
	return j.checkBranch(f, tokens)
}

func (j *Job) estimate() error {
	c := &j.Cost
	c.Windows = len(j.windows)
	var operations float64
	longest := 0
	for _, w := range j.windows {
		operations, longest = operations+j.cost.Tokens(len(w.tokens), len(j.PrefixTokens)), max(longest, len(w.tokens))
	}
	if err := j.estimateField(j.plan.Root, c.Windows); err != nil {
		return err
	}
	perToken := j.cost.Tokens(1, len(j.PrefixTokens)+longest)
	operations += float64(c.FieldTokens)*(perToken+j.cost.Logits/2) + float64(c.GeneratedTokens)*(perToken+j.cost.Logits)
	operations += float64(j.pointers) * float64(c.ContextTokens) * pointerOperations
	if c.Work = int(operations / j.cost.Token); c.Work > j.limits.Work {
		return overLimit("", "the request costs %d tokens of work, which exceeds the token limit of %d; use fewer fields or options, or a shorter context",
			c.Work, j.limits.Work)
	}
	return nil
}

func (j *Job) likelyRows(f *schema.Field, times int) int {
	rows := max(1, f.MinItems, min(f.MaxItems, j.Cost.ContextTokens/tokensPerRow))
	return max(min(rows, j.limits.Rows), times/len(j.windows))
}

// estimateField adds a field that is asked so many times. It stops early once the request is past the limit.
func (j *Job) estimateField(f *schema.Field, times int) (err error) {
	if j.Cost.FieldTokens > j.limits.Work {
		return nil
	}
	if f.Mode == schema.List && f.MinItems > j.limits.Rows {
		return overLimit(f.Pointer, "the list needs %d rows and the limit is %d", f.MinItems, j.limits.Rows)
	}
	if err := j.checkWording(f); err != nil {
		return err
	}
	var question []int32
	var tokens, longest int // besides the question
	asked := questionFor(f)
	a, tuned := j.skillFor(asked)
	switch {
	case tuned && f.Options != nil:
		d, _, err := j.newJudging(a, f, view{}, scope{})
		if err != nil {
			return err
		}
		tokens, longest = d.tokens(fewOptions)
		// Options are read alone, and counted even if cached, as below. A specialist's own are read once for all.
		for i := 0; a.special.Field == nil && i < len(d.choices.Outcomes); i++ {
			j.Cost.FieldTokens += len(d.choices.Outcomes[i].Branch)
		}
	case tuned && asked.Mode == schema.Extract:
		question, err = j.question(a, asked.Name, asked.Description, "")
		if j.pointers++; err == nil && f.Mode == schema.List && f.Item.Mode != schema.Extract {
			hinge, _ := anchorField(f.Item)
			rest := *f.Item
			rest.Fields = slices.DeleteFunc(slices.Clone(rest.Fields), func(member *schema.Field) bool { return member == hinge })
			err = j.estimateField(&rest, j.likelyRows(f, times))
		}
	case f.Options != nil:
		d, _, err := j.Decide(f, "")
		if err != nil {
			return err
		}
		if tokens, longest = d.Tokens, d.Longest; d.Contrast != 0 {
			j.Cost.FieldTokens += tokens // after a blank context; counted even if cached, so that no refusal depends on that
		}
	case f.Mode == schema.Generate || f.Mode == schema.List && f.Item.Mode == schema.Generate:
		question, err = j.Write(f, "", nil)
		longest = answerRoom + j.writingBudget(f)
		j.Cost.GeneratedTokens += max(1, times/len(j.windows)) * j.writingBudget(f)
		if len(j.windows) > 1 {
			j.Cost.GeneratedTokens += len(j.windows) * j.noteTokens()
			longest = max(longest, answerRoom+j.noteTokens())
			j.branch = max(j.branch, j.reach+len(question)+longest)
		}
	case f.Mode == schema.List:
		rows := j.likelyRows(f, times)
		j.Cost.FieldTokens += rows * searchTokens
		question, err = j.Ask(&j.Rows.Asking, asked, "")
		if tokens, longest = searchTokens, recalled+2*longestSpan; err == nil && f.Item.Mode != schema.Extract {
			err = j.estimateField(f.Item, rows)
		}
	case f.Mode == schema.Extract || needsMention(f):
		question, err = j.Ask(&j.Spans.Asking, f, "")
		tokens, longest = searchTokens, longestSpan
	}
	for i := 0; i < len(f.Fields) && err == nil; i++ {
		err = j.estimateField(f.Fields[i], times)
	}
	if err != nil {
		return err
	}
	j.Cost.FieldTokens += times * (len(question) + tokens)
	j.branch = max(j.branch, len(j.BlankTokens)+longestSubject+len(question)+longest)
	return j.checkBranch(f, len(question)+longest)
}
