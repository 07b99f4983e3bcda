package score

import (
	"fmt"
	"math"
	"slices"
)

// z is the normal quantile of a two-sided 95% interval.
const z = 1.959963984540054

// Estimate is a figure with its 95% interval. A nil Estimate is one that the data cannot give.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Count is how many fields, values or replies the figure rests on.
	Count int `json:"count"`
}

// Text gives the figure and its interval with so many decimals.
func (e *Estimate) Text(decimals int) string {
	if e == nil {
		return "-"
	}
	return fmt.Sprintf("%.*f (%.*f-%.*f)", decimals, e.Value, decimals, e.Low, decimals, e.High)
}

func (e *Estimate) String() string { return e.Text(1) }

// Ratio estimates a percentage from records that each earn a part of what they could.
type Ratio struct {
	records int
	// The sums of earned and possible, of their squares and of their product.
	earned, possible, earned2, possible2, both float64
}

// Add counts one record. One with nothing to earn is left out.
func (r *Ratio) Add(earned, possible float64) {
	if possible > 0 {
		r.records++
		r.earned, r.possible = r.earned+earned, r.possible+possible
		r.earned2, r.possible2, r.both = r.earned2+earned*earned, r.possible2+possible*possible, r.both+earned*possible
	}
}

// Estimate gives Wilson's interval. A record's fields tend to be right or wrong together, so the sample size is the
// one that the variance between records implies. For one yes-or-no outcome a record, that is the number of records.
func (r *Ratio) Estimate() *Estimate {
	if r.records == 0 {
		return nil
	}
	p, n := r.earned/r.possible, float64(r.records)
	if spread := p * (1 - p); spread > 0 {
		residuals := r.earned2 - 2*p*r.both + p*p*r.possible2
		// Records that happen to agree still leave one record's worth of doubt.
		n = min(spread*r.possible*r.possible/max(0, residuals), n*n)
	}
	centre, half := p+z*z/(2*n), z*math.Sqrt(max(0, p*(1-p))/n+z*z/(4*n*n))
	scale := 100 / (1 + z*z/n)
	return &Estimate{100 * p, max(0, min(100*p, scale*(centre-half))), min(100, max(100*p, scale*(centre+half))), int(r.possible)}
}

// Mean averages figures from separate records, whose errors add in quadrature. It leaves out the nil ones.
func Mean(figures ...*Estimate) *Estimate { return mean(figures, math.Hypot) }

// MeanOfRelated averages figures that may share records, whose errors at worst add up.
func MeanOfRelated(figures ...*Estimate) *Estimate {
	return mean(figures, func(a, b float64) float64 { return a + b })
}

func mean(figures []*Estimate, addErrors func(a, b float64) float64) *Estimate {
	var sum, below, above, n float64
	count := 0
	for _, e := range figures {
		if e != nil {
			sum, below, above = sum+e.Value, addErrors(below, e.Value-e.Low), addErrors(above, e.High-e.Value)
			n, count = n+1, count+e.Count
		}
	}
	if n == 0 {
		return nil
	}
	return &Estimate{sum / n, (sum - below) / n, (sum + above) / n, count}
}

// Latency is in milliseconds.
type Latency struct {
	P50 *Estimate `json:"p50_ms,omitempty"`
	P95 *Estimate `json:"p95_ms,omitempty"`
	P99 *Estimate `json:"p99_ms,omitempty"`
}

// LatencyOf gives quantiles by nearest rank. Their intervals run between the ranks that the binomial spread allows.
func LatencyOf(milliseconds []float64) Latency {
	if len(milliseconds) == 0 {
		return Latency{}
	}
	sorted, n := slices.Sorted(slices.Values(milliseconds)), float64(len(milliseconds))
	at := func(rank float64) float64 { return sorted[int(min(max(math.Ceil(rank), 1), n))-1] }
	quantile := func(percent float64) *Estimate {
		rank := n * percent / 100
		spread := z * math.Sqrt(rank*(1-percent/100))
		return &Estimate{at(rank), at(rank - spread), at(rank + spread + 0.5), len(sorted)}
	}
	return Latency{quantile(50), quantile(95), quantile(99)}
}
