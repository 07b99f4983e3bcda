package readout

import (
	"slices"
	"strings"

	"deg/engine/scheduler"
	"deg/schema"
)

// unwritten is a generated string, or a list of them, that waits for the other answers.
type unwritten struct {
	field  *schema.Field
	answer *schema.Answer
	in     scope
}

// writingBudget bounds the tokens of a generated field. A character takes four at most, and so does finding the end.
func (j *Job) writingBudget(f *schema.Field) int {
	if f.Mode == schema.List {
		return j.limits.GeneratedTokens
	}
	return min(f.MaxTokens, j.limits.GeneratedTokens, 4*min(f.MaxLength, 1<<20)+4)
}

func (t task) writeAll(root *schema.Answer) error {
	if len(t.unwritten) == 0 {
		return nil
	}
	known := t.findings(root)
	fields := slices.DeleteFunc(t.unwritten, func(u unwritten) bool { return !known.present[u.answer] })
	t.fedBack = map[*scheduler.Node]bool{}
	err := t.each(len(fields), func(t task, i int) error {
		u := fields[i]
		shown, err := known.shownIn(u.in.rows)
		if err != nil {
			return err
		}
		question, err := t.Write(u.field, u.in.subject, shown)
		if err == nil {
			err = t.checkBranch(u.field, len(question)+t.writingBudget(u.field))
		}
		if err != nil {
			return err
		}
		return t.write(u, question)
	})
	if err != nil {
		return err
	}
	return t.wait() // holds the guesses that proved right since the last round to the limit of work
}

// write generates one field. A text of several windows is first answered in each, and the field is then written
// from those notes, so that no part of the text goes unread.
func (t task) write(u unwritten, question []int32) (err error) {
	node, context := u.in.views[0].node, u.in.views[0].tokens
	if len(u.in.views) > 1 {
		notes := make([]string, len(u.in.views))
		err := t.each(len(notes), func(t task, i int) error {
			w, note := t.newWriter(u, u.in.views[i].node, u.in.views[i].tokens, question, t.noteTokens()), &schema.Answer{}
			_, err := w.text(mentionOf(u.field), note, false)
			notes[i] = note.Text
			return err
		})
		if err != nil {
			return err
		}
		if context, err = t.ContextTokens(strings.Join(notes, "\n\n")); err != nil {
			return err
		}
		node = t.notes.Extend(context...)
	}
	w := t.newWriter(u, node, context, question, t.writingBudget(u.field))
	if u.field.Mode == schema.List {
		return w.list(u.field, u.answer)
	}
	_, err = w.text(u.field, u.answer, false)
	return err
}

// noteTokens is how long each window's note may be for all to fit one context.
func (j *Job) noteTokens() int { return max(1, min(128, j.reach/2/len(j.windows))) }

// text writes one string, and reports whether the model ended its whole reply there.
func (w *writer) text(f *schema.Field, answer *schema.Answer, oneLine bool) (ended bool, err error) {
	d, stopped := newDraft(w.alphabet(), w.masks, f, oneLine), false
	w.ahead, w.writers = nil, w.writers+1
	defer func() { w.writers-- }()
	for answer.OutputTokens < f.MaxTokens && w.budget > 0 {
		allowed, some := d.allowed()
		if stopped = !some; stopped {
			break
		}
		token, err := w.sample(d, allowed, min(f.MaxTokens-answer.OutputTokens, w.budget))
		if err != nil {
			return false, err
		}
		ended = slices.Contains(d.ends, token)
		if stopped = ended || oneLine && slices.Contains(d.breaks, token); stopped || !d.add(token) {
			break
		}
		answer.OutputTokens, w.generated, w.budget, w.unfed = answer.OutputTokens+1, w.generated+1, w.budget-1, []int32{token}
	}
	text, whole := d.finish()
	if d.machine != nil && d.machine.Err() != nil {
		return false, overLimit(f.Pointer, "%v", d.machine.Err())
	}
	if answer.Text, answer.FinishReason = text, "length"; stopped && whole {
		answer.FinishReason = "stop"
	}
	return ended, nil
}

// list writes numbered lines until the model ends its reply or repeats itself.
func (w *writer) list(f *schema.Field, answer *schema.Answer) error {
	answer.Confidence = 1
	seen, lead := map[string]bool{}, ""
	for number := 1; ; number++ {
		if answer.Capped = len(answer.Children) >= min(f.MaxItems, w.limits.Rows) || w.budget <= 0; answer.Capped {
			return nil
		}
		opening, err := w.Render(lead + w.ItemOpening(number))
		if err != nil {
			return err
		}
		w.unfed, w.budget, lead = slices.Concat(w.unfed, opening), w.budget-min(len(opening), w.budget-1), "\n"
		item := &schema.Answer{}
		ended, err := w.text(f.Item, item, true)
		if item.OutputTokens == 0 {
			w.budget--
		}
		repeated := seen[item.Text]
		if !repeated || !f.UniqueItems && len(answer.Children) < f.MinItems {
			answer.Children, seen[item.Text] = append(answer.Children, item), true
		}
		if err != nil || (ended || repeated) && len(answer.Children) >= f.MinItems {
			return err
		}
	}
}
