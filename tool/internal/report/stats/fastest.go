package stats

import (
	"math"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// Fastest returns which of the named targets did best in the whole case, or "" if none is ranked.
// It goes by the product of the operations' rates, so that starving one does not pay.
func Fastest(c results.Case, names []string) (fastest string) {
	scores := map[string]float64{}
	for _, r := range RankAll(c) {
		for _, e := range r.Ranked() {
			// A rare operation may get no call in a short round, which must not wipe the others out.
			scores[e.Target.Name] += math.Log1p(e.Throughput.Center)
		}
	}
	for _, name := range names {
		if score, ranked := scores[name]; ranked && (fastest == "" || score > scores[fastest]) {
			fastest = name
		}
	}
	return fastest
}
