package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/litepace/litepace/tool/internal/cli/display"
)

// Bars is a chart of horizontal bars, which start at zero.
type Bars struct {
	Title, Axis string
	Width       vg.Length
	Bars        []Bar
	// Ratios says that the values are multiples, and marks 1× with a dashed line.
	Ratios bool
}

// Bar is one value, with a whisker from Low to High if those differ.
type Bar struct {
	Label, Figure    string
	Value, Low, High float64
	Color            color.Color
}

// ratioTicks starts at 1×, and leaves out the ticks that would crowd it.
var ratioTicks = plot.TickerFunc(func(low, high float64) []plot.Tick {
	ticks := []plot.Tick{{Value: 1, Label: "1×"}}
	for _, tick := range siTicks(low, high) {
		if tick.Value > 1+high/10 {
			ticks = append(ticks, plot.Tick{Value: tick.Value, Label: tick.Label + "×"})
		}
	}
	return ticks
})

// SVG draws the chart, which must have a bar.
func (b Bars) SVG() (string, error) {
	var parity float64
	if b.Ratios {
		parity = 1
	}
	var labels []string
	var figures plotter.XYLabels
	for i, bar := range b.Bars {
		labels = append(labels, bar.Label)
		figures.XYs = append(figures.XYs, plotter.XY{X: max(bar.Value, bar.High, parity), Y: -float64(i)})
		figures.Labels = append(figures.Labels, bar.Figure)
	}
	p, height := newRows(b.Axis, labels)
	if p.Title.Text = display.OneLine(b.Title); b.Title != "" {
		height += 24
	}
	p.X.Tick.Marker = siTicks

	for i, bar := range b.Bars {
		box, err := plotter.NewBarChart(plotter.Values{bar.Value}, 0.7*rowHeight)
		if err != nil {
			return "", err
		}
		box.Horizontal, box.XMin, box.Color, box.LineStyle.Width = true, -float64(i), bar.Color, 0
		p.Add(box)
		if bar.Low < bar.High {
			p.Add(&plotter.XErrorBars{
				XYs:       plotter.XYs{{X: bar.Value, Y: -float64(i)}},
				XErrors:   plotter.XErrors{{Low: bar.Value - bar.Low, High: bar.High - bar.Value}},
				LineStyle: draw.LineStyle{Color: ink, Width: 0.8}, CapWidth: 5,
			})
		}
	}
	if b.Ratios {
		p.X.Tick.Marker = ratioTicks
		p.Add(&plotter.Line{
			XYs:       plotter.XYs{{X: parity, Y: p.Y.Min}, {X: parity, Y: p.Y.Max}},
			LineStyle: draw.LineStyle{Color: ink, Width: 0.8, Dashes: []vg.Length{3, 2}},
		})
	}

	text, err := plotter.NewLabels(figures)
	if err != nil {
		return "", err
	}
	text.Offset.X = 4
	for i := range text.TextStyle {
		text.TextStyle[i].Font, text.TextStyle[i].Color, text.TextStyle[i].YAlign = sans, ink, -0.4
	}
	p.Add(text)
	// The room to the right is for the figures.
	p.X.Min, p.X.Max = 0, max(1.1*p.X.Max, 1)
	return render(p, b.Width, height)
}
