package chart

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/litepace/litepace/tool/internal/cli/display"
)

// Line joins points, in the order of their X.
type Line struct {
	Label  string
	Color  color.RGBA
	Points []Point
}

// Point has a positive X, and a whisker from Low to High if those differ.
type Point struct {
	X            int
	Y, Low, High float64
}

// Lines draws the lines over a logarithmic X axis, which must have two values or more. It has no legend.
func Lines(xLabel, yLabel string, lines []Line) (string, error) {
	p := newPlot(xLabel + " (log scale)")
	p.Add(&plotter.Grid{Horizontal: gridLine})
	var ticks plot.ConstantTicks
	for _, line := range lines {
		whiskers := &plotter.YErrorBars{LineStyle: draw.LineStyle{Color: line.Color, Width: 0.6}, CapWidth: 4}
		for _, point := range slices.SortedFunc(slices.Values(line.Points), func(a, b Point) int { return cmp.Compare(a.X, b.X) }) {
			whiskers.XYs = append(whiskers.XYs, plotter.XY{X: float64(point.X), Y: point.Y})
			whiskers.YErrors = append(whiskers.YErrors, struct{ Low, High float64 }{point.Y - point.Low, point.High - point.Y})
			if tick := (plot.Tick{Value: float64(point.X), Label: display.Number(float64(point.X))}); !slices.Contains(ticks, tick) {
				ticks = append(ticks, tick)
			}
		}
		p.Add(whiskers,
			&plotter.Line{XYs: whiskers.XYs, LineStyle: draw.LineStyle{Color: line.Color, Width: 1.6}},
			&plotter.Scatter{XYs: whiskers.XYs, GlyphStyle: draw.GlyphStyle{Color: line.Color, Radius: 2.5, Shape: draw.CircleGlyph{}}})
	}
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, ticks
	p.X.Min, p.X.Max = p.X.Min/1.1, p.X.Max*1.1
	p.Y.Label.Text, p.Y.Label.Padding, p.Y.Tick.Marker = yLabel, 4, siTicks
	p.Y.Min, p.Y.Max = 0, max(1.05*p.Y.Max, 1)
	return render(p, Narrow, 240)
}
