package tune

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/litepace/litepace/tool/internal/report/stats"
)

// worthwhile is the least gain that counts. Two processes of one configuration can differ by almost as much.
const worthwhile = 1.05

// Ratio says how many times as fast one candidate is as another. It is the median of their
// ratios in each round, so a slow spell of the machine that both met cancels out.
type Ratio struct {
	Median float64
	// Low and High bound the median with 95% confidence. With under six rounds they are infinite.
	Low, High float64
	Rounds    int

	least, most float64
}

// ratioOf pairs the rounds that both have, of which there must be at least one.
func ratioOf(a, b []float64) Ratio {
	ratios := make([]float64, min(len(a), len(b)))
	for i := range ratios {
		ratios[i] = a[i] / b[i]
	}
	summary := benchmath.AssumeNothing.Summary(benchmath.NewSample(ratios, &benchmath.DefaultThresholds), stats.Confidence)
	return Ratio{summary.Center, summary.Lo, summary.Hi, len(ratios), slices.Min(ratios), slices.Max(ratios)}
}

func (r Ratio) inverse() Ratio {
	inverse := Ratio{1 / r.Median, r.Low, r.High, r.Rounds, 1 / r.most, 1 / r.least}
	if r.bounded() {
		inverse.Low, inverse.High = 1/r.High, 1/r.Low
	}
	return inverse
}

func (r Ratio) bounded() bool { return !math.IsInf(r.High, 0) }

// clearLoss says that further rounds would be wasted. The fewer the rounds, the wider the gap must be in all of them.
func (r Ratio) clearLoss() bool {
	return r.Rounds >= 2 && r.most < 0.5 || r.Rounds >= 3 && r.most < 0.8 || r.High < 1/worthwhile
}

// Slower reports a loss that is beyond both noise and insignificance.
func (r Ratio) Slower() bool {
	if !r.bounded() {
		return r.clearLoss()
	}
	return r.High < 1 && r.Median <= 1/worthwhile
}

// Faster is the reverse of [Ratio.Slower].
func (r Ratio) Faster() bool { return r.inverse().Slower() }
