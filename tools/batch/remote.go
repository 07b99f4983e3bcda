package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"deg/bench/wire"
	"deg/engine/records"
	"deg/schema"
)

// Server is a running deg serve.
type Server struct {
	// URL is its root, with or without /v1. Key and Model may be empty.
	URL, Key, Model string
	// Patience is how long a row is tried again while the server is down.
	Patience time.Duration
}

type remote struct {
	Server
	client  *wire.Client
	request request
	model   string
}

type request struct {
	Model   string          `json:"model,omitempty"`
	Context *records.Cell   `json:"context,omitempty"`
	Schema  json.RawMessage `json:"schema"`
	Options schema.Options  `json:"options"`
}

type reply struct {
	status     int
	retryAfter time.Duration

	Model   string
	Usage   Usage
	Error   *schema.Error
	Value   json.RawMessage
	Meta    json.RawMessage
	Partial struct{ Value, Meta json.RawMessage }
}

// Remote fills on a server, one row to a request, so that a row which is refused takes no other with it. The source
// is that of the job's plan.
func (j Job) Remote(ctx context.Context, s Server, source json.RawMessage) (Filler, error) {
	if _, err := wire.ParseURL(s.URL); err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	s.URL = wire.Root(s.URL)
	r := &remote{Server: s, client: wire.NewClient(s.Key, 0), request: request{Model: s.Model, Schema: source, Options: j.Options}}
	planned, err := r.post(ctx, "/v1/plan", r.request)
	if err != nil {
		return nil, err
	}
	if planned.Error != nil {
		return nil, planned.refusal()
	}
	r.model = planned.Model
	return r, nil
}

func (r *remote) Model() string    { return r.model }
func (r *remote) Concurrency() int { return 64 }

func (r *remote) Fill(ctx context.Context, text records.Cell) (Result, error) {
	request := r.request
	request.Context = &text
	got, err := r.post(ctx, "/v1/fill", request)
	switch {
	case err != nil:
		return Result{}, err
	case got.status == http.StatusBadRequest, got.status == http.StatusRequestEntityTooLarge, got.status == http.StatusUnprocessableEntity:
		// The plan was accepted with the same schema and options, so the fault is the text's.
		return Result{Value: got.Partial.Value, Meta: got.Partial.Meta, Error: got.Error}, nil
	case got.Error != nil:
		return Result{}, got.refusal()
	case got.Model != r.model:
		return Result{}, fmt.Errorf("the server's model has changed from %q to %q", r.model, got.Model)
	}
	return Result{Value: got.Value, Meta: got.Meta, Usage: got.Usage}, nil
}

func (r reply) refusal() error {
	if r.status == http.StatusUnauthorized {
		return errors.New("the server needs another key; set DEG_API_KEY")
	}
	return fmt.Errorf("the server answered %d: %q", r.status, r.Error.Error())
}

// post gives a reply that has an Error unless its status is 200.
func (r *remote) post(ctx context.Context, route string, request request) (reply, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply{}, err
	}
	return backoff.Retry(ctx, func() (reply, error) {
		got, err := r.attempt(ctx, route, body)
		// A busy server is working, so a row waits for its turn however long that takes.
		for got.status == http.StatusTooManyRequests && ctx.Err() == nil {
			select {
			case <-time.After(got.retryAfter):
			case <-ctx.Done():
			}
			got, err = r.attempt(ctx, route, body)
		}
		if err != nil && got.status == 0 && r.model == "" { // a server that was never reached is more likely misspelled than down
			err = backoff.Permanent(err)
		}
		return got, err
	}, backoff.WithMaxElapsedTime(max(r.Patience, 1)))
}

func (r *remote) attempt(ctx context.Context, route string, body []byte) (got reply, err error) {
	response, err := r.client.Post(ctx, r.URL+route, body)
	if err != nil {
		return got, fmt.Errorf("no reply from the server: %w", err)
	}
	got.status, got.retryAfter = response.Status, max(time.Second, response.RetryAfter)
	switch got.status {
	case http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return got, fmt.Errorf("the server keeps answering %d", got.status)
	}
	if json.Unmarshal(response.Body, &got) != nil || got.status == http.StatusOK && got.Model == "" || got.status != http.StatusOK && got.Error == nil {
		said := r.client.WithoutKey(string(response.Body))
		return got, backoff.Permanent(fmt.Errorf("%s answered %d, and not as deg serve does: %.200q", route, got.status, said))
	}
	return got, nil
}
