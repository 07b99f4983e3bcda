package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"deg/bench/wire"
)

// ErrRefused marks a failure of one request, after which others may succeed.
var ErrRefused = errors.New("refused")

// Server answers the routes of an API. It is safe for concurrent use.
type Server interface {
	// Post gives the body of a 200, and how long the attempt that got it took.
	Post(ctx context.Context, route string, body []byte) ([]byte, time.Duration, error)
}

// call posts a request as JSON and decodes the reply.
func call(ctx context.Context, s Server, route string, request, reply any) (time.Duration, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return 0, err
	}
	body, took, err := s.Post(ctx, route, body)
	if err == nil && json.Unmarshal(body, reply) != nil {
		err = fmt.Errorf("%w: the reply is not that of %s: %.200q", ErrRefused, route, body)
	}
	return took, err
}

// Remote is a server that is reached over HTTP.
type Remote struct {
	address *url.URL
	client  *wire.Client
}

// Dial takes a server's root, with or without /v1, or the whole URL of a route. A key, unless empty, is sent as a
// bearer token. A timeout of 0 is none.
func Dial(address, key string, timeout time.Duration) (*Remote, error) {
	parsed, err := wire.ParseURL(address)
	if err != nil {
		return nil, err
	}
	return &Remote{parsed, wire.NewClient(key, timeout)}, nil
}

// String is the URL without the parts that can hold a secret.
func (r *Remote) String() string {
	return (&url.URL{Scheme: r.address.Scheme, Host: r.address.Host, Path: r.address.Path}).String()
}

func (r *Remote) url(route string) string {
	address := *r.address
	path := strings.TrimSuffix(address.Path, "/")
	// Hosted Clef and OpenRouter have SystemOne under other names.
	if !strings.HasSuffix(path, strings.TrimPrefix(route, "/v1")) && !strings.Contains(path, "/ai/run/") && !strings.HasSuffix(path, "/alpha/decisions") {
		address.Path = strings.TrimSuffix(path, "/v1") + route
	}
	return address.String()
}

// Post tries again while the server says that it is busy.
func (r *Remote) Post(ctx context.Context, route string, body []byte) ([]byte, time.Duration, error) {
	const attempts, patience = 6, 2 * time.Minute
	var took time.Duration
	reply, err := backoff.Retry(ctx, func() ([]byte, error) {
		start := time.Now()
		defer func() { took = time.Since(start) }()
		return r.attempt(ctx, route, body)
	}, backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(patience))
	return reply, took, err
}

// busy is a refusal that says when to come back.
type busy struct {
	error
	after error
}

func (b busy) Unwrap() []error { return []error{b.error, b.after} }

func (r *Remote) attempt(ctx context.Context, route string, body []byte) ([]byte, error) {
	response, err := r.client.Post(ctx, r.url(route), body)
	switch {
	case err != nil && ctx.Err() != nil, wire.Unreached(err):
		return nil, backoff.Permanent(fmt.Errorf("%s: %w", r, err))
	case err != nil: // once a server has been reached, a timeout or a cut connection is that request's failure
		return nil, backoff.Permanent(fmt.Errorf("%w: %w", ErrRefused, err))
	case response.Status == http.StatusOK:
		return response.Body, nil
	}
	reason := fmt.Sprintf("%d: %.300s", response.Status, Printable(strings.TrimSpace(r.client.WithoutKey(string(response.Body)))))
	refusal := fmt.Errorf("%w with %s", ErrRefused, reason)
	switch status := response.Status; {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		if response.RetryAfter > 0 {
			return nil, busy{refusal, &backoff.RetryAfterError{Duration: response.RetryAfter}}
		}
		return nil, refusal
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, backoff.Permanent(fmt.Errorf("%s needs another key, and answers %s", r, reason))
	case status < http.StatusBadRequest, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return nil, backoff.Permanent(fmt.Errorf("%s answers %s with %s", r, route, reason))
	}
	return nil, backoff.Permanent(refusal)
}

// Printable quotes a text that would act on a terminal or break a line.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
