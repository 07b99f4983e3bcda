package calibration

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"deg/bench/evaluate"
	"deg/bench/target"
	"deg/engine/calibrate"
	"deg/engine/score"
	"deg/schema"
	"deg/weights"
)

const wholeRecords = "whole records"

// Report is what deg calibrate prints.
type Report struct {
	Version int `json:"version"`
	// Folder is where the model was written.
	Folder  string `json:"folder"`
	Records int    `json:"records"`
	// Invalid counts the records that could not be filled, which are not automated.
	Invalid      int         `json:"invalid"`
	FirstFailure string      `json:"first_failure,omitempty"`
	Temperatures []Fitted    `json:"temperatures"`
	Budget       float64     `json:"error_budget"`
	Thresholds   []Threshold `json:"thresholds"`
}

// Fitted is a temperature, with the calibration error of its decisions.
type Fitted struct {
	weights.Temperature
	Before *score.Estimate `json:"calibration_error_before"`
	After  *score.Estimate `json:"calibration_error_after"`
}

// Threshold is the min_confidence for whole records, for a field, or for a kind of field.
type Threshold struct {
	Scope   string `json:"scope"`
	Answers int    `json:"answers"`
	calibrate.Threshold
}

func kindName(mode string, most int) string {
	switch i := slices.Index(calibrate.Sizes, most); {
	case mode == string(schema.Extract):
		return mode
	case i == 0:
		return fmt.Sprintf("%s, %d options", mode, most)
	case most == 0:
		return fmt.Sprintf("%s, over %d options", mode, calibrate.Sizes[i-1])
	default:
		return fmt.Sprintf("%s, %d-%d options", mode, calibrate.Sizes[i-1]+1, most)
	}
}

// WriteText prints the report.
func (r *Report) WriteText(w io.Writer) {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	table := evaluate.Table{{"Question", "Decisions", "Temperature", "Calibration error before", "After, on the same records"}}
	for _, t := range r.Temperatures {
		table = append(table, []string{kindName(t.Mode, t.MostOptions), strconv.Itoa(t.Before.Count), fmt.Sprintf("%.2f", t.Value), t.Before.Text(3), t.After.Text(3)})
	}
	if len(table) > 1 {
		table.WriteText(w)
	} else {
		fmt.Fprint(w, "No label is that of a decision, so no temperature has changed.\n\n")
	}
	table = evaluate.Table{{"For " + percent(r.Budget) + " wrong at most", "Answers", "min_confidence", "Automated", "Wrong of those", "95% bound"}}
	for _, t := range r.Thresholds {
		cells := []string{"none", "0%", "-", "at best " + percent(t.Bound)}
		if t.Met {
			cells = []string{strconv.FormatFloat(t.MinConfidence, 'f', -1, 64), percent(t.Automated), percent(t.Error), percent(t.Bound)}
		}
		table = append(table, append([]string{t.Scope, strconv.Itoa(t.Answers)}, cells...))
	}
	if len(r.Thresholds) > 0 {
		table.WriteText(w)
		switch whole, fewest := r.Thresholds[0], calibrate.FewestAnswers(r.Budget); {
		case whole.Met:
			fmt.Fprintf(w, "With min_confidence %s, %s of records have no field that abstains, and at most %s of those have a wrong one.\n",
				table[1][2], percent(whole.Automated), percent(whole.Bound))
		case whole.Answers < fewest:
			fmt.Fprintf(w, "No min_confidence can be shown to meet the budget: that takes at least %d labelled records.\n", fewest)
		default:
			fmt.Fprintln(w, "No min_confidence meets the budget for whole records. Label more, train the model, or raise --error-budget.")
		}
	}
	if r.Invalid > 0 {
		fmt.Fprintf(w, "%d of %d records could not be filled, such as %s\n", r.Invalid, r.Records, target.Printable(r.FirstFailure))
	}
	fmt.Fprintf(w, "Use the calibrated model with --model %s\n", target.Printable(r.Folder))
}
