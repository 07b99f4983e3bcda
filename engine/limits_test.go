package engine

import (
	"context"
	"errors"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"deg/engine/model/synthetic"
	"deg/schema"
)

func TestLimitsAreRefusedWithTheCountAndTheLimit(t *testing.T) {
	var passes atomic.Int64
	e := open(t, synthetic.TinyLlama, Config{Limits: Limits{ContextTokens: 300, Rows: 5, Work: 20000}, Observe: func(PassStats) { passes.Add(1) }})
	digits := func(count int) string { return strings.Repeat("7", count) } // a token each
	var costly []string
	for i := range 30 {
		costly = append(costly, strings.Repeat("a", i+1), `{"type": "boolean", "description": "`+digits(1000)+`"}`)
	}
	for _, c := range []struct{ schema, text, pointer, message string }{
		{`{"type": "boolean"}`, digits(355), "", `\b35\d tokens.* 300\b`},
		{object("a", `{"type": "boolean", "description": "`+digits(9000)+`"}`), "", "/a", `\b\d{4,} tokens.* \d{4}$`},
		{object("a", `{"type": "string", "description": "`+digits(9000)+`"}`), "", "/a", `\b\d{4,} tokens.* \d{4}$`},
		{object("a", `{"enum": ["b", "`+digits(9000)+`"]}`), "", "/a", `\b\d{4,} tokens.* \d{4}$`},
		{object("a", `{"type": "array", "minItems": 6, "items": {"type": "string"}}`), "a b c d e f g", "/a", `\b6\b.* 5\b`},
		{object("a", `{"type": "array", "minItems": 6, "x-generate": true, "items": {"type": "string"}}`), "", "/a", `\b6\b.* 5\b`},
		{object(costly...), "", "", `\b\d{5} tokens of work.* 20000\b`},
	} {
		_, err := e.Fill(t.Context(), request(c.schema, c.text))
		if f := failure(err); f.Code != schema.OverLimit || f.Pointer != c.pointer || !regexp.MustCompile(c.message).MatchString(f.Message) {
			t.Errorf("%.90s gives %v, want %s at %q", c.schema, err, c.message, c.pointer)
		}
	}
	if passes.Load() > 0 {
		t.Error("the model ran for a request that was refused")
	}
	fill(t, e, request(`{"type": "boolean"}`, digits(295)))
}

func TestBadRequestsAreRefused(t *testing.T) {
	e := open(t, synthetic.TinyLlama, Config{})
	hot := request(`{"type": "boolean"}`, "text")
	hot.Options.Temperature = 3
	for want, r := range map[schema.Code]Request{schema.InvalidJSON: request(`{"type": "boolean"}`, "caf\xe9"), schema.BadOption: hot} {
		if _, err := e.Fill(t.Context(), r); failure(err).Code != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCancellationLeaksNothing(t *testing.T) {
	r := request(object(append(slices.Clone(everyMode), "reply", writtenField)...), ticket)
	for _, m := range []synthetic.Model{synthetic.TinyLlama, synthetic.TinyQwen35EqualHeads} {
		var passes, cancelAt atomic.Int64
		var cancel atomic.Pointer[context.CancelFunc]
		e := open(t, m, Config{Observe: func(PassStats) {
			if passes.Add(1) == cancelAt.Load() {
				(*cancel.Load())()
			}
		}})
		want, _ := unrounded(t, e, r)
		passes.Store(0)
		unrounded(t, e, r)
		total, goroutines := passes.Load(), runtime.NumGoroutine()
		for _, at := range []int64{1, 2, total / 3, total / 2, total - 2} {
			ctx, stop := context.WithCancel(t.Context())
			cancel.Store(&stop)
			cancelAt.Store(passes.Load() + at)
			if reply, err := e.Fill(ctx, r); reply != nil || !errors.Is(err, context.Canceled) {
				t.Errorf("%s: cancelling in pass %d of %d gives %v", m.Name, at, total, err)
			}
			stop()
		}
		if got, _ := unrounded(t, e, r); !reflect.DeepEqual(got, want) || runtime.NumGoroutine() > goroutines {
			t.Errorf("%s has other answers afterwards, or %d goroutines for %d", m.Name, runtime.NumGoroutine(), goroutines)
		}

		// The largest tree that fits is admitted only if no memory is still claimed.
		largest := must(e.Prepare(r)).job.Shape()
		for e.scheduler.Fits(largest) {
			largest.Branch++
		}
		largest.Branch--
		ctx, stop := context.WithTimeout(t.Context(), 10*time.Second)
		must(e.scheduler.Open(ctx, largest)).Close()
		stop()
	}
}
