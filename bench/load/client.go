package load

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"deg/bench/wire"
)

// Outcome is what one request came to.
type Outcome struct {
	// Status is 0 where Err says why no reply came.
	Status     int
	Err        error
	Body       []byte
	Tokens     int
	RetryAfter time.Duration
}

// Source makes the request with an index, and gives what sends it. Only the sending is timed.
type Source func(index int) func(context.Context) Outcome

// Target is a server, and the API to call it by.
type Target struct {
	// URL is the server's root, with or without /v1.
	URL, Key, Model string
	API             API
	// Timeout, unless 0, is how long a client waits before it leaves.
	Timeout time.Duration
}

// connections serves all targets, so that a run which warms a server also warms them.
var connections = wire.NewClient("", 0)

// Source sends a job's requests. If distinct is above 0, they repeat after that many.
func (t Target) Source(job Job, seed uint64, distinct int) Source {
	client, address := connections.With(t.Key, t.Timeout), wire.Root(t.URL)+t.API.Path
	return func(index int) func(context.Context) Outcome {
		if distinct > 0 {
			index %= distinct
		}
		body := t.API.Encode(t.Model, job(seed, index))
		return func(ctx context.Context) Outcome { return post(ctx, client, address, body) }
	}
}

func post(ctx context.Context, client *wire.Client, address string, body []byte) Outcome {
	response, err := client.Post(ctx, address, body)
	if err != nil {
		return Outcome{Err: err}
	}
	o := Outcome{Status: response.Status, Body: response.Body, RetryAfter: response.RetryAfter}
	if o.Status != http.StatusOK {
		o.Body = []byte(client.WithoutKey(string(o.Body))) // a report quotes it
		return o
	}
	var reply struct{ Usage map[string]any }
	if err := json.Unmarshal(o.Body, &reply); err != nil {
		return Outcome{Err: err}
	}
	for _, name := range []string{"prompt_tokens", "generated_tokens", "input_tokens", "output_tokens", "completion_tokens"} {
		count, _ := reply.Usage[name].(float64)
		o.Tokens += int(count)
	}
	return o
}
