package report

import (
	"slices"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/chart"
)

func TestCrowdedChartsKeepLitepaceAndTheBaseline(t *testing.T) {
	experiment := newDocument(crowdedRun()).Experiments[0]
	throughput := must(experiment.Cases[0].Operations[0].Charts())[0]
	wantText(t, throughput.Caption+throughput.SVG, "38 of 300 targets", ">litepace <", ">recipe <")

	scaling := must(experiment.ScalingCharts())
	if len(scaling) != 3 || scaling[1].Title != "Scaling by pool size: crowd/read-10." {
		t.Fatalf("%d scaling charts", len(scaling))
	}
	if line := scaling[1].Legend[0]; line.Label != "driver-58" || len(line.Points) != 5 {
		t.Errorf("the fastest line is %+v", line)
	}
	if !slices.ContainsFunc(scaling[0].Legend, func(line chart.Line) bool { return line.Label == "litepace" }) {
		t.Error("litepace has no line")
	}
}
