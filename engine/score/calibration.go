package score

import (
	"math"
	"math/rand/v2"
)

// Forecast is an answer's stated probability, and whether the answer was right.
type Forecast struct {
	Confidence float64
	Right      bool
}

// Bin holds the forecasts of one tenth of the range. Confidence and Accuracy are their means, from 0 to 1.
type Bin struct {
	Count      int     `json:"count"`
	Confidence float64 `json:"confidence"`
	Accuracy   float64 `json:"accuracy"`
}

// Calibration says how far stated probabilities are from the share of right answers.
type Calibration struct {
	// Error is the expected calibration error, from 0 to 1.
	Error *Estimate `json:"error,omitempty"`
	// Bins has ten of equal width, each with its lower edge; the last also has 1.
	Bins []Bin `json:"bins,omitempty"`
}

const binCount = 10

// histogram holds sums, not means.
type histogram [binCount]Bin

func (h *histogram) add(forecasts []Forecast) {
	for _, f := range forecasts {
		bin := &h[min(max(int(f.Confidence*binCount), 0), binCount-1)]
		bin.Count, bin.Confidence, bin.Accuracy = bin.Count+1, bin.Confidence+f.Confidence, bin.Accuracy+one(f.Right)
	}
}

func (h *histogram) gap() (mean float64, count int) {
	for _, bin := range h {
		mean, count = mean+math.Abs(bin.Confidence-bin.Accuracy), count+bin.Count
	}
	return mean / float64(count), count
}

// CalibrationOf takes the forecasts of each record that has any. The interval is a seeded bootstrap over records.
func CalibrationOf(byRecord [][]Forecast) Calibration {
	if len(byRecord) == 0 {
		return Calibration{}
	}
	var whole histogram
	for _, forecasts := range byRecord {
		whole.add(forecasts)
	}
	value, count := whole.gap()

	const resamples = 200
	random, squares := rand.New(rand.NewPCG(1, 2)), 0.0
	for range resamples {
		var sample histogram
		for range byRecord {
			sample.add(byRecord[random.IntN(len(byRecord))])
		}
		again, _ := sample.gap()
		squares += (again - value) * (again - value)
	}
	// A record more or less moves the figure by up to its share, which resampling a few alike would hide.
	half := max(z*math.Sqrt(squares/resamples), 1/float64(len(byRecord)))

	for i, bin := range whole {
		n := float64(max(1, bin.Count))
		whole[i].Confidence, whole[i].Accuracy = bin.Confidence/n, bin.Accuracy/n
	}
	return Calibration{&Estimate{value, max(0, value-half), min(1, value+half), count}, whole[:]}
}

func one(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
