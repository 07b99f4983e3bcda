package llamacpp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"deg/bench/results"
	"deg/engine"
	"deg/engine/records"
	"deg/engine/score"
	"deg/schema"
)

// summariser writes up to so many tokens of a record's one field. Its count includes the token that ends the text.
type summariser func(ctx context.Context, r records.Record, most int) (text string, tokens int, err error)

// summary is one text. Tokens and Writing leave out its first token, and Reading is the time to that.
type summary struct {
	Text             string
	Tokens           int
	Reading, Writing time.Duration
}

// summaryRun is one system's work.
type summaryRun struct {
	Summaries []summary
	RougeL    string
}

func total(all []summary) (sum summary) {
	for _, s := range all {
		sum.Tokens, sum.Reading, sum.Writing = sum.Tokens+s.Tokens, sum.Reading+s.Reading, sum.Writing+s.Writing
	}
	return sum
}

func rate(all []summary) float64 { return float64(total(all).Tokens) / total(all).Writing.Seconds() }

// alike gives the summaries in which two runs have the same text.
func alike(a, b summaryRun) (ofA, ofB []summary) {
	for i, s := range a.Summaries {
		if s.Text == b.Summaries[i].Text {
			ofA, ofB = append(ofA, s), append(ofB, b.Summaries[i])
		}
	}
	return ofA, ofB
}

func (b *Bench) summaries(ctx context.Context) error {
	all, err := b.firstRecords(b.SummarySource, b.SummaryRecords)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i], err = onlyField(all[i], b.SummaryField)
	}
	if err != nil {
		return err
	}
	results.PrintHeader(fmt.Sprintf("The %s of %s's first %d records, greedily from the same prompt, up to %d tokens. Each system writes "+
		"one token, then one again from its cache, then the text; the rate is from the difference of the last two:",
		b.SummaryField, b.SummarySource, len(all), b.Decode), "System", "Tokens", "Tokens/s", "ms a record, with the prompt", "ROUGE-L")
	var runs []summaryRun
	run := func(name string, measure func() (summaryRun, error)) {
		if err != nil {
			return
		}
		var r summaryRun
		if r, err = results.Measured(b.Saved, fmt.Sprint("summaries ", name, " ", b.SummarySource, " ", b.SummaryField, " ", len(all), b.Decode), measure); err == nil {
			sum := total(r.Summaries)
			fmt.Printf("| %s | %d | %.0f | %d | %s |\n", name, sum.Tokens, rate(r.Summaries), (sum.Reading+sum.Writing).Milliseconds()/int64(len(all)), r.RougeL)
			runs = append(runs, r)
		}
	}
	run("deg, "+b.Model, func() (summaryRun, error) { return b.degSummaries(ctx, all, false) })
	run("deg, "+b.Model+", with no guesses", func() (summaryRun, error) { return b.degSummaries(ctx, all, true) })
	for _, flags := range b.Drafting {
		run("llama-server, "+b.Checkpoint+", "+flags, func() (summaryRun, error) { return b.peerSummaries(ctx, all, strings.Fields(flags)) })
	}
	if err != nil {
		return err
	}
	deg, peer := runs[0], slices.MaxFunc(runs[2:], func(x, y summaryRun) int { return cmp.Compare(rate(x.Summaries), rate(y.Summaries)) })
	// Rounding takes the systems to different texts, and a text that copies more is quicker to write.
	if ours, theirs := alike(deg, peer); len(ours) > 0 {
		fmt.Printf("\nOn the %d records where deg and the fastest peer wrote the same text, the ratio is %.2f.\n", len(ours), rate(ours)/rate(theirs))
	}
	same, _ := alike(deg, runs[1])
	b.aim("Summaries: tokens a second over llama-server's best", 1.5, rate(deg.Summaries)/rate(peer.Summaries))
	b.aim("Summaries: % that equal plain greedy decoding", 100, 100*float64(len(same))/float64(len(all)))
	return nil
}

// onlyField keeps one generated field of a record, with no bound on its length, since the peer is given none.
func onlyField(r records.Record, name string) (_ records.Record, err error) {
	var source struct {
		Properties map[string]struct{ Description string }
	}
	var expect map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(r.Schema, &source), json.Unmarshal(r.Expect, &expect)); err != nil || expect[name] == nil {
		return r, errors.Join(err, fmt.Errorf("%s has no %s", r.ID, name))
	}
	field := map[string]any{"type": "string", "x-generate": true, "description": source.Properties[name].Description}
	if r.Schema, err = json.Marshal(map[string]any{"type": "object", "required": []string{name}, "properties": map[string]any{name: field}}); err == nil {
		r.Expect, err = json.Marshal(map[string]any{name: expect[name]})
	}
	return r, err
}

func (b *Bench) summarise(ctx context.Context, all []records.Record, write summariser) (run summaryRun, err error) {
	var sheet score.Sheet
	for _, record := range all {
		var text string
		var tokens int
		var took [3]time.Duration
		for i, most := range [3]int{1, 1, b.Decode} {
			start := time.Now()
			if text, tokens, err = write(ctx, record, most); err != nil {
				return run, fmt.Errorf("%s: %w", record.ID, err)
			}
			took[i] = time.Since(start)
		}
		run.Summaries = append(run.Summaries, summary{strings.TrimSpace(text), tokens - 1, took[0], took[2] - took[1]})
		value, _ := json.Marshal(map[string]string{b.SummaryField: text}) // strings always encode
		if err := sheet.Add(record, value, nil); err != nil {
			return run, err
		}
	}
	run.RougeL = sheet.Summary().Pooled.RougeL.String()
	return run, nil
}

func (b *Bench) degSummaries(ctx context.Context, all []records.Record, plain bool) (summaryRun, error) {
	e, err := engine.Open(ctx, engine.Config{Model: b.DegModel(b.Model), Threads: b.Threads, CacheBytes: 1 << 28, NoGuesses: plain})
	if err != nil {
		return summaryRun{}, err
	}
	defer e.Close()
	return b.summarise(ctx, all, func(ctx context.Context, r records.Record, most int) (string, int, error) {
		plan, err := schema.Compile(r.Schema)
		if err != nil {
			return "", 0, err
		}
		plan.Root.Fields[0].MaxTokens = most
		reply, err := e.Fill(ctx, engine.Request{Text: schema.NewText(r.Context), Plan: plan})
		if err != nil {
			return "", 0, err
		}
		var value map[string]string
		err = json.Unmarshal(reply.Value, &value)
		return value[b.SummaryField], min(most, reply.Usage.GeneratedTokens+1), err
	})
}

func (b *Bench) peerSummaries(ctx context.Context, all []records.Record, flags []string) (summaryRun, error) {
	source, err := engine.OpenSource(ctx, engine.Config{Model: b.folder(b.Checkpoint)})
	if err != nil {
		return summaryRun{}, err
	}
	defer source.Close()
	reader, err := source.Reader(engine.DefaultLimits)
	if err != nil {
		return summaryRun{}, err
	}
	s, err := b.StartPeer(ctx, b.Checkpoint, 1, 0, flags...)
	if err != nil {
		return summaryRun{}, err
	}
	defer s.Stop()
	return b.summarise(ctx, all, func(ctx context.Context, r records.Record, most int) (string, int, error) {
		plan, err := schema.Compile(r.Schema)
		if err != nil {
			return "", 0, err
		}
		text, textErr := reader.ContextTokens(r.Context)
		question, questionErr := reader.Write(plan.Root.Fields[0], "", nil)
		body, err := json.Marshal(map[string]any{"prompt": slices.Concat(reader.PrefixTokens, text, question), "temperature": 0, "n_predict": most})
		if err := errors.Join(textErr, questionErr, err); err != nil {
			return "", 0, err
		}
		if body, _, err = s.remote.Post(ctx, "/completion", body); err != nil {
			return "", 0, err
		}
		var reply struct {
			Content string
			Tokens  int `json:"tokens_predicted"`
		}
		err = json.Unmarshal(body, &reply)
		return reply.Content, reply.Tokens, err
	})
}
