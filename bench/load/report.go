package load

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"
)

// Report is one run. Rates and latencies are those of the answered requests.
type Report struct {
	Clients int     `json:"clients,omitempty"`
	Rate    float64 `json:"rate,omitempty"`
	Seconds float64 `json:"seconds"`
	// Answered counts the 200s, Refused the 429s, and Failed all else, of which FirstFailure describes one.
	Answered     int    `json:"answered"`
	Refused      int    `json:"refused"`
	Failed       int    `json:"failed"`
	FirstFailure string `json:"first_failure,omitempty"`

	RequestsPerSecond float64 `json:"requests_per_second"`
	TokensPerSecond   float64 `json:"tokens_per_second"`
	P50               float64 `json:"p50_ms"`
	P99               float64 `json:"p99_ms"`
	RefusalP99        float64 `json:"refusal_p99_ms"`
}

type tally struct {
	answered, refused []time.Duration
	failed, tokens    int
	firstFailure      string
}

func (t *tally) add(o Outcome, took time.Duration) {
	switch o.Status {
	case http.StatusOK:
		t.answered, t.tokens = append(t.answered, took), t.tokens+o.Tokens
	case http.StatusTooManyRequests:
		t.refused = append(t.refused, took)
	default:
		if t.failed++; t.failed == 1 && o.Err != nil {
			t.firstFailure = o.Err.Error()
		} else if t.failed == 1 {
			t.firstFailure = fmt.Sprintf("%d %.300q", o.Status, o.Body)
		}
	}
}

// percentile is by nearest rank, in milliseconds.
func percentile(times []time.Duration, percent float64) float64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return float64(times[int(math.Ceil(percent*float64(len(times))/100))-1].Microseconds()) / 1000
}

func (r *run) report() Report {
	report := Report{
		Clients: r.Clients, Rate: r.Rate, Seconds: time.Since(r.started).Seconds(),
		Answered: len(r.answered), Refused: len(r.refused), Failed: r.failed, FirstFailure: r.firstFailure,
		P50: percentile(r.answered, 50), P99: percentile(r.answered, 99), RefusalP99: percentile(r.refused, 99),
	}
	if r.Rate > 0 {
		// The last request has its own interval, however soon it ends.
		report.Clients, report.Seconds = 0, max(report.Seconds, float64(report.Answered+report.Refused+report.Failed)/r.Rate)
	}
	report.RequestsPerSecond, report.TokensPerSecond = float64(report.Answered)/report.Seconds, float64(r.tokens)/report.Seconds
	return report
}
