package main

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"deg/bench/load"
)

func checkChartName(path string) error {
	if path != "" && !slices.Contains([]string{".svg", ".png", ".pdf"}, strings.ToLower(filepath.Ext(path))) {
		return errors.New("--chart must end in .svg, .png or .pdf")
	}
	return nil
}

// drawChart gives each run an equal step, since loads are usually chosen by doubling, and says under it what the
// server made of that load.
func drawChart(path, title string, reports []load.Report) error {
	reports = slices.DeleteFunc(slices.Clone(reports), func(r load.Report) bool { return r.Answered == 0 })
	if len(reports) == 0 {
		return errors.New("no request was answered, so there is no chart")
	}
	slices.SortStableFunc(reports, func(a, b load.Report) int { return cmp.Or(cmp.Compare(a.Rate, b.Rate), a.Clients-b.Clients) })
	var names []string
	var p50, p99 plotter.XYs
	for i, r := range reports {
		name := fmt.Sprintf("%s\n%.1f answered/s", label(r), r.RequestsPerSecond)
		if r.Refused > 0 {
			name += fmt.Sprintf("\n%.0f%% refused", 100*float64(r.Refused)/float64(r.Answered+r.Refused+r.Failed))
		}
		names, p50, p99 = append(names, name), append(p50, plotter.XY{X: float64(i), Y: r.P50}), append(p99, plotter.XY{X: float64(i), Y: r.P99})
	}
	chart := plot.New()
	chart.Title.Text, chart.Y.Label.Text, chart.Legend.Top, chart.Legend.Left = title, "latency (ms)", true, true
	chart.Add(plotter.NewGrid())
	for _, series := range []struct {
		name   string
		points plotter.XYs
		color  color.RGBA
	}{{"p99", p99, color.RGBA{R: 0xd5, G: 0x5e, A: 0xff}}, {"p50", p50, color.RGBA{G: 0x72, B: 0xb2, A: 0xff}}} {
		line, dots, err := plotter.NewLinePoints(series.points)
		if err != nil {
			return err
		}
		line.Color, dots.Color, dots.Shape = series.color, series.color, draw.CircleGlyph{}
		chart.Add(line, dots)
		chart.Legend.Add(series.name, line, dots)
	}
	chart.NominalX(names...)
	chart.X.Min, chart.X.Max, chart.Y.Min, chart.Y.Max = -0.5, float64(len(names))-0.5, 0, 1.1*chart.Y.Max
	return chart.Save(vg.Length(max(7, 1.2*float64(len(names))))*vg.Inch, 4*vg.Inch, path)
}
