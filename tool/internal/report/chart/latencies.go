package chart

import (
	"image/color"
	"math"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/litepace/litepace/tool/internal/cli/display"
)

// Latency is a row with a dot at P50, a ring at P99 and a cross at Max. A zero is left out.
type Latency struct {
	Label         string
	P50, P99, Max time.Duration
	Color         color.Color
}

// Latencies draws the rows on a logarithmic axis. One of them must have a time.
func Latencies(rows []Latency) (string, error) {
	var labels []string
	for _, row := range rows {
		labels = append(labels, row.Label)
	}
	p, height := newRows("time for a call (log scale)", labels)
	shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.RingGlyph{}, draw.CrossGlyph{}}
	for i, row := range rows {
		var span plotter.XYs
		var marks []plot.Plotter
		for j, d := range []time.Duration{row.P50, row.P99, row.Max} {
			if d <= 0 {
				continue
			}
			point := plotter.XY{X: float64(d), Y: -float64(i)}
			span = append(span, point)
			marks = append(marks, &plotter.Scatter{
				XYs: plotter.XYs{point}, GlyphStyle: draw.GlyphStyle{Color: []color.Color{row.Color, ink, ink}[j], Radius: 3.2, Shape: shapes[j]},
			})
		}
		if span != nil {
			p.Add(&plotter.Line{XYs: span, LineStyle: draw.LineStyle{Color: row.Color, Width: 1.2}})
			p.Add(marks...)
		}
	}
	low, high := math.Floor(math.Log10(p.X.Min)), math.Floor(math.Log10(p.X.Max))+1
	var ticks plot.ConstantTicks
	for exponent := low; exponent <= high; exponent += math.Ceil((high - low) / 6) {
		value := math.Pow(10, exponent)
		ticks = append(ticks, plot.Tick{Value: value, Label: strings.Replace(display.Duration(time.Duration(value)), ".0", "", 1)})
	}
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, ticks
	p.X.Min, p.X.Max = math.Pow(10, low), math.Pow(10, high)
	return render(p, Narrow, height)
}
