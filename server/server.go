package server

import (
	"context"
	"encoding/json"
	"errors"
	"net"

	"github.com/valyala/fasthttp"

	"deg/engine"
	"deg/schema"
)

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, e *engine.Engine) error {
	s := &fasthttp.Server{Handler: func(c *fasthttp.RequestCtx) {
		c.SetContentType("application/json")
		switch string(c.Path()) {
		case "/health":
			c.SetBodyString(`{"status":"ok"}`)
		case "/v1/fill":
			var body any
			body, err := fill(e, c.PostBody())
			if err != nil {
				fault := &schema.Error{Code: schema.InvalidJSON, Message: err.Error()}
				c.SetStatusCode(fasthttp.StatusBadRequest)
				if errors.As(err, &fault) {
					c.SetStatusCode(fasthttp.StatusUnprocessableEntity)
				}
				body = map[string]any{"error": fault}
			}
			_ = json.NewEncoder(c).Encode(body)
		default:
			c.NotFound()
		}
	}}
	context.AfterFunc(ctx, func() { _ = s.Shutdown() })
	return s.Serve(listener)
}

func fill(e *engine.Engine, raw []byte) (*engine.Reply, error) {
	var body struct{ Context, Schema, Options json.RawMessage }
	if err := json.Unmarshal(raw, &body); err != nil {
		return nil, err
	}
	text, textErr := schema.ParseText(body.Context)
	plan, planErr := schema.Compile(body.Schema)
	options, optionsErr := schema.ParseOptions(body.Options)
	if err := errors.Join(textErr, planErr, optionsErr); err != nil {
		return nil, err
	}
	return e.Fill(context.Background(), engine.Request{Text: text, Plan: plan, Options: options})
}
