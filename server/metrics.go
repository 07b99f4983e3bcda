package server

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"deg/engine"
	"deg/server/dialect"
)

// metrics has no label whose value comes from a request.
type metrics struct {
	handler fasthttp.RequestHandler

	requests, refusals, texts                    *prometheus.CounterVec
	durations                                    *prometheus.HistogramVec
	cancellations, prompt, cached, generated     prometheus.Counter
	queued, compute, passRows, passTrees, passes prometheus.Histogram
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("deg_", registry))
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts{Name: name, Help: help} }
	gauge := func(name, help string, value func() int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	seconds := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: []float64{.001, .0025, .01, .025, .1, .25, 1, 2.5, 10, 60}}
	}
	sizes := func(name, help string, least float64) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 2, 10)}
	}
	m := &metrics{
		handler:       fasthttpadaptor.NewFastHTTPHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})),
		requests:      with.NewCounterVec(counter("requests_total", "Requests that have ended."), []string{"route", "status"}),
		refusals:      with.NewCounterVec(counter("refusals_total", "Requests that got an error."), []string{"code"}),
		texts:         with.NewCounterVec(counter("texts_total", "Texts that each model has answered."), []string{"model"}),
		durations:     with.NewHistogramVec(seconds("request_seconds", "Time from headers to reply, of answered fills."), []string{"route"}),
		cancellations: with.NewCounter(counter("cancellations_total", "Requests dropped because their client left.")),
		prompt:        with.NewCounter(counter("prompt_tokens_total", "Tokens read, cached or not.")),
		cached:        with.NewCounter(counter("context_cache_hit_tokens_total", "Tokens that were found in the context cache.")),
		generated:     with.NewCounter(counter("generated_tokens_total", "Tokens written.")),
		queued:        with.NewHistogram(seconds("queue_seconds", "Time that a text spent admitted and in no pass.")),
		compute:       with.NewHistogram(seconds("compute_seconds", "Time of the passes that a text was in.")),
		passes:        with.NewHistogram(seconds("batch_seconds", "Time of one pass through the model.")),
		passRows:      with.NewHistogram(sizes("batch_tokens", "Tokens in one pass.", 16)),
		passTrees:     with.NewHistogram(sizes("batch_size", "Texts that share one pass.", 1)),
	}
	gauge("queue_requests", "Requests admitted and not yet answered.", func() int { return s.queue.state().requests })
	gauge("queue_tokens", "Work of those requests.", func() int { return s.queue.state().work })
	gauge("queue_limit_tokens", "The bound on queued work.", func() int { return s.queue.state().bound })
	gauge("plan_cache_bytes", "Estimated memory of the cached plans.", func() int { return s.plans.Stats().Bytes })
	with.NewCounterFunc(counter("plan_cache_hits_total", "Plans that were found compiled."), func() float64 { return float64(s.plans.Stats().Hits) })
	with.NewCounterFunc(counter("plan_cache_misses_total", "Plans that had to be compiled."), func() float64 { return float64(s.plans.Stats().Misses) })

	// Series that exist from the start give a rate from the first event.
	for _, r := range s.routes {
		if r.method == fasthttp.MethodPost {
			m.requests.WithLabelValues(r.label, "200")
			m.requests.WithLabelValues(r.label, "429")
			m.durations.WithLabelValues(r.label)
		}
	}
	for _, kind := range []dialect.Kind{dialect.Overloaded, dialect.OverLimit, dialect.TooLong, dialect.Unauthorized, dialect.Internal} {
		m.refusals.WithLabelValues(kind.Code)
	}
	return m
}

func (s *Server) serveMetrics(x *exchange) (any, *dialect.Fault) {
	s.metrics.handler(x.RequestCtx)
	return nil, nil
}

func (m *metrics) observe(x *exchange, fault *dialect.Fault, took time.Duration) {
	m.requests.WithLabelValues(x.route.label, strconv.Itoa(x.Response.StatusCode())).Inc()
	switch {
	case fault == nil && x.route.method == fasthttp.MethodPost && x.IsPost():
		m.durations.WithLabelValues(x.route.label).Observe(took.Seconds())
	case fault == nil:
	case fault.Kind == dialect.ClientLeft:
		m.cancellations.Inc()
	default:
		m.refusals.WithLabelValues(fault.Kind.Code).Inc()
	}
}

func (m *metrics) observeText(model string, u engine.Usage) {
	m.texts.WithLabelValues(model).Inc()
	m.prompt.Add(float64(u.PromptTokens))
	m.cached.Add(float64(u.CachedTokens))
	m.generated.Add(float64(u.GeneratedTokens))
	m.queued.Observe(u.Queued.Seconds())
	m.compute.Observe(u.Compute.Seconds())
}

func (m *metrics) observePass(pass engine.PassStats) {
	m.passes.Observe(pass.Duration.Seconds())
	m.passRows.Observe(float64(pass.Rows))
	m.passTrees.Observe(float64(pass.Trees))
}
