package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"go.opentelemetry.io/otel/trace"

	"deg/engine"
	"deg/schema"
	"deg/server/dialect"
)

// Engine is what a server needs of an *engine.Engine.
type Engine interface {
	Info() engine.Info
	Err() error
	Prepare(engine.Request) (*engine.Job, error)
	Run(context.Context, *engine.Job) (*engine.Reply, error)
}

// Loader opens the engine, which must tell observe of each pass.
type Loader func(ctx context.Context, observe func(engine.PassStats)) (Engine, error)

// Server is one listening socket in front of one engine.
type Server struct {
	config   Config
	log      *slog.Logger
	listener net.Listener
	routes   map[string]*route
	guard    guard
	intake   *intake
	queue    *queue
	plans    *dialect.Plans
	metrics  *metrics
	tracer   trace.Tracer // nil while traces are off
	started  time.Time

	model    atomic.Pointer[model] // nil until it is warm
	draining atomic.Bool
	// lastSingle is how long after the start the latest request of one text was admitted.
	lastSingle atomic.Int64
	// work ends when requests have had their time to drain.
	work context.Context
}

// model is a loaded engine with what follows from it.
type model struct {
	Engine
	info       engine.Info
	translator *dialect.Translator
}

// Listen binds the address, so that a wrong one is known before any model is loaded.
func Listen(config Config, log *slog.Logger) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(strings.Trim(config.Host, "[]"), strconv.Itoa(int(config.Port))))
	if err != nil {
		return nil, err
	}
	loopback := address.IP.IsLoopback()
	if !loopback && config.APIKey == "" && !config.AllowNoKey {
		return nil, fmt.Errorf("anyone who can reach %s could use the server; set DEG_API_KEY, or pass --allow-no-key", address)
	}
	s := &Server{
		config: config, log: log, guard: newGuard(config, loopback), intake: newIntake(int(config.MaxBodyBytes)),
		queue: &queue{}, plans: dialect.NewPlans(uint64(config.PlanCacheMiB) << 20), started: time.Now(),
	}
	s.routes = s.newRoutes()
	s.metrics = newMetrics(s)
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fmt.Errorf("%w; choose another --host or --port", err)
	}
	return s, nil
}

// URL is where the server listens.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Serve answers probes at once and requests when the model is warm. Once ctx ends, it drains and returns. names has
// what each of the engine's models was asked for by.
func (s *Server) Serve(ctx context.Context, names []string, load Loader) error {
	defer s.listener.Close()
	stopTraces, err := s.startTraces(ctx)
	if err != nil {
		return err
	}
	defer stopTraces()
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	s.work = work

	const idleTimeout = 10 * time.Minute // longer than proxies keep a connection, so that they are the ones to close it
	http := &fasthttp.Server{
		Handler: s.handle, ErrorHandler: s.handleUnreadable, Logger: silent{}, NoDefaultServerHeader: true,
		ReadTimeout: s.config.ReadTimeout, WriteTimeout: s.config.ReadTimeout, IdleTimeout: idleTimeout, ReadBufferSize: 16 << 10,
		StreamRequestBody: true, MaxRequestBodySize: smallBody, DisablePreParseMultipartForm: true, CloseOnShutdown: true,
	}
	failed := make(chan error, 1)
	go func() { failed <- http.Serve(s.listener) }()
	s.log.Info("listening", "url", s.URL(), "key_required", s.config.APIKey != "")

	if err = s.load(ctx, names, load); ctx.Err() != nil {
		err = nil
	} else if err == nil {
		select {
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	return errors.Join(err, s.drain(http, abort))
}

// silent drops fasthttp's messages, which can quote a request.
type silent struct{}

func (silent) Printf(string, ...any) {}

func (s *Server) load(ctx context.Context, names []string, load Loader) error {
	e, err := load(ctx, s.metrics.observePass)
	if err != nil {
		return err
	}
	m := &model{Engine: e, info: e.Info()}
	models, err := dialect.NewModels(m.info.Models, names, s.config.CompatModels)
	if err != nil {
		return err
	}
	m.translator = &dialect.Translator{
		Limits: dialect.Limits{
			Schema: s.config.schemaLimits(), BatchItems: int(s.config.MaxBatchItems), GeneratedTokens: m.info.Limits.GeneratedTokens,
		},
		Plans: dialect.NewPlans(0), Models: models,
	}
	for i, loaded := range m.info.Models {
		if err := m.warm(ctx, i); err != nil {
			return fmt.Errorf("the model %s failed its first request: %w", loaded.ID, err)
		}
		s.metrics.texts.WithLabelValues(loaded.ID)
		if i > 0 {
			s.log.Info("also serving", "model", loaded.ID, "tuned", loaded.Tuned, "calibrated", loaded.Calibrated)
		}
	}
	m.translator.Plans = s.plans

	// Enough for some hundred short requests on a CPU, and for a few seconds on a GPU.
	const queuedPasses = 192
	s.queue.setBound(cmp.Or(int(s.config.MaxQueuedWork), queuedPasses*m.passTokens()))
	s.model.Store(m)
	s.log.Info("ready", "url", s.URL(), "model", m.info.Model, "tuned", m.info.Tuned, "calibrated", m.info.Models[0].Calibrated,
		"format", m.info.Format, "devices", m.info.Devices, "seconds", time.Since(s.started).Round(time.Millisecond).Seconds())
	return nil
}

// passTokens is what all devices together take in one pass each.
func (m *model) passTokens() int { return m.info.PassTokens * len(m.info.Devices) }

// warm takes each readout once, so that no caller pays for what is made at first use. It is skipped where the
// limits are too tight for it.
func (m *model) warm(ctx context.Context, index int) error {
	call, fault := m.translator.Read(dialect.SystemOne, []byte(`{"state": "Hello Ada", "questions": {
		"a": {"type": "noul", "instructions": "Kind?"}, "b": {"type": "extract", "instructions": "Who?"},
		"c": {"type": "generate", "instructions": "Reply.", "max_tokens": 1}}}`))
	if fault != nil {
		return nil
	}
	call.Model = index
	jobs, _, err := m.prepare(ctx, call)
	if err == nil {
		_, err = m.Run(ctx, jobs[0])
	}
	if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code == schema.OverLimit {
		return nil
	}
	return err
}

func (s *Server) drain(http *fasthttp.Server, abort func()) error {
	s.draining.Store(true)
	if s.model.Load() != nil {
		s.log.Info("draining")
		time.Sleep(s.config.DrainDelay)
	}
	late := time.AfterFunc(s.config.DrainTimeout, abort)
	defer late.Stop()
	const lastReplies = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), s.config.DrainTimeout+lastReplies)
	defer cancel()
	if err := http.ShutdownWithContext(ctx); err != nil {
		return fmt.Errorf("connections were still open after --drain-timeout: %w", err)
	}
	return nil
}
