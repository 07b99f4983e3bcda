package server

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"deg/engine"
)

func TestMetricsStartAtZeroAndCount(t *testing.T) {
	s := launch(t, func(ctx context.Context, observe func(engine.PassStats)) (Engine, error) {
		return engine.Open(ctx, engine.Config{Model: modelFolder, Threads: 1, Observe: observe})
	})
	eventually(t, "the server is ready", func() bool { return s.get("/health").status == 200 })
	once := []string{
		`deg_requests_total{route="/v1/fill",status="200"}`, `deg_request_seconds_count{route="/v1/fill"}`,
		"deg_queue_seconds_count", "deg_compute_seconds_count", "deg_plan_cache_misses_total",
	}
	for _, series := range append(once, "deg_queue_requests", "deg_cancellations_total", `deg_refusals_total{code="overloaded"}`, "deg_plan_cache_hits_total") {
		if got := s.metric(series); got != 0 {
			t.Errorf("%s starts at %v", series, got)
		}
	}
	passes := s.metric("deg_batch_size_count")
	got := s.answer("/v1/fill", short("/v1/fill", "x"))
	for _, series := range once {
		if got := s.metric(series); got != 1 {
			t.Errorf("%s is %v after one request", series, got)
		}
	}
	if s.metric("deg_prompt_tokens_total") != got.number("/usage/prompt_tokens") || s.metric("deg_batch_size_count") <= passes || passes == 0 {
		t.Error("tokens or passes are miscounted")
	}
}

func TestTelemetryFollowsRequestsAndHoldsNoUserText(t *testing.T) {
	var exported lockedBuffer
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { must(io.Copy(&exported, r.Body)) }))
	defer receiver.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
	t.Setenv("OTEL_SERVICE_NAME", "triage")
	s := serve(t, tiny)
	const traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	id := s.post("/v1/systemone", `{"state": "SECRET", "questions": {"SECRET": {"type": "choice", "instructions": "SECRET", "criteria": ["SECRET", "b"]}}}`,
		"traceparent", "00-"+traceID+"-"+parentID+"-01", "X-Request-Id", "SECRET", "User-Agent", "SECRET").header.Get("X-Request-Id")
	s.post("/v1/fill", `{"model": "SECRET"}`).expect(t, 404)
	s.post("/v1/fill", `{"SECRET`).expect(t, 400)
	s.get("/SECRET?SECRET").expect(t, 404)
	s.get("/v1/models/SECRET").expect(t, 404)
	s.send("SECRET", "/v1/fill", nil).expect(t, 405)
	s.beginRaw("SECRET\r\n\r\n")()
	metrics := s.get("/metrics").text
	s.stop()
	_ = s.stopped() // the clean-up reports it

	for name, text := range map[string]string{"log": s.logged.String(), "metrics": metrics, "traces": exported.String()} {
		if strings.Contains(text, "SECRET") {
			t.Errorf("a user's text is in the %s", name)
		}
	}
	if logged := s.logged.String(); !strings.Contains(logged, `"request_id":"`+id+`","route":"/v1/systemone","status":200`) || !strings.Contains(logged, traceID) {
		t.Errorf("the request is not in the log:\n%s", logged)
	}
	var traces collector.ExportTraceServiceRequest
	if err := proto.Unmarshal([]byte(exported.String()), &traces); err != nil || len(traces.ResourceSpans) == 0 {
		t.Fatalf("no traces came: %v", err)
	}
	parents, ids := map[string]string{}, map[string]string{}
	for _, span := range traces.ResourceSpans[0].ScopeSpans[0].Spans {
		if hex.EncodeToString(span.TraceId) == traceID {
			parents[span.Name], ids[span.Name] = hex.EncodeToString(span.ParentSpanId), hex.EncodeToString(span.SpanId)
		}
	}
	const root = "POST /v1/systemone"
	if parents[root] != parentID || parents["prepare"] != ids[root] || parents["run"] != ids[root] || !strings.Contains(traces.ResourceSpans[0].Resource.String(), "triage") {
		t.Errorf("spans %v have the parents %v", ids, parents)
	}
}

type grpcReceiver struct {
	collector.UnimplementedTraceServiceServer
	received lockedBuffer
}

func (r *grpcReceiver) Export(_ context.Context, traces *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	_, err := io.WriteString(&r.received, traces.String())
	return &collector.ExportTraceServiceResponse{}, err
}

func TestTracesOverGRPC(t *testing.T) {
	listener, receiver, service := must(net.Listen("tcp", "127.0.0.1:0")), &grpcReceiver{}, grpc.NewServer()
	collector.RegisterTraceServiceServer(service, receiver)
	go func() { _ = service.Serve(listener) }()
	defer service.Stop()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	s := serve(t, tiny)
	s.answer("/v1/fill", short("/v1/fill", "x"))
	if s.stop(); s.stopped() != nil || !strings.Contains(receiver.received.String(), "POST /v1/fill") {
		t.Errorf("got %q", receiver.received.String())
	}
}
