package claims

import "github.com/litepace/litepace/tool/internal/cli/display"

var pragmas = writeUp{experiment: "pragmas", claims: []claim{
	{
		text:      "A copy in memory makes modernc's lookups 2.9 times faster at 1,000 goroutines.",
		published: "49,398 ns a lookup with P1 and 16,792 ns with P9",
		check: func(ev *evidence) {
			ev.about(ev.get("by-id-1000", "modernc/P9"), ev.get("by-id-1000", "modernc/P1"), 2.9)
		},
	},
	{
		text:      "modernc scans fastest.",
		published: "with P1 at 100 goroutines, 0.68 ms a scan, against 1.15 ms for mattn and 2.48 ms for glebarez",
		check: func(ev *evidence) {
			for _, inCase := range []string{"all-100", "all-1000"} {
				for _, pattern := range []string{"P1", "P9"} {
					rival := fastest([]figure{ev.get(inCase, "mattn/"+pattern), ev.get(inCase, "glebarez/"+pattern)})
					ev.faster(ev.get(inCase, "modernc/"+pattern), rival)
				}
			}
		},
	},
	{
		text:      "modernc allocates least for a lookup.",
		published: "25 allocations, against 31 and 37",
		check: func(ev *evidence) {
			own, hasOwn := allocations(ev, "modernc/P1")
			for _, rival := range []string{"mattn/P1", "glebarez/P1"} {
				if theirs, ok := allocations(ev, rival); ok && hasOwn {
					// The counts are averages, so the same count may differ by a fraction.
					ev.decide(own < theirs-0.5, "In by-id-100, modernc/P1 makes %s allocations a lookup, and %s makes %s.",
						display.Number(own), rival, display.Number(theirs))
				}
			}
		},
	},
}}

func allocations(ev *evidence, target string) (objects float64, ok bool) {
	f := ev.get("by-id-100", target)
	if f.Allocations != nil {
		return f.Allocations.Objects, true
	}
	if f.found {
		ev.lack("the allocations of " + target)
	}
	return 0, false
}
