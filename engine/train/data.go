package train

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"deg/engine/readout"
	"deg/engine/records"
	"deg/engine/score"
	"deg/schema"
)

// example is a record that is ready to be taught.
type example struct {
	records.Record
	plan *schema.Plan
	// heads and writing are the sizes of its lessons of each kind.
	heads, writing sizes
	asked          []*schema.Field
	// copied is empty unless every label is copied and was found, since varying the text could make others untrue.
	copied []readout.Copy
}

// sizes measures some lessons: their largest, and the tokens of all.
type sizes struct {
	context, rows, listed       int
	contextTokens, branchTokens int
}

func (s *sizes) add(more sizes) {
	s.context, s.rows, s.listed = max(s.context, more.context), max(s.rows, more.rows), max(s.listed, more.listed)
	s.contextTokens, s.branchTokens = s.contextTokens+more.contextTokens, s.branchTokens+more.branchTokens
}

func sizeOf(lessons []*readout.Lesson) (all sizes) {
	for _, l := range lessons {
		longest := len(l.Context)
		for _, option := range l.Options() {
			longest = max(longest, len(option))
		}
		// A specialist's questions are so short that one of its lessons may hold those of all these.
		all.add(sizes{longest, l.Rows, all.listed + l.Listed, len(l.Context), l.Rows})
	}
	return all
}

func (e *example) teach(reader *readout.Reader, options schema.Options, skill *readout.Skill) (*readout.Teaching, error) {
	text := schema.NewText(e.Context)
	err := text.Err()
	var teaching *readout.Teaching
	if err == nil {
		teaching, err = reader.Teach(readout.Labelled{Text: text, Plan: e.plan, Options: options, Expect: e.Expect, Soft: e.Soft}, skill)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(e.Place, "record "+e.ID), err)
	}
	return teaching, nil
}

// data is the records, surveyed and split.
type data struct {
	train, heldOut []*example
	// schema is the records' one schema, or empty if they have several.
	schema string
	digest [sha256.Size]byte
}

// survey checks every record before any training, and reports the labels that nothing can be learnt from.
func survey(ctx context.Context, reader *readout.Reader, c Config) (*data, error) {
	d, plans, hash := &data{}, map[string]*schema.Plan{}, sha256.New()
	var examples []*example
	for _, record := range slices.Concat(c.Records, c.HeldOut) {
		plan, err := plans[string(record.Schema)], error(nil)
		if plan == nil {
			plan, err = schema.Compile(record.Schema)
			plans[string(record.Schema)] = plan
		}
		if err != nil {
			return nil, fmt.Errorf("%s: schema: %w", cmp.Or(record.Place, "record "+record.ID), err)
		}
		examples = append(examples, &example{Record: record, plan: plan})
		fmt.Fprintf(hash, "%q %s %s %s\n", record.Context, plan.Hash, record.Expect, record.Soft)
	}
	hash.Sum(d.digest[:0])
	single := !c.General && !slices.ContainsFunc(examples, func(e *example) bool { return e.plan.Hash != examples[0].plan.Hash })
	misses := make([][]readout.Miss, len(examples))
	failures := make([]error, len(examples))
	_ = inParallel(len(examples), func(i int) error {
		if failures[i] = ctx.Err(); failures[i] != nil {
			return failures[i]
		}
		e := examples[i]
		teaching, err := e.teach(reader, c.Options, nil)
		if failures[i] = err; err == nil {
			e.heads, e.writing, misses[i] = sizeOf(teaching.Heads), sizeOf(teaching.Writing), teaching.Misses
			if len(teaching.Writing)+len(teaching.Misses) == 0 && !slices.ContainsFunc(teaching.Asked, decided) {
				e.copied = teaching.Copied
			}
			if single {
				e.asked = teaching.Asked
			}
		}
		return nil
	})
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	reportMisses(c.Progress, examples, misses)
	if single {
		d.schema = string(examples[0].Schema)
	}
	if d.train, d.heldOut = examples[:len(c.Records)], examples[len(c.Records):]; len(d.heldOut) == 0 {
		d.train, d.heldOut = split(examples, c.Seed)
	}
	for _, e := range d.heldOut {
		if err := score.Check(e.Record); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(d.train, func(e *example) bool { return e.heads.rows+e.writing.rows > 0 }) {
		return nil, errors.New("no record has a label to learn from")
	}
	return d, nil
}

func decided(f *schema.Field) bool { return f.Mode != schema.Extract }

// split holds out a tenth of a small set, a twentieth of a larger one, and 400 records at most. Records with one
// text stay together.
func split(examples []*example, seed uint64) (train, heldOut []*example) {
	byText := map[uint64][]*example{}
	for _, e := range examples {
		hash := sha256.Sum256(fmt.Append(nil, seed, " ", strings.ToLower(strings.Join(strings.Fields(e.Context), " "))))
		key := binary.LittleEndian.Uint64(hash[:])
		byText[key] = append(byText[key], e)
	}
	wanted := min(max(min(len(examples)/10, 100), len(examples)/20), 400)
	for _, key := range slices.Sorted(maps.Keys(byText)) {
		if group := byText[key]; len(heldOut)+len(group) <= wanted {
			heldOut = append(heldOut, group...)
		} else {
			train = append(train, group...)
		}
	}
	return train, heldOut
}

func reportMisses(out io.Writer, examples []*example, misses [][]readout.Miss) {
	const shown = 10
	count, byField := 0, map[string]int{}
	var lines []string
	for i, e := range examples {
		for _, miss := range misses[i] {
			if count, byField[miss.Pointer] = count+1, byField[miss.Pointer]+1; count <= shown {
				lines = append(lines, fmt.Sprintf("  %s: %q: the label %.80s %s\n", cmp.Or(e.Place, e.ID), miss.Pointer, miss.Label, miss.Reason))
			}
		}
	}
	if count == 0 {
		return
	}
	fmt.Fprintf(out, "Labels that match nothing, and are left out: %d\n%s", count, strings.Join(lines, ""))
	if count > shown {
		fields := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(byField))), func(a, b string) int { return byField[b] - byField[a] })
		for i, field := range fields {
			fields[i] = fmt.Sprintf("%q (%d)", field, byField[field])
		}
		fmt.Fprintf(out, "  and %d more. Most are of %s.\n", count-shown, strings.Join(fields[:min(len(fields), 5)], ", "))
	}
}
