package main

import (
	"context"
	"fmt"

	"deg/bench/load"
)

func (w *wide) jobs(ctx context.Context) error {
	s, err := w.bench.StartDeg(ctx, w.Model, "cpu")
	if err != nil {
		return err
	}
	defer s.Stop()
	for _, name := range w.Jobs {
		job := load.Jobs[name]
		for _, clients := range w.Clients {
			if bool(w.Quick) && clients > 1 && name != "triage" { // one request of the others takes seconds
				continue
			}
			t := trial{name: fmt.Sprintf("%s, clients: %d", name, clients), job: job, clients: clients, requests: max(clients, w.Requests)}
			if name == "triage" || name == "invoice" { // the others' schemas differ from request to request
				t.warmUp = func(seed uint64, index int) load.Request {
					return load.Request{Text: "Hello", Questions: job(seed, index).Questions}
				}
			}
			if err := w.compare(ctx, s.URL, t, []string{"fill"}); err != nil {
				return err
			}
		}
	}
	return nil
}
