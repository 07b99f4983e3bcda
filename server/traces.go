package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// newExporter gives nil unless the variables ask for traces. The exporters read the rest of them.
func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch name := os.Getenv("OTEL_TRACES_EXPORTER"); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), name == "none", name == "" && setting("ENDPOINT") == "":
		return nil, nil
	case name != "" && name != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; deg has otlp and none", name)
	}
	if setting("PROTOCOL") == "grpc" {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

// startTraces gives what sends the last of them.
func (s *Server) startTraces(ctx context.Context) (stop func(), err error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "deg")), resource.WithFromEnv(), resource.WithTelemetrySDK())
	if err != nil {
		return nil, err
	}
	report := func(err error) { s.log.Warn("traces were not sent", "error", err.Error()) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	s.tracer = provider.Tracer("deg/server")
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			report(err)
		}
	}, nil
}

func (s *Server) startSpan(x *exchange) {
	if s.tracer == nil || x.route.quiet {
		return
	}
	headers := propagation.MapCarrier{}
	for _, name := range (propagation.TraceContext{}).Fields() {
		headers[name] = string(x.Request.Header.Peek(name))
	}
	method := cmp.Or(x.route.method, "HTTP")
	_, x.span = s.tracer.Start(propagation.TraceContext{}.Extract(context.Background(), headers), method+" "+x.route.label,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(x.started),
		trace.WithAttributes(attribute.String("http.route", x.route.label), attribute.String("deg.request_id", x.id)))
	if string(x.Method()) == method {
		x.span.SetAttributes(attribute.String("http.request.method", method))
	}
}

func (s *Server) endSpan(x *exchange, code string) {
	if x.span == nil {
		return
	}
	defer x.span.End()
	x.span.SetAttributes(attribute.Int("http.response.status_code", x.Response.StatusCode()))
	if code != "" {
		x.span.SetAttributes(attribute.String("error.type", code))
	}
	if x.Response.StatusCode() >= fasthttp.StatusInternalServerError {
		x.span.SetStatus(codes.Error, code)
	}
	if x.ran.IsZero() {
		return
	}
	parent := trace.ContextWithSpan(context.Background(), x.span)
	_, prepare := s.tracer.Start(parent, "prepare", trace.WithTimestamp(x.started))
	prepare.End(trace.WithTimestamp(x.ran))
	_, run := s.tracer.Start(parent, "run", trace.WithTimestamp(x.ran), trace.WithAttributes(
		attribute.String("gen_ai.response.model", x.model),
		attribute.Int("gen_ai.usage.input_tokens", x.usage.PromptTokens),
		attribute.Int("gen_ai.usage.output_tokens", x.usage.GeneratedTokens),
		attribute.Int("deg.cached_tokens", x.usage.CachedTokens),
		attribute.Float64("deg.queue_ms", milliseconds(x.usage.Queued)),
		attribute.Float64("deg.compute_ms", milliseconds(x.usage.Compute)),
	))
	run.End()
}
