package report

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/chart"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/stats"
)

const headlineExperiment = "server"

// SVG writes one chart of Litepace's throughput as a multiple of the baseline's.
// It shows the server experiment or, in a run without that, the first.
func SVG(w io.Writer, run *results.Run) error {
	first := run.Cases[max(0, slices.IndexFunc(run.Cases, func(c results.Case) bool { return c.Experiment == headlineExperiment }))]
	ratios := chart.Bars{
		Title: first.Experiment + ": Litepace's throughput, as a multiple of " + first.Baseline,
		Axis:  describeMachine(run.Machine), Width: 560, Ratios: true,
	}
	if run.Quick {
		ratios.Axis += "; quick run"
	}
	for _, c := range run.Cases {
		if c.Experiment != first.Experiment || c.Baseline != first.Baseline {
			continue
		}
		for _, r := range stats.RankAll(c) {
			own, hasOwn := ownEntry(r)
			baseline, hasBaseline := r.Find(c.Baseline)
			if !hasOwn || !hasBaseline || baseline.Throughput.Center == 0 {
				continue
			}
			versus := own.Versus(baseline.Summary)
			bar := chart.Bar{Label: strings.TrimPrefix(r.Title(), c.Experiment+"/"), Figure: versus.String(), Value: versus.Ratio, Color: chart.Neutral}
			if versus.Significant && versus.Ratio > 1 {
				bar.Color = chart.Accent
			}
			ratios.Bars = append(ratios.Bars, bar)
		}
	}
	if ratios.Bars == nil {
		return errors.New("there is nothing to chart: no case of " + first.Experiment + " measured both litepace and " + first.Baseline)
	}
	element, err := ratios.SVG()
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, element)
	return err
}
