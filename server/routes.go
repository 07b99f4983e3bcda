package server

import (
	"cmp"
	"embed"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"deg/engine"
	"deg/schema"
	"deg/server/dialect"
)

type route struct {
	// label stands for the path in logs, metrics and traces.
	label, method string
	dialect       *dialect.Dialect
	// serve gives a reply to write as JSON, or writes its own and gives nil.
	serve func(*exchange) (any, *dialect.Fault)
	// open routes need no key, and quiet ones are logged only at the debug level and never traced.
	open, quiet bool
}

//go:embed openapi.json playground/index.html playground/playground.css playground/playground.js playground/examples.json
var files embed.FS

const (
	modelPrefix = "/v1/models/"
	modelRoute  = modelPrefix + "{model}"
)

var unknownRoute = &route{label: "other", dialect: dialect.Common}

func (s *Server) newRoutes() map[string]*route {
	routes := map[string]*route{
		"/health":         {serve: s.serveReadiness, open: true, quiet: true},
		"/health/live":    {serve: s.serveLiveness, open: true, quiet: true},
		"/metrics":        {serve: s.serveMetrics, quiet: true},
		"/v1/models":      {serve: s.serveModels},
		modelRoute:        {serve: s.serveModel},
		"/v1/limits":      {serve: s.serveLimits},
		"/v1/plan":        {method: fasthttp.MethodPost, dialect: dialect.Plan, serve: s.servePlan},
		"/openapi.json":   fileRoute("openapi.json", jsonType),
		"/":               fileRoute("playground/index.html", "text/html; charset=utf-8"),
		"/playground.css": fileRoute("playground/playground.css", "text/css; charset=utf-8"),
		"/playground.js":  fileRoute("playground/playground.js", "text/javascript; charset=utf-8"),
		"/examples.json":  fileRoute("playground/examples.json", jsonType),
	}
	for path, d := range map[string]*dialect.Dialect{
		"/v1/fill": dialect.Fill, "/v1/fill/batch": dialect.FillBatch, "/v1/decisions": dialect.Decisions,
		"/v1/systemone": dialect.SystemOne, "/v1/systemone/batch": dialect.SystemOneBatch,
		"/api/v1/systemone": dialect.OpenRouter, "/api/alpha/decisions": dialect.OpenRouter,
	} {
		routes[path] = &route{method: fasthttp.MethodPost, dialect: d, serve: s.serveFill}
	}
	for path, r := range routes {
		r.label, r.method, r.dialect = path, cmp.Or(r.method, fasthttp.MethodGet), cmp.Or(r.dialect, dialect.Common)
	}
	return routes
}

func (s *Server) route(path []byte) *route {
	if len(path) > 1 && path[len(path)-1] == '/' {
		path = path[:len(path)-1]
	}
	if r := s.routes[string(path)]; r != nil {
		return r
	}
	if strings.HasPrefix(string(path), modelPrefix) {
		return s.routes[modelRoute]
	}
	return unknownRoute
}

// adviceFor names the usual mistake behind an unknown path. OpenAI's clients want /v1 in their base URL, and TypeSafe's add it.
func (s *Server) adviceFor(path string) string {
	switch {
	case strings.HasSuffix(path, "/completions") || strings.HasSuffix(path, "/responses"):
		return "deg does not chat, so ask questions at /v1/decisions, or send a JSON Schema to /v1/fill"
	case s.routes["/v1"+path] != nil:
		return "add /v1 to the client's base URL"
	case strings.HasPrefix(path, "/v1/v1/"):
		return "take /v1 off the client's base URL"
	}
	return "GET /openapi.json lists them"
}

func fileRoute(name, contentType string) *route {
	return &route{open: true, quiet: true, serve: func(x *exchange) (any, *dialect.Fault) {
		content, _ := files.ReadFile(name) // it is embedded
		x.Response.Header.Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		x.Response.Header.Set("X-Content-Type-Options", "nosniff")
		x.Response.Header.Set("Cache-Control", "no-cache")
		x.Success(contentType, content)
		return nil, nil
	}}
}

type health struct {
	Status string `json:"status"`
}

// serveLiveness fails only when a restart would help.
func (s *Server) serveLiveness(x *exchange) (any, *dialect.Fault) {
	if m := s.model.Load(); m != nil && m.Err() != nil {
		x.SetStatusCode(fasthttp.StatusServiceUnavailable)
		return health{"failed"}, nil
	}
	return health{"ok"}, nil
}

func (s *Server) serveReadiness(x *exchange) (any, *dialect.Fault) {
	status := "loading"
	if s.draining.Load() {
		status = "draining"
	} else if s.model.Load() != nil {
		return s.serveLiveness(x)
	}
	x.SetStatusCode(fasthttp.StatusServiceUnavailable)
	return health{status}, nil
}

func (s *Server) loaded() (*model, *dialect.Fault) {
	if m := s.model.Load(); m != nil {
		return m, nil
	}
	return nil, dialect.Refusal(dialect.Unavailable, "the model is still loading; /health answers 200 once it is ready")
}

type openAIModel struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	Owner   string `json:"owned_by"`

	Tuned      bool `json:"tuned"`
	Calibrated bool `json:"calibrated"`
}

func (s *Server) openAIModel(id string, m engine.Model) openAIModel {
	return openAIModel{id, "model", s.started.Unix(), "deg", m.Tuned, m.Calibrated}
}

// serveModels writes one body for both: OpenAI's clients read data, and TypeSafe's read models.
func (s *Server) serveModels(*exchange) (any, *dialect.Fault) {
	m, fault := s.loaded()
	if fault != nil {
		return nil, fault
	}
	type typeSafeModel struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Released    string `json:"release_date"`
	}
	list := struct {
		Object string          `json:"object"`
		Data   []openAIModel   `json:"data"`
		Models []typeSafeModel `json:"models"`
	}{Object: "list"}
	add := func(name string, model engine.Model) {
		list.Data = append(list.Data, s.openAIModel(name, model))
		list.Models = append(list.Models, typeSafeModel{name, model.ID, s.started.UTC().Format(time.DateOnly)})
	}
	latest, _ := m.translator.Models.Find(dialect.LatestName)
	add(dialect.LatestName, m.info.Models[latest])
	for _, model := range m.info.Models {
		add(model.ID, model)
	}
	return list, nil
}

func (s *Server) serveModel(x *exchange) (any, *dialect.Fault) {
	m, fault := s.loaded()
	if fault != nil {
		return nil, fault
	}
	index, found := m.translator.Models.Find(strings.TrimPrefix(string(x.Path()), modelPrefix))
	if !found {
		return nil, dialect.Refusal(dialect.UnknownModel, "this model is not served here; GET /v1/models lists those that are")
	}
	return s.openAIModel(m.info.Models[index].ID, m.info.Models[index]), nil
}

func (s *Server) serveLimits(*exchange) (any, *dialect.Fault) {
	m, fault := s.loaded()
	if fault != nil {
		return nil, fault
	}
	type (
		engineLimits = engine.Limits
		schemaLimits = schema.Limits
	)
	return struct {
		engineLimits
		schemaLimits
		QueuedWork  int     `json:"queued_work"`
		BodyBytes   uint32  `json:"body_bytes"`
		BatchItems  uint32  `json:"batch_items"`
		ReadSeconds float64 `json:"read_seconds"`
	}{
		m.info.Limits, s.config.schemaLimits(),
		s.queue.state().bound, s.config.MaxBodyBytes, s.config.MaxBatchItems, s.config.ReadTimeout.Seconds(),
	}, nil
}
