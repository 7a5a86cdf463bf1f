// Package chart draws the reports' charts as SVG. It knows nothing of benchmarks.
package chart

import (
	"image/color"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/litepace/litepace/tool/internal/cli/display"
)

// Narrow is a width at which a chart's text is still legible on a phone.
const Narrow vg.Length = 400

const (
	margin     vg.Length = 6
	rowHeight  vg.Length = 17
	axisHeight vg.Length = 44
	maxLabel             = 32 // characters
)

// The colours of marks.
var (
	Accent  = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	Neutral = color.RGBA{0x9a, 0xa6, 0xb2, 0xff}
	Faint   = color.RGBA{0xdd, 0xe2, 0xe7, 0xff}

	// Palette follows Okabe and Ito's, which people with colour blindness can tell apart.
	Palette = []color.RGBA{
		{0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0x56, 0xb4, 0xe9, 0xff}, {0x33, 0x33, 0x33, 0xff}, {0x8c, 0x6d, 0x31, 0xff},
	}

	ink  = color.RGBA{0x1f, 0x29, 0x33, 0xff}
	grey = color.RGBA{0x5b, 0x67, 0x73, 0xff}
	sans = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
)

func newPlot(xLabel string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.X.Label.Padding = display.OneLine(xLabel), 4
	p.Title.TextStyle.Font, p.Title.TextStyle.Color, p.Title.Padding = font.From(sans, 13), ink, 8
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = sans, grey
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans, grey
		axis.Color, axis.Tick.Color, axis.Tick.Length = Neutral, Neutral, 3
	}
	return p
}

// newRows returns a plot with a row for each label. Row i is at y = -i, so the first is on top.
func newRows(xLabel string, labels []string) (p *plot.Plot, height vg.Length) {
	p = newPlot(xLabel)
	var ticks plot.ConstantTicks
	for i, label := range labels {
		ticks = append(ticks, plot.Tick{Value: -float64(i), Label: shorten(label) + " "})
	}
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Tick.Label.Color = ticks, 0, ink
	p.Y.Width, p.Y.Tick.Width, p.Y.Padding = 0, 0, 0
	p.Y.Min, p.Y.Max = 0.5-float64(len(labels)), 0.5
	p.Add(&plotter.Grid{Vertical: gridLine})
	return p, axisHeight + rowHeight*vg.Length(len(labels))
}

var gridLine = draw.LineStyle{Color: Faint, Width: 0.5}

// shorten drops the middle of a long label, since variants differ at the end.
func shorten(label string) string {
	runes := []rune(display.OneLine(label))
	if len(runes) <= maxLabel {
		return string(runes)
	}
	return string(runes[:maxLabel/2-1]) + "…" + string(runes[len(runes)-maxLabel/2:])
}

// siTicks labels a linear axis with 20k for 20,000.
var siTicks = plot.TickerFunc(func(low, high float64) (ticks []plot.Tick) {
	for _, tick := range (plot.DefaultTicks{}).Ticks(low, high) {
		if tick.IsMinor() {
			continue
		}
		tick.Label = humanize.Ftoa(tick.Value)
		if tick.Value >= 1000 {
			tick.Label = strings.ReplaceAll(humanize.SIWithDigits(tick.Value, 2, ""), " ", "")
		}
		ticks = append(ticks, tick)
	}
	return ticks
})

// render returns an svg element, which can stand in a page or be a file.
func render(p *plot.Plot, width, height vg.Length) (string, error) {
	canvas := vgsvg.New(width, height)
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	p.Draw(draw.Crop(whole, margin, -2*margin, margin, -margin))
	var out strings.Builder
	if _, err := canvas.WriteTo(&out); err != nil {
		return "", err
	}
	_, element, _ := strings.Cut(out.String(), "<svg")
	// Arial has the same metrics, for machines without the font that the text was measured in.
	return "<svg" + strings.ReplaceAll(element, `style="font-family:Liberation Sans;`, `style="font-family:Liberation Sans,Arial,sans-serif;`), nil
}
