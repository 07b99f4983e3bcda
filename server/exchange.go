package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
	"go.opentelemetry.io/otel/trace"

	"deg/engine"
	"deg/server/dialect"
)

const jsonType = "application/json"

// exchange is one request and its reply.
type exchange struct {
	*fasthttp.RequestCtx
	id      string
	route   *route
	started time.Time
	span    trace.Span // nil unless traced

	bodyRead bool
	// ran is when the engine got the request, for the model with this id. usage sums its texts' tokens, and has the
	// longest of their times.
	ran   time.Time
	model string
	usage engine.Usage
}

func (s *Server) begin(c *fasthttp.RequestCtx) *exchange {
	x := &exchange{RequestCtx: c, id: fmt.Sprintf("req_%016x%016x", rand.Uint64(), rand.Uint64()), route: s.route(c.Path()), started: time.Now()}
	c.Response.Header.Set("X-Request-Id", x.id)
	c.Response.Header.Set("X-Typesafe-Request-Id", x.id)
	s.startSpan(x)
	return x
}

func (s *Server) handle(c *fasthttp.RequestCtx) {
	x := s.begin(c)
	s.end(x, s.answer(x))
	x.closeIfUnread()
}

// handleUnreadable answers what fasthttp could not read as a request.
func (s *Server) handleUnreadable(c *fasthttp.RequestCtx, err error) {
	if _, large := errors.AsType[*fasthttp.ErrSmallBuffer](err); large {
		s.end(s.begin(c), dialect.Refusal(dialect.LargeHeaders, "the headers take more than 16 KiB"))
		return
	}
	s.end(s.begin(c), s.readFault(err))
}

func (s *Server) answer(x *exchange) (fault *dialect.Fault) {
	defer s.survive(x, &fault)
	if fault := s.guard.checkOrigin(x); fault != nil {
		return fault
	}
	switch method := string(x.Method()); {
	case x.route == unknownRoute:
		return dialect.Refusal(dialect.NotFound, "there is no such route; %s", s.adviceFor(string(x.Path())))
	case method == fasthttp.MethodOptions:
		s.guard.preflight(x)
		return nil
	case method != x.route.method && (method != fasthttp.MethodHead || x.route.method != fasthttp.MethodGet):
		x.Response.Header.Set("Allow", x.route.method)
		return dialect.Refusal(dialect.WrongMethod, "this route takes %s", x.route.method)
	}
	if fault := s.guard.checkKey(x); fault != nil {
		return fault
	}
	reply, fault := x.route.serve(x)
	if fault != nil || reply == nil {
		return fault
	}
	return s.write(x, reply)
}

func (s *Server) write(x *exchange, reply any) *dialect.Fault {
	body, err := dialect.Encode(reply)
	if err != nil {
		return s.internal(x, err)
	}
	x.SetContentType(jsonType)
	x.Response.SetBodyRaw(body)
	return nil
}

// survive, deferred, turns a panic into one request's fault. Only the runtime's own panics are known to hold no
// user's text.
func (s *Server) survive(x *exchange, fault **dialect.Fault) {
	if value := recover(); value != nil {
		cause := fmt.Sprintf("a value of type %T", value)
		if err, ok := value.(runtime.Error); ok {
			cause = err.Error()
		}
		*fault = s.internal(x, fmt.Errorf("panic with %s\n%s", cause, debug.Stack()))
	}
}

func (s *Server) internal(x *exchange, err error) *dialect.Fault {
	s.log.Error("request failed", "request_id", x.id, "error", err.Error())
	return dialect.Refusal(dialect.Internal, "the server failed on this request; its log has the cause under %s", x.id)
}

// end writes the fault, if there is one, and reports the exchange.
func (s *Server) end(x *exchange, fault *dialect.Fault) {
	code := ""
	if fault != nil {
		status, body := x.route.dialect.Refuse(fault)
		x.SetStatusCode(status)
		s.write(x, body)
		if code = fault.Kind.Code; fault.Kind == dialect.Overloaded || fault.Kind == dialect.Unavailable {
			wait := s.queue.retryAfter()
			x.Response.Header.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
			x.Response.Header.Set("Retry-After-Ms", strconv.FormatInt(wait.Milliseconds(), 10))
		}
	}
	took := time.Since(x.started)
	if !x.ran.IsZero() {
		x.Response.Header.Set("Server-Timing", fmt.Sprintf("queue;dur=%.2f, inference;dur=%.2f, total;dur=%.2f",
			milliseconds(x.usage.Queued), milliseconds(x.usage.Compute), milliseconds(took)))
	}
	s.metrics.observe(x, fault, took)
	s.endSpan(x, code)
	s.logExchange(x, code, took)
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (s *Server) logExchange(x *exchange, code string, took time.Duration) {
	level := slog.LevelInfo
	if x.route.quiet {
		level = slog.LevelDebug
	}
	if !s.log.Enabled(context.Background(), level) {
		return
	}
	record := slog.NewRecord(time.Now(), level, "request", 0)
	record.AddAttrs(slog.String("request_id", x.id), slog.String("route", x.route.label),
		slog.Int("status", x.Response.StatusCode()), slog.Int64("duration_us", took.Microseconds()))
	if code != "" {
		record.AddAttrs(slog.String("code", code))
	}
	if !x.ran.IsZero() {
		record.AddAttrs(slog.String("model", x.model),
			slog.Int("prompt_tokens", x.usage.PromptTokens), slog.Int("generated_tokens", x.usage.GeneratedTokens))
	}
	if x.span != nil {
		record.AddAttrs(slog.String("trace_id", x.span.SpanContext().TraceID().String()))
	}
	_ = s.log.Handler().Handle(context.Background(), record) // there is nowhere left to report to
}
