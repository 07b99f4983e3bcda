package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"deg/engine/records"
	"deg/schema"
)

// Job says what to fill, and where the results go.
type Job struct {
	// Input is a file, a folder or a pipe, and Table says how to read it.
	Input string
	Table records.Table
	Shard Shard

	Plan    *schema.Plan
	Options schema.Options
	// Format is the prompt format, if one was named. A resumed run must name the same.
	Format string

	// Out is the file to write or resume. If it is empty, results go to Stdout.
	Out       string
	Stdout    io.Writer
	Overwrite bool
	// CSV writes a table in place of JSON Lines. An Out that ends in .csv implies it.
	CSV bool
	// Details adds each reply's meta and usage to JSON Lines.
	Details bool

	// Concurrency is how many short rows are filled at once. The default is the Filler's.
	Concurrency int
	// Progress, unless nil, is told how the run is going.
	Progress io.Writer
}

// Filler fills the job's plan from texts. It is safe for concurrent use.
type Filler interface {
	// Model is the versioned id of what answers.
	Model() string
	// Concurrency is how many short texts keep it busy.
	Concurrency() int
	// Fill puts a fault of the text in the result. An error is a fault that another try might not meet, and ends the run.
	Fill(ctx context.Context, text records.Cell) (Result, error)
}

// Result is a row's answer. Beside an Error, Value and Meta are empty or hold the fields that could be filled.
type Result struct {
	Value, Meta json.RawMessage
	Usage       Usage
	Error       *schema.Error
}

// Usage counts tokens.
type Usage struct {
	PromptTokens    int `json:"prompt_tokens"`
	GeneratedTokens int `json:"generated_tokens"`
}

// badRow is the code of a row that could not be read.
const badRow schema.Code = "bad_row"

// Summary says what a run did. Only Resumed counts what earlier runs did.
type Summary struct {
	Resumed, Rows, Failed, Tokens int
	Took                          time.Duration
	// FirstFailure names the place and cause of the first row that failed.
	FirstFailure string
}

func (s Summary) String() string {
	text := fmt.Sprintf("wrote %d rows in %.1f s, at %.0f tokens a second", s.Rows, s.Took.Seconds(), float64(s.Tokens)/max(s.Took.Seconds(), 1e-9))
	if s.Resumed > 0 {
		text += fmt.Sprintf(", after the %d that were done", s.Resumed)
	}
	if s.Failed > 0 {
		text += fmt.Sprintf("; %d failed, first %s", s.Failed, s.FirstFailure)
	}
	return text
}

// Shard is every Count-th row, from row Index on. Index 0 is the same as Count, and the zero Shard is every row.
type Shard struct{ Index, Count int }

// UnmarshalText reads "i/n".
func (s *Shard) UnmarshalText(text []byte) error {
	index, count, _ := strings.Cut(string(text), "/")
	var badIndex, badCount error
	s.Index, badIndex = strconv.Atoi(index)
	s.Count, badCount = strconv.Atoi(count)
	if errors.Join(badIndex, badCount) != nil || s.Count < 1 || s.Index < 0 || s.Index > s.Count {
		return fmt.Errorf("%q is no shard; write i/n with i from 1 to n, as in 2/4", text)
	}
	return nil
}

// row is the number of the shard's row that has so many before it.
func (s Shard) row(before int) int {
	count := max(s.Count, 1)
	return before*count + (s.Index+count-1)%count + 1
}

// Run fills the rows that are not done yet. It calls open, which may be slow, only once the input has proved readable.
func (j Job) Run(ctx context.Context, open func() (Filler, error)) (Summary, error) {
	form, err := j.form()
	if err != nil {
		return Summary{}, err
	}
	if err := j.checkOut(); err != nil {
		return Summary{}, err
	}
	found, err := j.survey(ctx)
	if err != nil {
		return Summary{}, err
	}
	filler, err := open()
	if err != nil {
		return Summary{}, err
	}
	out, err := j.openOutput(form, j.identity(found, filler.Model()))
	if err != nil {
		return Summary{}, err
	}
	summary, err := j.fill(ctx, filler, found, out)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil && out.resumable && !errors.Is(err, errInputChanged) {
		err = fmt.Errorf("%w; %d rows are in %s, and the same command goes on from there", err, summary.Resumed+summary.Rows, j.Out)
	}
	return summary, errors.Join(err, out.close())
}
