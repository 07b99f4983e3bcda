package score

// Figures describes some graded records. But for calibration and latency, estimates run from 0 to 100.
type Figures struct {
	Records int `json:"records"`
	Invalid int `json:"invalid"`
	// Score is DecisionAccuracy or F1, or their mean where there are both.
	Score *Estimate `json:"score,omitempty"`
	// Accuracy is over decided and copied fields alike, and counts a right null.
	Accuracy         *Estimate `json:"accuracy,omitempty"`
	DecisionAccuracy *Estimate `json:"decision_accuracy,omitempty"`
	// F1 is micro-averaged over non-null copied values.
	F1 *Estimate `json:"f1,omitempty"`
	// FalseNonNulls is the share of the fields whose gold is null or empty that a valid output gave a value.
	FalseNonNulls *Estimate `json:"false_non_nulls,omitempty"`
	RougeL        *Estimate `json:"rouge_l,omitempty"`
	// Calibration is that of decided fields.
	Calibration       Calibration `json:"calibration,omitzero"`
	CopiedCalibration Calibration `json:"copied_calibration,omitzero"`
	Latency           Latency     `json:"latency,omitzero"`
}

// share is what one record adds to a Ratio.
type share struct{ earned, possible float64 }

func (s *share) add(earned, possible float64) {
	s.earned, s.possible = s.earned+earned, s.possible+possible
}

func figuresOf(graded []Graded) Figures {
	const accuracy, decisions, f1, falseNonNulls, rouge, measures = 0, 1, 2, 3, 4, 5
	var ratios [measures]Ratio
	var times []float64
	figures := Figures{Records: len(graded)}
	for _, g := range graded {
		if g.Failure != "" {
			figures.Invalid++
		}
		if g.Milliseconds > 0 {
			times = append(times, g.Milliseconds)
		}
		var shares [measures]share
		for _, f := range g.Fields {
			switch f.Kind {
			case Generated:
				shares[rouge].add(f.Credit, 1)
				continue
			case Decided:
				shares[decisions].add(f.Credit, 1)
			case Copied:
				shares[f1].add(2*f.Credit, float64(f.Golds+f.Given))
			}
			shares[accuracy].add(one(f.Right), 1)
			if g.Failure == "" && f.absent() {
				shares[falseNonNulls].add(one(!empty(f.Value)), 1)
			}
		}
		for i, s := range shares {
			ratios[i].Add(s.earned, s.possible)
		}
	}
	figures.Accuracy, figures.DecisionAccuracy, figures.F1 = ratios[accuracy].Estimate(), ratios[decisions].Estimate(), ratios[f1].Estimate()
	figures.FalseNonNulls, figures.RougeL = ratios[falseNonNulls].Estimate(), ratios[rouge].Estimate()
	figures.Score = MeanOfRelated(figures.DecisionAccuracy, figures.F1)
	figures.Calibration, figures.CopiedCalibration = CalibrationOf(forecasts(graded, Decided)), CalibrationOf(forecasts(graded, Copied))
	figures.Latency = LatencyOf(times)
	return figures
}

func forecasts(graded []Graded, kind Kind) (byRecord [][]Forecast) {
	for _, g := range graded {
		var own []Forecast
		for _, f := range g.Fields {
			if f.Kind == kind && f.Confidence != nil {
				own = append(own, Forecast{*f.Confidence, f.Right})
			}
		}
		if own != nil {
			byRecord = append(byRecord, own)
		}
	}
	return byRecord
}
