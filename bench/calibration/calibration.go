package calibration

import (
	"context"
	"errors"
	"slices"
	"strings"

	"deg/bench/evaluate"
	"deg/bench/target"
	"deg/engine/calibrate"
	"deg/engine/records"
	"deg/engine/score"
	"deg/schema"
	"deg/weights"
)

// Job is what to calibrate on.
type Job struct {
	Records []records.Record
	Options schema.Options
	// Budget is the share of automated answers that may be wrong.
	Budget float64
	Pace   target.Pace
}

// Run asks a model, and changes the temperatures in its manifest.
func (j Job) Run(ctx context.Context, model Filler, manifest *weights.Manifest) (*Report, error) {
	all, err := observe(ctx, model, j.Records, j.Options, j.Pace)
	if err != nil {
		return nil, err
	}
	report := &Report{Version: evaluate.Version, Records: len(all), Budget: j.Budget}
	var decisions []calibrate.Decision
	for _, o := range all {
		decisions = append(decisions, calibrate.Labelled(o.entries, o.Fields)...)
		if o.Failure != "" {
			if report.Invalid++; report.Invalid == 1 {
				report.FirstFailure = o.Record.ID + ": " + o.Failure
			}
		}
	}
	if report.Invalid == len(all) {
		return nil, errors.New("no record was filled; " + target.Printable(report.FirstFailure))
	}
	// The probabilities have the present temperatures in them already, so what is fitted is a correction to those.
	correction := calibrate.Fit(decisions)
	manifest.Temperatures = calibrate.Compose(manifest.Temperatures, correction)
	report.Temperatures, report.Thresholds = fitted(decisions, correction, manifest.Temperatures), thresholds(all, correction, j.Budget)
	return report, nil
}

func fitted(decisions []calibrate.Decision, correction, temperatures weights.Temperatures) []Fitted {
	rows := []Fitted{}
	for _, mode := range []schema.Mode{schema.Choice, schema.YesNo, schema.Score, schema.Labels} {
		for _, most := range calibrate.Sizes {
			row := Fitted{Temperature: weights.Temperature{Mode: string(mode), MostOptions: most}}
			var before, after [][]score.Forecast
			for _, d := range decisions {
				if d.Mode == row.Mode && d.Bucket() == most {
					row.Value = temperatures.For(d.Mode, d.Options)
					before, after = append(before, []score.Forecast{d.Forecast(nil)}), append(after, []score.Forecast{d.Forecast(correction)})
				}
			}
			if before != nil {
				row.Before, row.After = score.CalibrationOf(before).Error, score.CalibrationOf(after).Error
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// thresholds has whole records first. Then come the fields if there is one schema, and otherwise the kinds of field.
func thresholds(all []*observation, correction weights.Temperatures, budget float64) []Threshold {
	rows := []Threshold{}
	oneSchema := !slices.ContainsFunc(all, func(o *observation) bool { return o.plan != all[0].plan })
	forecasts := map[string][]score.Forecast{}
	add := func(scope string, f score.Forecast) {
		if forecasts[scope] = append(forecasts[scope], f); len(forecasts[scope]) == 1 {
			rows = append(rows, Threshold{Scope: scope})
		}
	}
	for _, o := range all {
		if o.Failure != "" {
			continue // an error already sends the record to a person
		}
		whole := score.Forecast{Confidence: 1, Right: true}
		for _, entry := range o.entries {
			whole.Confidence = min(whole.Confidence, tested(entry, correction))
		}
		judged := slices.DeleteFunc(slices.Clone(o.Fields), func(f score.Field) bool { return f.Kind == score.Generated })
		if whole.Right = !slices.ContainsFunc(judged, func(f score.Field) bool { return !f.Right }); len(judged) > 0 {
			add(wholeRecords, whole)
		}
		for _, f := range judged {
			i := slices.IndexFunc(o.entries, func(entry schema.Entry) bool { return entry.Pointer == f.Pointer })
			if i < 0 {
				continue
			}
			entry, scope := o.entries[i], f.Pointer
			if mode := string(entry.Field.Mode); entry.Field.Mode != schema.Extract && !strings.HasPrefix(mode, "decide.") {
				continue
			} else if !oneSchema {
				scope = kindName(mode, calibrate.Decision{Options: len(entry.Unrounded)}.Bucket())
			}
			add(scope, score.Forecast{Confidence: tested(entry, correction), Right: f.Right})
		}
	}
	for i, row := range rows {
		rows[i].Answers, rows[i].Threshold = len(forecasts[row.Scope]), calibrate.ThresholdFor(forecasts[row.Scope], budget)
		if row.Scope == wholeRecords {
			rows[i].Automated *= float64(rows[i].Answers) / float64(len(all))
		}
	}
	return rows
}
