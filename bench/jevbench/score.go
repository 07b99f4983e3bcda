package jevbench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"deg/bench/evaluate"
	"deg/bench/target"
	"deg/engine/score"
)

// Settings is what the rules need to know of a system.
type Settings struct {
	Model string
	// Hosted spares the latency the doubling that self-hosted systems get.
	Hosted bool
	// Price, unless nil, is in dollars per 1,000 decisions.
	Price *float64
}

// Report has the four parts from 0 to 100. One that the data or the settings cannot give is nil, and so then is Overall.
type Report struct {
	Version      int           `json:"version"`
	Rules        string        `json:"rules"`
	Model        string        `json:"model"`
	Tiers        []Tier        `json:"tiers"`
	Latency      score.Latency `json:"latency"`
	Intelligence float64       `json:"intelligence"`
	Calibration  *float64      `json:"calibration"`
	Speed        float64       `json:"speed"`
	Cost         *float64      `json:"cost"`
	Overall      *float64      `json:"overall"`
	Notes        []string      `json:"notes"`
}

// Tier is the result on one file.
type Tier struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Invalid counts the items that were refused or whose answer was malformed. They are wrong.
	Invalid          int             `json:"invalid"`
	Accuracy         *score.Estimate `json:"accuracy"`
	Chance           float64         `json:"chance"`
	Intelligence     float64         `json:"intelligence"`
	CalibrationError *score.Estimate `json:"calibration_error"`
}

type outcome struct {
	reply   target.Answers
	refusal error
}

// Run asks each item in a request of its own.
func (all Items) Run(ctx context.Context, server target.Server, settings Settings, pace target.Pace) (*Report, error) {
	report := &Report{Version: evaluate.Version, Rules: "v1.3"}
	var times []float64
	var weights float64
	var refusal error
	for _, tier := range all {
		outcomes := make([]outcome, len(tier.items))
		err := pace.Each(ctx, tier.name, len(outcomes), func(ctx context.Context, i int) (err error) {
			it, o := tier.items[i], &outcomes[i]
			o.reply, err = target.Ask(ctx, server, settings.Model, it.State, target.Members{{Key: "q", Value: it.Question}})
			if errors.Is(err, target.ErrRefused) {
				o.refusal, err = fmt.Errorf("%s was %w", target.Printable(it.ID), err), nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, o := range outcomes {
			if o.refusal == nil {
				report.Model, times = o.reply.Model, append(times, target.Milliseconds(o.reply.Took))
			} else if refusal == nil {
				refusal = o.refusal
			}
		}
		result := tier.score(outcomes)
		report.Tiers = append(report.Tiers, result)
		report.Intelligence, weights = report.Intelligence+tier.weight*result.Intelligence, weights+tier.weight
	}
	if len(times) == 0 {
		return nil, fmt.Errorf("no item was answered; %w", refusal)
	}
	if refusal != nil {
		report.Notes = append(report.Notes, "The first refusal: "+target.Printable(refusal.Error()))
	}
	report.Intelligence, report.Latency = report.Intelligence/weights, score.LatencyOf(times)
	report.combine(settings)
	return report, nil
}

func (t tierItems) score(outcomes []outcome) Tier {
	const tolerance = 0.001
	result := Tier{Name: t.name, File: t.file}
	var accuracy score.Ratio
	var forecasts [][]score.Forecast
	for i, it := range t.items {
		result.Chance += 100 / float64(len(it.Labels)*len(t.items))
		p := target.Distribution(outcomes[i].reply.Answers["q"], it.questionType, it.Labels, tolerance)
		if p == nil {
			result.Invalid++
			accuracy.Add(0, 1)
			continue
		}
		var likeliest []string
		top, earned := slices.Max(p), 0.0
		for j, label := range it.Labels {
			if p[j] == top {
				likeliest = append(likeliest, label)
			}
		}
		if slices.Min(likeliest) == fmt.Sprint(it.Expected) {
			earned = 1
		}
		accuracy.Add(earned, 1)
		forecasts = append(forecasts, []score.Forecast{{Confidence: top, Right: earned > 0}})
	}
	result.Accuracy, result.CalibrationError = accuracy.Estimate(), score.CalibrationOf(forecasts).Error
	result.Intelligence = bounded(100 * (result.Accuracy.Value - result.Chance) / (100 - result.Chance))
	return result
}

func bounded(x float64) float64 { return min(max(x, 0), 100) }

// combine works out the other three parts, and the overall score.
func (r *Report) combine(settings Settings) {
	speed := func(milliseconds float64) float64 {
		if !settings.Hosted {
			milliseconds *= 2
		}
		return 100 - 20*math.Log10(milliseconds/100)
	}
	r.Speed = bounded((speed(r.Latency.P50.Value) + speed(r.Latency.P95.Value)) / 2)
	if !settings.Hosted {
		r.Notes = append(r.Notes, "Speed doubles the latency, as for any self-hosted system. --hosted does not.")
	}
	if settings.Price != nil {
		r.Cost = new(bounded(100 - 30*math.Log10(*settings.Price/0.001)))
	} else {
		r.Notes = append(r.Notes, "Cost and the overall score need --price.")
	}
	last := r.Tiers[len(r.Tiers)-1]
	if last.File == hardSubset {
		r.Notes = append(r.Notes, "The hard tier is a subset, so only the easy and standard tiers compare with published figures.")
	}
	if last.Name != hard || last.CalibrationError == nil {
		r.Notes = append(r.Notes, "Calibration and the overall score need answers on the hard tier.")
		return
	}
	r.Calibration = new(bounded(100 * (1 - last.CalibrationError.Value/0.5)))
	r.Notes = append(r.Notes, "Calibration is the half that rests on calibration error, without the distance from gold distributions.")
	if r.Cost != nil {
		mean := math.Pow(r.Intelligence*(*r.Calibration)*r.Speed*(*r.Cost), 0.25)
		r.Overall = new(mean * math.Pow(min(1, r.Intelligence/50), 2))
	}
}

// WriteText prints the report.
func (r *Report) WriteText(w io.Writer) {
	text := func(x *float64) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf("%.1f", *x)
	}
	fmt.Fprintf(w, "%s on JevBench, by the rules of %s. Brackets hold 95%% intervals.\n\n", target.Printable(r.Model), r.Rules)
	table := evaluate.Table{{"Tier", "Items", "Invalid", "Accuracy", "Chance", "Intelligence", "Calibration error"}}
	for _, t := range r.Tiers {
		table = append(table, []string{
			t.Name, strconv.Itoa(t.Accuracy.Count), strconv.Itoa(t.Invalid), t.Accuracy.String(), text(&t.Chance), text(&t.Intelligence), t.CalibrationError.Text(3),
		})
	}
	table.WriteText(w)
	evaluate.Table{
		{"Intelligence", "Calibration", "Speed", "Cost", "Overall", "Median ms", "p95 ms"},
		{text(&r.Intelligence), text(r.Calibration), text(&r.Speed), text(r.Cost), text(r.Overall), text(&r.Latency.P50.Value), text(&r.Latency.P95.Value)},
	}.WriteText(w)
	for _, note := range r.Notes {
		fmt.Fprintln(w, note)
	}
}
