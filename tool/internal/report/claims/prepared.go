package claims

// preparedDrivers are the published ones, but for GORM.
var preparedDrivers = []string{"mattn", "modernc", "ncruces", "crawshaw", "zombiezen"}

var prepared = writeUp{experiment: "prepared", claims: []claim{
	{
		text:      "Preparing helps every driver but GORM.",
		published: "from 1.15× for ncruces to 9.1× for zombiezen, and 0.95× for GORM",
		check: func(ev *evidence) {
			for _, driver := range preparedDrivers {
				ev.faster(lookups(ev, driver, "prepared"), lookups(ev, driver, "raw"))
			}
			ev.noFaster(lookups(ev, "gorm", "prepared"), lookups(ev, "gorm", "raw"))
		},
	},
	{
		text:      "ncruces is about 3 times as fast as modernc.",
		published: "3.8× raw and 3.1× prepared",
		check: func(ev *evidence) {
			ev.about(lookups(ev, "ncruces", "raw"), lookups(ev, "modernc", "raw"), 3.8)
			ev.about(lookups(ev, "ncruces", "prepared"), lookups(ev, "modernc", "prepared"), 3.1)
		},
	},
	{
		text:      "Only a benchmark of your own case tells you about your case: the drivers' order changes with it.",
		published: "ncruces is fastest raw, and crawshaw prepared",
		check:     checkOrderChanges,
	},
}}

func lookups(ev *evidence, driver, variant string) figure {
	return ev.get("prepared", driver+"/"+variant)
}

// checkOrderChanges looks for two drivers that swap places. Finding none refutes nothing.
func checkOrderChanges(ev *evidence) {
	for _, a := range preparedDrivers {
		for _, b := range preparedDrivers {
			rawA, rawB := lookups(ev, a, "raw"), lookups(ev, b, "raw")
			preparedA, preparedB := lookups(ev, a, "prepared"), lookups(ev, b, "prepared")
			if beats(rawA, rawB, 1) && beats(preparedB, preparedA, 1) {
				ev.note(Reproduced, "%s, but %s.", versus(rawA, rawB), versus(preparedA, preparedB))
				ev.missing = nil // one such pair is enough
				return
			}
		}
	}
	ev.note(Inconclusive, "No two of the published drivers swap places between raw and prepared.")
}
