package load

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Time is simulated here, so the figures are exact.
func TestLoops(t *testing.T) {
	stalls := func(index int) func(context.Context) Outcome {
		return func(context.Context) Outcome {
			if time.Sleep(time.Millisecond); index == 0 {
				time.Sleep(time.Second)
			}
			return Outcome{Status: http.StatusOK, Tokens: 10}
		}
	}
	for name, c := range map[string]struct {
		load Load
		want Report
	}{
		"a closed loop sees one slow request": {
			Load{Clients: 1, Requests: 1000},
			Report{Clients: 1, Seconds: 2, Answered: 1000, RequestsPerSecond: 500, TokensPerSecond: 5000, P50: 1, P99: 1},
		},
		"a fixed rate counts all that waited behind it": {
			Load{Clients: 1, Rate: 100, Duration: 2 * time.Second},
			Report{Rate: 100, Seconds: 2, Answered: 200, RequestsPerSecond: 100, TokensPerSecond: 1000, P50: 101, P99: 983},
		},
		"and does not wait where it need not": {
			Load{Clients: 2, Rate: 100, Duration: 2 * time.Second},
			Report{Rate: 100, Seconds: 2, Answered: 200, RequestsPerSecond: 100, TokensPerSecond: 1000, P50: 1, P99: 1},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := Run(t.Context(), stalls, c.load); got != c.want {
				t.Errorf("%s: got %+v, want %+v", name, got, c.want)
			}
		})
	}
}

func TestOutcomesAreCounted(t *testing.T) {
	var seen atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/decisions" || r.Header.Get("Authorization") != "Bearer k" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		w.WriteHeader([]int{200, 429, 200, 400}[seen.Add(1)-1])
		_, _ = io.WriteString(w, `{"usage": {"input_tokens": 7, "input_tokens_details": {}, "output_tokens": 2, "total_tokens": 9}}`)
	}))
	defer server.Close()
	got := Run(t.Context(), Target{URL: server.URL + "/v1/", Key: "k", API: APIs["decisions"]}.Source(triage, 1, 0), Load{Clients: 1, Requests: 4})
	if tokens := got.TokensPerSecond * got.Seconds; got.Answered != 2 || got.Refused != 1 || got.Failed != 1 || !strings.HasPrefix(got.FirstFailure, "400") || tokens < 17.9 || tokens > 18.1 {
		t.Errorf("got %+v", got)
	}
}

func TestAFailureDoesNotQuoteTheKey(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "unknown: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer server.Close()
	_, err := AnswerAll(t.Context(), Target{URL: server.URL, Key: "sesame", API: APIs["fill"]}.Source(triage, 1, 0), Load{Clients: 1, Requests: 1})
	if err == nil || !strings.Contains(err.Error(), "Bearer [key]") {
		t.Errorf("got %v", err)
	}
}

func TestInputsAreDistinctAndRepeatable(t *testing.T) {
	for name, job := range Jobs {
		seen := map[string]bool{}
		for i := range 24 {
			seen[string(APIs["fill"].Encode("", job(uint64(i%2), i/2)))] = true
		}
		if first, again := job(1, 5), job(1, 5); len(seen) != 24 || !reflect.DeepEqual(first, again) {
			t.Errorf("%s has %d distinct inputs of 24, or does not repeat", name, len(seen))
		}
	}
}
