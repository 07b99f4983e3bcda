package evaluate

import (
	_ "embed"
	"html/template"
	"io"

	"deg/engine/score"
)

//go:embed report.html
var pageSource string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"plot": plotOf}).Parse(pageSource))

// WriteHTML writes a page that needs no other file, and runs no script.
func (r Report) WriteHTML(w io.Writer) error { return page.Execute(w, r) }

// plot is a reliability plot on a square of 100, with y pointing down.
type plot struct {
	Title string
	score.Calibration
	Points []point
}

type point struct {
	score.Bin
	X, Y float64
	// Left and Top place the bar of the bin's share of all forecasts.
	Left, Top, Height float64
}

func plotOf(title string, c score.Calibration) plot {
	p := plot{Title: title, Calibration: c}
	for i, bin := range c.Bins {
		if bin.Count > 0 {
			share := 100 * float64(bin.Count) / float64(c.Error.Count)
			p.Points = append(p.Points, point{bin, 100 * bin.Confidence, 100 - 100*bin.Accuracy, float64(100 * i / len(c.Bins)), 100 - share, share})
		}
	}
	return p
}
