package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"deg/engine"
)

// later posts in the background, and gives what waits for the reply.
func (r *running) later(path, body string) func() response {
	reply := make(chan response, 1)
	go func() { reply <- r.post(path, body) }()
	return func() response { return <-reply }
}

func TestOneBoundCoversEveryRoute(t *testing.T) {
	e := newSteered()
	s := serve(t, e, "--max-queued-work=2")
	first := s.later("/v1/fill", short("/v1/fill", "wait"))
	<-e.waiting
	if s.metric("deg_queue_requests") != 1 || s.metric("deg_queue_tokens") < 10 {
		t.Error("the gauges miss a queued request")
	}
	for path := range shortBodies {
		got := s.post(path, short(path, "x"))
		if seconds, _ := strconv.Atoi(got.header.Get("Retry-After")); got.status != 429 || seconds < 1 || got.header.Get("Retry-After-Ms") == "" {
			t.Errorf("%s gave %d with %v", path, got.status, got.header)
		}
	}
	s.get("/health").expect(t, 200)
	s.answer("/v1/plan", short("/v1/fill", "x"))
	close(e.release)
	first().expect(t, 200)
	for path := range shortBodies {
		s.answer(path, short(path, "an idle server takes more than its bound"))
	}
	if s.metric("deg_queue_tokens") != 0 || s.metric(`deg_refusals_total{code="overloaded"}`) != float64(len(shortBodies)) {
		t.Error("the metrics are off after the refusals")
	}
}

func TestAHugeRequestLeavesRoomForShortOnes(t *testing.T) {
	e := newSteered()
	s := serve(t, e, "--max-queued-work=300")
	huge := short("/v1/fill", "wait"+strings.Repeat(" and wait", 200))
	first := s.later("/v1/fill", huge)
	<-e.waiting
	s.answer("/v1/fill", short("/v1/fill", "x"))
	s.post("/v1/fill", huge).expect(t, 429)
	s.post("/v1/fill/batch", `{"schema": {"type": "boolean"}, "contexts": [`+repeated(`"#"`, 100)+"]}").expect(t, 429)
	close(e.release)
	first().expect(t, 200)
}

func TestABatchMakesWayForSingleRequests(t *testing.T) {
	e := newSteered()
	s := serve(t, e)
	alone := s.batchWeight(20, 256)
	s.answer("/v1/fill", short("/v1/fill", "x"))
	if beside := s.batchWeight(20, 256); alone != 20 || beside != 160 {
		t.Errorf("a text weighs %d alone and %d beside a single request", alone, beside)
	}
	batch := s.later("/v1/fill/batch", `{"schema": {"type": "boolean"}, "contexts": [`+repeated(`"wait #"`, 200)+"]}")
	<-e.waiting
	s.answer("/v1/fill", short("/v1/fill", "x"))
	if entered := len(e.waiting); entered > 50 {
		t.Errorf("%d texts of a batch are in the engine at once", entered)
	}
	close(e.release)
	batch().expect(t, 200, "/results/199/value", "e…")
}

func TestOverloadChangesNoAnswer(t *testing.T) {
	s := serve(t, tiny, "--max-queued-work=2000")
	cold := must(engine.Open(t.Context(), engine.Config{Model: modelFolder, Format: eager, Threads: 1}))
	t.Cleanup(cold.Close)
	uncached := serve(t, cold, "--plan-cache-mib=0")
	body := func(i int) string {
		return fmt.Sprintf(`{"state": "%s order AB-%04d", "questions": %s}`, strings.Repeat("late ", 10*i), i, systemOneQuestions)
	}
	var alone []string
	for i := range 8 {
		alone = append(alone, uncached.answer("/v1/systemone", body(i)).text)
	}
	var clients sync.WaitGroup
	for client := range 24 {
		clients.Go(func() {
			for round := range 4 {
				i := (client + round) % len(alone)
				if got := s.post("/v1/systemone", body(i)); got.status != 429 && got.text != alone[i] {
					t.Errorf("got %d %s, and alone %s", got.status, got.text, alone[i])
				}
			}
		})
	}
	clients.Wait()
	s.answer("/v1/systemone", body(7))
	s.answer("/v1/systemone", body(7)).expect(t, 200, "", response{text: alone[7]}.at(""))
	if s.metric("deg_plan_cache_hits_total") == 0 || s.metric("deg_context_cache_hit_tokens_total") == 0 || uncached.metric("deg_plan_cache_hits_total") != 0 {
		t.Error("the caches were not as this test needs them")
	}
}

func TestWorkIsDroppedWhenItsClientLeaves(t *testing.T) {
	e := newSteered()
	s := serve(t, e)
	for i, path := range []string{"/v1/decisions", "/v1/fill/batch"} {
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			<-e.waiting
			leave()
		}()
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL()+path, strings.NewReader(short(path, "wait"))))
		if reply, err := http.DefaultClient.Do(request); err == nil {
			reply.Body.Close()
			t.Fatal("a reply came")
		}
		eventually(t, "the work is dropped", func() bool {
			return s.metric("deg_cancellations_total") == float64(i+1) && s.metric("deg_queue_tokens") == 0
		})
	}
}

func TestAPanicFailsOneRequest(t *testing.T) {
	s := serve(t, newSteered())
	for path := range shortBodies {
		for _, text := range []string{"panic SECRET", "panic early SECRET"} {
			got := s.post(path, short(path, text))
			got.expect(t, 500, "", got.header.Get("X-Request-Id")+"…")
		}
		s.answer(path, short(path, "x"))
	}
	if logged := s.logged.String(); strings.Contains(logged, "SECRET") || !strings.Contains(logged, "steered") || s.metric("deg_queue_requests") != 0 {
		t.Errorf("the log should have the stack and not the text, and the queue be empty:\n%.2000s", logged)
	}
}

func TestHealthFollowsTheModel(t *testing.T) {
	var broken atomic.Bool
	e, loaded := newSteered(), make(chan struct{})
	e.failure = func() error { return map[bool]error{true: errors.New("the device failed")}[broken.Load()] }
	s := launch(t, func(context.Context, func(engine.PassStats)) (Engine, error) {
		<-loaded
		return e, nil
	})
	s.get("/health").expect(t, 503, "/status", `"loading"`)
	s.get("/health/live").expect(t, 200)
	if got := s.post("/v1/fill", short("/v1/fill", "x")); got.status != 503 || got.header.Get("Retry-After") == "" {
		t.Errorf("while loading: %d %v", got.status, got.header)
	}
	close(loaded)
	eventually(t, "the start is logged", func() bool { return strings.Contains(s.logged.String(), `"tuned":false,"calibrated":false`) })
	s.get("/health").expect(t, 200, "/status", `"ok"`)
	broken.Store(true)
	s.get("/health").expect(t, 503, "/status", `"failed"`)
	s.get("/health/live").expect(t, 503)
}

func TestAFailedLoadEndsTheServer(t *testing.T) {
	s, cause := must(Listen(configure(), slog.New(slog.DiscardHandler))), errors.New("no such device")
	if err := s.Serve(t.Context(), nil, func(context.Context, func(engine.PassStats)) (Engine, error) { return nil, cause }); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestDraining(t *testing.T) {
	for name, c := range map[string]struct {
		timeout string
		status  int
	}{"in time": {"1m", 200}, "too late": {"1ms", 503}} {
		t.Run(name, func(t *testing.T) {
			e := newSteered()
			s := serve(t, e, "--drain-timeout="+c.timeout)
			reply := s.later("/v1/fill", short("/v1/fill", "wait"))
			<-e.waiting
			s.stop()
			eventually(t, "the port is closed", func() bool {
				probe, err := http.Get(s.URL() + "/health/live")
				return err != nil || probe.Body.Close() != nil
			})
			if c.status == 200 {
				close(e.release)
			}
			reply().expect(t, c.status)
		})
	}
}

func TestReadinessFailsWhileDraining(t *testing.T) {
	s := serve(t, tiny)
	s.draining.Store(true)
	s.get("/health").expect(t, 503, "/status", `"draining"`)
	s.answer("/v1/fill", short("/v1/fill", "x"))
}

func TestOpenAPIListsEveryRoute(t *testing.T) {
	s := serve(t, tiny)
	listed := 0
	for path, r := range s.routes {
		if documented(operation(r.method, path)) != "" {
			listed++
		} else if path != "/" && !strings.Contains(path, ".") {
			t.Errorf("%s %s is not documented", r.method, path)
		}
	}
	if operations := strings.Count(s.get("/openapi.json").text, `"operationId"`); operations != listed {
		t.Errorf("%d operations are documented, and %d of them served", operations, listed)
	}
}
