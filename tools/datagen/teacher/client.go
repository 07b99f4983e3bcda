package teacher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"deg/bench/wire"
)

// Reason is an error that costs one attempt and lets the run go on. Its text is the name that it is counted under.
type Reason string

func (r Reason) Error() string { return string(r) }

// The reasons for which a call gives no answer.
const (
	Unavailable Reason = "teacher_unavailable"
	Refused     Reason = "teacher_refused"
	BadResponse Reason = "bad_response"
	Malformed   Reason = "malformed_reply"
	Truncated   Reason = "truncated_reply"
	NoLogprobs  Reason = "no_logprobs"
	NoLetter    Reason = "no_option_letter"
)

// Curable reports whether time or another setting may cure the fault, so that a later run should try again. A request
// that was answered and has not changed costs nothing then.
func (r Reason) Curable() bool {
	return slices.Contains([]Reason{Unavailable, Refused, BadResponse, Truncated, NoLogprobs, NoLetter}, r)
}

// Dialect is the API that a server speaks, as its route.
type Dialect string

// The dialects. A SystemOne server only votes.
const (
	Chat      Dialect = "/chat/completions"
	SystemOne Dialect = "/systemone"
)

// outageCalls is how many calls in a row may use up their retries before the server counts as down.
const outageCalls = 8

// Client calls one server, with no more calls in flight than its endpoint allows.
type Client struct {
	Endpoint
	dialect Dialect
	wire    *wire.Client
	slots   *semaphore.Weighted
	pace    *rate.Limiter

	reached      atomic.Bool
	failedInARow atomic.Int32
}

// New reads the endpoint's key from the environment. It calls nothing.
func New(e Endpoint, dialect Dialect) (*Client, error) {
	c := &Client{Endpoint: e, dialect: dialect, slots: semaphore.NewWeighted(int64(e.Concurrency)), pace: rate.NewLimiter(rate.Inf, 1)}
	key := strings.TrimSpace(os.Getenv(e.KeyVariable))
	if key == "" && e.KeyVariable != "" {
		return nil, fmt.Errorf("%s: the variable that key_env names is not set; key_env takes a variable's name, not the key", c)
	}
	if c.Model == "" && dialect == Chat {
		return nil, fmt.Errorf("name the model at %s with model=NAME", e.URL)
	}
	c.Model = cmp.Or(c.Model, "jev-latest") // what SystemOne's own clients send
	if e.PerMinute > 0 {
		c.pace.SetLimit(rate.Limit(e.PerMinute) / 60)
	}
	c.wire = wire.NewClient(key, e.Timeout)
	return c, nil
}

func (c *Client) String() string { return c.Model + " at " + c.route(string(c.dialect)) }

// call keeps its slot while it waits to retry, so a server that asks for less gets less, and until the reply is
// remembered, so a kill loses one reply for each slot at most.
func (c *Client) call(ctx context.Context, body []byte, remember func(*Reply) error) (*Reply, error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.slots.Release(1)
	pauses := backoff.NewExponentialBackOff()
	pauses.Multiplier = 2
	var failure error
	reply, err := backoff.Retry(ctx, func() (*Reply, error) {
		if failure = c.pace.Wait(ctx); failure != nil {
			return nil, backoff.Permanent(failure)
		}
		// A call that has begun is paid for, so an interrupt lets it finish.
		reply, pause, err := c.post(context.WithoutCancel(ctx), body)
		switch failure = err; {
		case err == nil:
			return reply, nil
		case !errors.Is(err, Unavailable):
			return nil, backoff.Permanent(err)
		case pause > 0:
			return nil, &backoff.RetryAfterError{Duration: pause}
		}
		return nil, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(uint(c.Retries)+1), backoff.WithMaxElapsedTime(0))
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case !errors.Is(failure, Unavailable):
		c.failedInARow.Store(0)
	case c.failedInARow.Add(1) >= outageCalls:
		return nil, fmt.Errorf("%d calls in a row failed, the last with %s", outageCalls, failure.Error())
	}
	if failure != nil {
		return nil, failure
	}
	return reply, remember(reply)
}

// post makes one try, and gives the pause that the server asked for, if any.
func (c *Client) post(ctx context.Context, body []byte) (*Reply, time.Duration, error) {
	response, err := c.wire.Post(ctx, c.route(string(c.dialect)), body)
	if wire.Unreached(err) && !c.reached.Load() {
		return nil, 0, fmt.Errorf("cannot reach %s; check the url and that the server runs: %w", c, err)
	} else if err != nil {
		return nil, 0, fmt.Errorf("%w: %s: %w", Unavailable, c, err)
	}
	c.reached.Store(true)
	var reply Reply
	status := response.Status
	if status == http.StatusOK && json.Unmarshal(response.Body, &reply) == nil && len(reply.Choices)+len(reply.Answers) > 0 {
		return &reply, 0, nil
	}
	said := fmt.Sprintf("%s answered %d %.300q", c, status, c.wire.WithoutKey(string(response.Body)))
	switch {
	case status == http.StatusOK:
		return nil, 0, fmt.Errorf("%w: %s", BadResponse, said)
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return nil, response.RetryAfter, fmt.Errorf("%w: %s", Unavailable, said)
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return nil, 0, fmt.Errorf("%w: %s", Refused, said)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, 0, fmt.Errorf("%s; put a valid key in a variable, and name it with key_env=VARIABLE", said)
	}
	return nil, 0, fmt.Errorf("%s; check the url and the model", said)
}
