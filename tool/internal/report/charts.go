package report

import (
	"fmt"
	"image/color"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/chart"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// maxChartRows is how many targets a chart takes in order. The tables have them all.
const maxChartRows = 36

// figure is a chart in the HTML report.
type figure struct {
	Title, Caption, SVG string
	Legend              []chart.Line
}

// Charts draws the throughput and the latency, with the same rows.
func (op operationSection) Charts() ([]figure, error) {
	bars := chart.Bars{Axis: op.Unit(), Width: chart.Narrow}
	var latencies []chart.Latency
	for i, e := range op.Entries {
		if i >= maxChartRows && !slices.Contains([]string{target.Litepace, target.LitepaceNative, op.Case.Baseline}, e.Target.Name) {
			continue
		}
		low, high := whisker(e)
		bars.Bars = append(bars.Bars, chart.Bar{
			Label: label(e), Figure: display.Number(e.Throughput.Center), Value: e.Throughput.Center, Low: low, High: high, Color: colorOf(e),
		})
		latencies = append(latencies, chart.Latency{Label: label(e), P50: e.P50, P99: e.P99, Max: e.Max, Color: colorOf(e)})
	}
	throughput := figure{Title: "Throughput.", Caption: "Median and 95% interval; more is better."}
	if len(bars.Bars) < len(op.Entries) {
		throughput.Caption += fmt.Sprintf(" %d of %d targets.", len(bars.Bars), len(op.Entries))
	}
	var err error
	throughput.SVG, err = bars.SVG()
	if timed := slices.ContainsFunc(latencies, func(l chart.Latency) bool { return l.Max > 0 }); err != nil || !timed {
		return []figure{throughput}, err
	}
	latency := figure{Title: "Latency.", Caption: "● p50, ○ p99, × longest; less is better."}
	latency.SVG, err = chart.Latencies(latencies)
	return []figure{throughput, latency}, err
}

// whisker is the throughput's interval, or its median twice if it has none.
func whisker(e stats.Entry) (low, high float64) {
	if _, ok := e.Spread(); ok {
		return e.Throughput.Lo, e.Throughput.Hi
	}
	return e.Throughput.Center, e.Throughput.Center
}

func colorOf(e stats.Entry) color.Color {
	switch {
	case e.Excluded != "":
		return chart.Faint
	case isLitepace(e.Target):
		return chart.Accent
	default:
		return chart.Neutral
	}
}
