package claims

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

var (
	httpDrivers = []string{"crawshaw", "mattn", "modernc", "zombiezen"}
	httpPools   = []int{1, 4, 8, 50, 100}
)

var http = writeUp{experiment: "http", claims: []claim{
	{
		text:      "Behind a web server, the drivers differ little.",
		published: "each at its best pool size, the fastest is 1.44× the slowest",
		check: func(ev *evidence) {
			var bests []figure
			for _, driver := range httpDrivers {
				bests = append(bests, bestPool(ev, driver, httpPools))
			}
			slowest := slices.MinFunc(bests, func(a, b figure) int { return cmp.Compare(a.Throughput.Center, b.Throughput.Center) })
			ev.between(fastest(bests), slowest, 0, leeway)
		},
	},
	{
		text:      "A pool about the size of the core count is best: no other size is 10% faster.",
		published: "on 4 cores, a pool of 4 was best for three drivers of four",
		check: func(ev *evidence) {
			near, far := splitPools(ev.cores)
			for _, driver := range httpDrivers {
				ev.noFaster(bestPool(ev, driver, far), bestPool(ev, driver, near))
			}
		},
	},
}}

func bestPool(ev *evidence, driver string, pools []int) figure {
	var figures []figure
	for _, pool := range pools {
		figures = append(figures, ev.get("http", fmt.Sprintf("%s/pool=%d", driver, pool)))
	}
	return fastest(figures)
}

// splitPools takes as near the sizes within a factor of two of the core count, or else the nearest.
func splitPools(cores int) (near, far []int) {
	factor := func(pool int) float64 { return float64(max(pool, cores)) / float64(max(min(pool, cores), 1)) }
	nearest := math.Inf(1)
	for _, pool := range httpPools {
		nearest = min(nearest, factor(pool))
	}
	for _, pool := range httpPools {
		if factor(pool) <= max(nearest, 2) {
			near = append(near, pool)
		} else {
			far = append(far, pool)
		}
	}
	return near, far
}
