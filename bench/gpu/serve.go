//go:build cuda

package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"deg/bench/load"
	"deg/bench/process"
	"deg/kernels/cuda"
)

// serve starts the real server on a variant, and puts it under load.
func (s *settings) serve(ctx context.Context, r *report, variant cuda.Variant) {
	ctx, cancel := context.WithTimeout(ctx, 70*time.Second)
	defer cancel()
	started := time.Now()
	self, _ := os.Executable() // without it, the server is not found and the report says so
	server, err := process.Start(ctx, "env", cuda.VariantSetting+"="+string(variant), "DEG_API_KEY=",
		filepath.Join(filepath.Dir(self), "deg-cuda"), "serve", "--model", s.folder(s.models()[0]),
		"--device", fmt.Sprint("cuda:", s.GPU), "--format", "smollm2", "--cache-mib", "0", "--log-level", "warn")
	if err == nil {
		r.note(cell{Table: httpTable, Row: "start to healthy, s", Column: string(variant), Value: time.Since(started).Seconds()})
		err = s.measure(ctx, r, variant, load.Target{URL: server.URL, API: load.APIs["fill"]})
		server.Stop()
	}
	r.finish("HTTP, "+string(variant), started, nil, err)
}

// job has the shape of a workload, given how many words each question needs for that. Every word is one token of the
// synthetic tokenizer, and no two texts start alike.
func (w workload) job(questionWords int) load.Job {
	words := strings.Fields("the of and to in is was for that on with as it at by this from or an be are not you")
	text := func(random *rand.Rand, count int) string {
		picked := make([]string, count)
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return strings.Join(picked, " ")
	}
	return func(seed uint64, index int) load.Request {
		request := load.Request{Text: text(rand.New(rand.NewPCG(seed, uint64(index))), w.context)}
		for field := range w.fields {
			question := words[field] + " " + text(rand.New(rand.NewPCG(0, uint64(field))), questionWords) + "?"
			request.Questions = append(request.Questions, load.Question{Name: words[field], Instructions: question, Kind: load.YesNo})
		}
		return request
	}
}

// measure pads the first workload's questions to its size, and then sends it from one client and from many.
func (s *settings) measure(ctx context.Context, r *report, variant cuda.Variant, target load.Target) error {
	w := s.workloads()[0]
	first := target.Source(w.job(1), 0, 0)(0)(ctx)
	if first.Status != http.StatusOK {
		return fmt.Errorf("the first request got %d %s", first.Status, cmp.Or(string(first.Body), fmt.Sprint(first.Err)))
	}
	job := w.job(1 + max(0, w.rows()-first.Tokens)/w.fields)
	for _, clients := range []int{1, 16, 64} {
		l := load.Load{Clients: clients, Duration: 3 * time.Second}
		if s.Tiny {
			l.Requests = 2
		}
		result := load.Run(ctx, target.Source(job, uint64(clients), 0), l)
		if result.Failed > 0 || result.Answered == 0 {
			return fmt.Errorf("%d requests failed and %d were answered: %s", result.Failed, result.Answered, result.FirstFailure)
		}
		note := func(what string, value float64) {
			r.note(cell{Table: httpTable, Row: fmt.Sprintf("%d at once: %s", clients, what), Column: string(variant), Value: value})
		}
		note("tokens a request", result.TokensPerSecond/result.RequestsPerSecond)
		note("p50, ms", result.P50)
		note("p99, ms", result.P99)
		note("tokens a second", result.TokensPerSecond)
		note("refused", float64(result.Refused))
	}
	return nil
}
