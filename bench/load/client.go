package load

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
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

var client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 1 << 14}}

// Source sends a job's requests. If distinct is above 0, they repeat after that many.
func (t Target) Source(job Job, seed uint64, distinct int) Source {
	return func(index int) func(context.Context) Outcome {
		if distinct > 0 {
			index %= distinct
		}
		body := t.API.Encode(t.Model, job(seed, index))
		return func(ctx context.Context) Outcome { return t.post(ctx, body) }
	}
}

func (t Target) post(ctx context.Context, body []byte) (o Outcome) {
	if t.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
	root := strings.TrimSuffix(strings.TrimSuffix(t.URL, "/"), "/v1")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, root+t.API.Path, bytes.NewReader(body))
	if err != nil {
		return Outcome{Err: err}
	}
	if request.Header.Set("Content-Type", "application/json"); t.Key != "" {
		request.Header.Set("Authorization", "Bearer "+t.Key)
	}
	response, err := client.Do(request)
	if err != nil {
		return Outcome{Err: err}
	}
	defer response.Body.Close()
	if o.Body, err = io.ReadAll(response.Body); err != nil {
		return Outcome{Err: err}
	}
	var reply struct{ Usage map[string]any }
	if err := json.Unmarshal(o.Body, &reply); err != nil && response.StatusCode == http.StatusOK {
		return Outcome{Err: err}
	}
	for _, name := range []string{"prompt_tokens", "generated_tokens", "input_tokens", "output_tokens", "completion_tokens"} {
		count, _ := reply.Usage[name].(float64)
		o.Tokens += int(count)
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	o.Status, o.RetryAfter = response.StatusCode, time.Duration(seconds)*time.Second
	return o
}
