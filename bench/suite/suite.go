package suite

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"deg/bench/evaluate"
	"deg/bench/target"
	"deg/engine/records"
	"deg/engine/score"
)

// Name changes whenever a score would.
const Name = "deg-suite-1"

const decide, extract, generate = "DECIDE", "EXTRACT", "GENERATE"

// sources gives how many of each file's first records are used. One with fields of two kinds counts in two groups.
var sources = []struct {
	name    string
	records int
	groups  []string
}{
	{"banking77", 100, []string{decide}},
	{"boolq", 100, []string{decide}},
	{"sst5", 100, []string{decide}},
	{"sgd", 100, []string{decide, extract}},
	{"unseen", 240, []string{decide, extract}},
	{"squad2", 100, []string{extract}},
	{"sroie", 100, []string{extract}},
	{"snips", 100, []string{extract}},
	{"wnut17", 100, []string{extract}},
	{"tatqa", 40, []string{extract}},
	{"taskmaster4", 40, []string{extract}},
	{"dialogsum", 50, []string{generate}},
}

var byTokenOverlap = []string{"squad2"}

// Suite is the records that were read.
type Suite struct {
	records []records.Record
	// short has the sources that gave fewer records than the suite takes.
	short []string
}

// Load reads a data folder. A limit, unless 0, takes at most so many of each source, for a quick look.
func Load(data string, limit int) (*Suite, error) {
	s := &Suite{short: []string{}}
	for _, source := range sources {
		all, err := evaluate.Selection{}.Load(evaluate.SourceFile(data, source.name))
		if err != nil {
			return nil, fmt.Errorf("the suite needs %s, as docs/evaluation.md lays out: %w", source.name, err)
		}
		if all = all[:min(len(all), source.records)]; limit > 0 {
			all = all[:min(len(all), limit)]
		}
		if len(all) < source.records {
			s.short = append(s.short, source.name)
		}
		for _, r := range all {
			r.Source = source.name
			s.records = append(s.records, r)
		}
	}
	return s, nil
}

// checksum covers all that can change a score, and not how the files are spaced or saved.
func (s *Suite) checksum() (string, error) {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	for _, r := range s.records {
		if err := encoder.Encode([]any{r.Source, r.Context, r.Schema, r.Expect}); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// Report is one model's result. Two compare only if their Suite and Checksum are equal.
type Report struct {
	Version  int    `json:"version"`
	Suite    string `json:"suite"`
	Checksum string `json:"checksum"`
	// Short names the sources that gave fewer records than the suite takes.
	Short    []string        `json:"short"`
	Model    string          `json:"model"`
	Headline *score.Estimate `json:"headline"`
	Groups   []Group         `json:"groups"`
	Judged   *Judged         `json:"judged,omitempty"`
	Pooled   score.Figures   `json:"pooled"`
}

// Group is the mean of its sources: their accuracy on decisions, F1 on copied values, or ROUGE-L.
type Group struct {
	Name    string          `json:"name"`
	Score   *score.Estimate `json:"score"`
	Sources []Source        `json:"sources"`
}

// Source is one source's part in a group.
type Source struct {
	Name    string          `json:"name"`
	Records int             `json:"records"`
	Invalid int             `json:"invalid"`
	Score   *score.Estimate `json:"score"`
}

// Run scores a system. The judge may be nil, and never changes the headline.
func (s *Suite) Run(ctx context.Context, system, judge target.System, pace target.Pace) (*Report, error) {
	checksum, err := s.checksum()
	if err != nil {
		return nil, err
	}
	if judge != nil { // a judge that cannot answer should not be found out after the long part
		if _, err := rate(ctx, judge, "It rained.", "Sum up the text.", "It rained."); err != nil {
			return nil, fmt.Errorf("the judge: %w", err)
		}
	}
	run, err := evaluate.Fill(ctx, system, s.records, byTokenOverlap, pace)
	if err != nil {
		return nil, err
	}
	summary := run.Summary()
	report := &Report{Version: evaluate.Version, Suite: Name, Checksum: checksum, Short: s.short, Model: run.Model, Pooled: summary.Pooled}
	var means []*score.Estimate
	for _, name := range []string{decide, extract, generate} {
		group, scores := Group{Name: name}, []*score.Estimate(nil)
		for i, source := range summary.Sources {
			measure := map[string]*score.Estimate{decide: source.DecisionAccuracy, extract: source.F1, generate: source.RougeL}[name]
			if slices.Contains(sources[i].groups, name) {
				group.Sources = append(group.Sources, Source{source.Name, source.Records, source.Invalid, measure})
				scores = append(scores, measure)
			}
		}
		group.Score = score.Mean(scores...)
		report.Groups, means = append(report.Groups, group), append(means, group.Score)
	}
	if !slices.Contains(means, nil) {
		report.Headline = score.MeanOfRelated(means...)
	}
	if judge != nil {
		report.Judged, err = judgeAll(ctx, judge, run.Graded, pace)
	}
	return report, err
}

// WriteText prints the report.
func (r *Report) WriteText(w io.Writer) {
	fmt.Fprintf(w, "%s on %s, %d records with checksum %.16s. Brackets hold 95%% intervals.\n\n",
		target.Printable(r.Model), r.Suite, r.Pooled.Records, r.Checksum)
	table := evaluate.Table{{"Group", "Source", "Records", "Invalid", "Score"}}
	for _, group := range r.Groups {
		for _, s := range group.Sources {
			table = append(table, []string{group.Name, s.Name, strconv.Itoa(s.Records), strconv.Itoa(s.Invalid), s.Score.String()})
		}
		table = append(table, []string{group.Name, "(mean)", "", "", group.Score.String()})
	}
	table.WriteText(w)
	fmt.Fprintf(w, "Headline: %s.\n", r.Headline)
	if e := r.Pooled.Calibration.Error; e != nil {
		fmt.Fprintf(w, "Calibration error over %d decisions: %s.\n", e.Count, e.Text(3))
	}
	if j := r.Judged; j != nil {
		fmt.Fprintf(w, "Model-judged: faithfulness %s, responsiveness %s. The judge failed on %d fields.\n", j.Faithfulness, j.Responsiveness, j.Failed)
	}
	if len(r.Short) > 0 {
		fmt.Fprintf(w, "This is not the whole suite: %d of its %d sources gave fewer records than it takes.\n", len(r.Short), len(sources))
	}
}
