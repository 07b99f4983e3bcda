package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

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
	client  *http.Client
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
	if address, err := url.Parse(s.URL); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("--url must start with http:// or https://, as in http://127.0.0.1:8790")
	}
	s.URL = strings.TrimSuffix(strings.TrimSuffix(s.URL, "/"), "/v1")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1<<14
	r := &remote{
		Server: s, request: request{Model: s.Model, Schema: source, Options: j.Options},
		// Texts and keys go only where the user sent them.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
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
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+route, bytes.NewReader(body))
	if err != nil {
		return got, backoff.Permanent(err)
	}
	if request.Header.Set("Content-Type", "application/json"); r.Key != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(r.Key))
	}
	response, err := r.client.Do(request)
	if err != nil {
		return got, err
	}
	defer response.Body.Close()
	const longestReply = 256 << 20
	if body, err = io.ReadAll(io.LimitReader(response.Body, longestReply)); err != nil {
		return got, err
	}
	got.status = response.StatusCode
	switch got.status {
	case http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 8)
		got.retryAfter = time.Duration(max(1, seconds)) * time.Second
		return got, fmt.Errorf("the server keeps answering %d", got.status)
	}
	if json.Unmarshal(body, &got) != nil || got.status == http.StatusOK && got.Model == "" || got.status != http.StatusOK && got.Error == nil {
		return got, backoff.Permanent(fmt.Errorf("%s answered %d, and not as deg serve does: %.200q", route, got.status, body))
	}
	return got, nil
}
