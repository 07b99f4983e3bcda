package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"deg/bench/load"
	"deg/bench/process"
	"deg/bench/results"
)

// neighbour is a heavy request, which one client sends again and again.
type neighbour struct {
	name string
	api  load.API
	job  load.Job
}

func neighbours() []neighbour {
	fill, triage := load.APIs["fill"], load.Jobs["triage"]
	asking := func(questions func(seed uint64, index int) []load.Question) load.Job {
		return func(seed uint64, index int) load.Request {
			return load.Request{Text: triage(seed, index).Text, Questions: questions(seed, index)}
		}
	}
	wide := asking(func(seed uint64, index int) (questions []load.Question) {
		for i := range 400 {
			q := load.Jobs["triage-intents"](seed, index).Questions[1]
			q.Name, q.Instructions = fmt.Sprint("q", i), fmt.Sprintf("Reader %d of run %d asks: %s", i, index, q.Instructions)
			questions = append(questions, q)
		}
		return questions
	})
	writing := asking(func(uint64, int) []load.Question {
		return []load.Question{{Name: "letter", Instructions: "Write a long and detailed letter in reply.", Kind: load.Generate, MaxTokens: 512}}
	})
	batch := load.API{Path: "/v1/fill/batch", Body: func(_ string, r load.Request) any {
		var texts []string
		for i := range 512 {
			ticket := triage(rand.Uint64(), i).Text
			texts = append(texts, ticket[:min(len(ticket), len(r.Text))])
		}
		return map[string]any{"contexts": texts, "schema": load.Schema(r.Questions)}
	}}
	line := func(seed uint64, index int) load.Request {
		r := triage(seed, index)
		return load.Request{Text: r.Text[:40], Questions: r.Questions[2:3]}
	}
	return []neighbour{
		{"a text of 25,000 tokens", fill, load.Jobs["prune"]}, {"400 choices of 77 options", fill, wide},
		{"generation", fill, writing}, {"an invoice with rows", fill, load.Jobs["invoice"]},
		{"a batch of 512 tickets", batch, triage}, {"a batch of 512 lines", batch, line},
	}
}

// shortTriage is triage's first sentence or so, with three of its questions.
func shortTriage(seed uint64, index int) load.Request {
	r := load.Jobs["triage"](seed, index)
	return load.Request{Text: r.Text[:200], Questions: []load.Question{r.Questions[0], r.Questions[2], r.Questions[4]}}
}

func (b *bench) fairness(ctx context.Context) error {
	s, err := b.startDeg(ctx)
	if err != nil {
		return err
	}
	defer s.Stop()
	results.PrintHeader(fmt.Sprintf("%d short requests (50 tokens, 3 questions), one at a time, beside one heavy request:", b.Shorts),
		"Beside", "p50 ms", "p99 ms", "p99 over p99 alone", "Target")
	if _, err := b.shorts(ctx, s, 2, 0); err != nil {
		return err
	}
	alone, err := b.shorts(ctx, s, b.Shorts, 0)
	if err != nil {
		return err
	}
	fmt.Printf("| nothing | %.0f | %.0f | | |\n", alone.P50, alone.P99)
	for _, n := range neighbours() {
		r, err := b.beside(ctx, s, n, time.Duration(alone.P50*float64(time.Millisecond)))
		if err != nil {
			return fmt.Errorf("beside %s: %w", n.name, err)
		}
		fmt.Printf("| %s | %.0f | %.0f | %.1f× | 3×, %s |\n", n.name, r.P50, r.P99, r.P99/alone.P99, results.Verdict(r.P99 <= 3*alone.P99))
	}
	return nil
}

// shorts pauses at random before each request, so that they arrive at any point of a neighbour's pass.
func (b *bench) shorts(ctx context.Context, s *process.Server, count int, longestPause time.Duration) (load.Report, error) {
	source := b.fresh(s, load.APIs["fill"], shortTriage)
	return load.AnswerAll(ctx, func(index int) func(context.Context) load.Outcome {
		time.Sleep(rand.N(longestPause + 1))
		return source(index)
	}, load.Load{Clients: 1, Requests: count})
}

func (b *bench) beside(ctx context.Context, s *process.Server, n neighbour, longestPause time.Duration) (load.Report, error) {
	heavyCtx, leave := context.WithCancel(ctx)
	defer leave()
	source, ended := b.fresh(s, n.api, n.job), make(chan load.Report, 1)
	go func() { ended <- load.Run(heavyCtx, source, load.Load{Clients: 1}) }()
	if err := awaitQueue(s, 1); err != nil {
		leave()
		return load.Report{}, fmt.Errorf("%w: %s", err, (<-ended).FirstFailure)
	}
	r, err := b.shorts(ctx, s, b.Shorts, longestPause)
	leave()
	if heavy := <-ended; heavy.Refused+heavy.Failed > 0 {
		return r, fmt.Errorf("the heavy request was not always admitted: %s", heavy.FirstFailure)
	}
	if err != nil {
		return r, err
	}
	return r, awaitQueue(s, 0)
}

func awaitQueue(s *process.Server, requests float64) error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if queued, err := metric(s, "deg_queue_requests"); err != nil || queued == requests {
			return err
		}
	}
	return fmt.Errorf("the queue never held %g requests", requests)
}
