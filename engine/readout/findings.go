package readout

import (
	"slices"
	"strings"

	"deg/schema"
)

// answerRoom bounds the tokens of other answers that a generated field is shown.
const answerRoom = 768

// findings words the decided and copied answers for generated fields to see.
type findings struct {
	*Job
	// present holds the answers that no absent one encloses.
	present map[*schema.Answer]bool
	// Both are by row, and nil stands for what is outside any list. lines has the row's own, and shown what fits of
	// those and the enclosing rows'.
	lines, shown map[*schema.Answer][]string
}

func (j *Job) findings(root *schema.Answer) *findings {
	k := &findings{Job: j, present: map[*schema.Answer]bool{}, lines: map[*schema.Answer][]string{}, shown: map[*schema.Answer][]string{}}
	k.gather(j.plan.Root, root, nil)
	return k
}

func (k *findings) gather(f *schema.Field, answer, row *schema.Answer) {
	var values []string
	switch k.present[answer] = true; {
	case answer.NullReason != "":
	case f.Mode == schema.Union:
		k.gather(f.Fields[answer.Picked[0]], answer.Children[0], row)
	case f.Mode == schema.Extract:
		values = []string{k.text.String()[answer.Span.Start:answer.Span.End]}
	case f.Mode == schema.List:
		for _, child := range answer.Children {
			if f.Item.Mode == schema.Extract {
				values = append(values, k.text.String()[child.Span.Start:child.Span.End])
			} else {
				k.gather(f.Item, child, child)
			}
		}
	default:
		for _, picked := range answer.Picked {
			option := f.Options[picked]
			if f.Mode == schema.Score && option.Description != "" { // a level's number says little alone
				option.Label += " (" + option.Description + ")"
			}
			values = append(values, option.Label)
		}
		for i, child := range answer.Children {
			k.gather(f.Fields[i], child, row)
		}
	}
	if len(values) > 0 {
		k.lines[row] = append(k.lines[row], k.AnswerLine(f, strings.Join(values, ", ")))
	}
}

// shownIn gives the lines for a field within these rows, outermost first. The innermost have first call on the room.
func (k *findings) shownIn(rows []*schema.Answer) ([]string, error) {
	rows = append([]*schema.Answer{nil}, rows...)
	shown, known := k.shown[rows[len(rows)-1]]
	if known {
		return shown, nil
	}
	room := answerRoom
	for _, row := range slices.Backward(rows) {
		var fitting []string
		for _, line := range k.lines[row] {
			tokens, err := k.Tokenizer.Encode(line)
			if err != nil {
				return nil, err
			}
			if len(tokens) <= room {
				fitting, room = append(fitting, line), room-len(tokens)
			}
		}
		shown = append(fitting, shown...)
	}
	k.shown[rows[len(rows)-1]] = shown
	return shown, nil
}
