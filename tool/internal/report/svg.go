package report

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/chart"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

const headlineExperiment = "server"

// SVG writes one chart of Litepace's throughput as a multiple of the baseline's.
// It shows the server experiment or, in a run without that, the first; and then the everyday mix.
func SVG(w io.Writer, run *results.Run) error {
	first := run.Cases[max(0, slices.IndexFunc(run.Cases, func(c results.Case) bool { return c.Experiment == headlineExperiment }))]
	ratios := chart.Bars{
		Title: "Litepace's throughput, as a multiple of " + baselineName(first),
		Axis:  describeMachine(run.Machine), Width: 560, Ratios: true,
	}
	if run.Quick {
		ratios.Axis += "; quick run"
	}
	for _, c := range run.Cases {
		for _, r := range stats.RankAll(c) {
			switch {
			case c.Experiment == first.Experiment && baselineName(c) == baselineName(first):
				ratios.Bars = append(ratios.Bars, ratioBars(r, strings.TrimPrefix(r.Title(), c.Experiment+"/"), c.Baseline)...)
			case c.Experiment == "everyday" && c.Name == "mix":
				ratios.Bars = append(ratios.Bars, ratioBars(r, "everyday mix", first.Baseline)...)
			}
		}
	}
	if ratios.Bars == nil {
		return errors.New("there is nothing to chart: no case of " + first.Experiment + " measured both litepace and " + baselineName(first))
	}
	element, err := ratios.SVG()
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, element)
	return err
}

func baselineName(c results.Case) string {
	if c.Baselines != nil {
		return "the fastest of " + display.List(c.Baselines)
	}
	return c.Baseline
}

// ratioBars returns a bar for each engine that ran.
func ratioBars(r stats.Ranking, label, against string) (bars []chart.Bar) {
	baseline, ok := r.Find(against)
	if !ok || baseline.Throughput.Center == 0 {
		return nil
	}
	for _, engine := range engines {
		own, ok := engine.entry(r)
		if !ok {
			continue
		}
		versus := own.Versus(baseline.Summary)
		bar := chart.Bar{Label: label + engine.suffix, Figure: versus.String(), Value: versus.Ratio, Color: chart.Neutral}
		if versus.Significant && versus.Ratio > 1 {
			bar.Color = chart.Accent
		}
		bars = append(bars, bar)
	}
	return bars
}
