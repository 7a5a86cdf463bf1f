package claims

import (
	"math"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli/display"
)

var server = writeUp{experiment: "server", claims: []claim{
	{
		text:      "The recipe serves 500 readers and a writer without an error.",
		published: "99,990 reads/s, 6,944 writes/s and no errors on 2 dedicated vCPUs",
		check: func(ev *evidence) {
			if read, write, ok := sameRow(ev, "recipe"); ok {
				errors := read.ErrorCount() + write.ErrorCount()
				ev.decide(errors == 0 && read.Throughput.Center > 0 && write.Throughput.Center > 0,
					"In same-row, recipe did %s reads/s and %s writes/s, with %s.",
					display.Number(read.Throughput.Center), display.Number(write.Throughput.Center), display.Count(errors, "error"))
			}
		},
	},
	{
		text:      "The recipe removes the SQLITE_BUSY errors of an untuned database.",
		published: "no errors with the recipe, and no figure without it",
		check: func(ev *evidence) {
			untuned, hasUntuned := busyErrors(ev, "untuned")
			recipe, hasRecipe := busyErrors(ev, "recipe")
			if hasUntuned && hasRecipe {
				ev.note(verdictOf(untuned > 0 && recipe == 0, recipe > 0), "In same-row, untuned had %s, and recipe had %s.",
					display.Count(untuned, "busy error"), display.Number(float64(recipe)))
			}
		},
	},
	{
		text:      "Inserts are several times faster when batched in one transaction.",
		published: "about 250,000 rows/s in batches, against 2,022 to 8,276 single inserts a second beside the readers",
		check: func(ev *evidence) {
			ev.between(ev.get("batch", "recipe"), ev.get("one-writer", "recipe"), 2, math.Inf(1))
		},
	},
}}

func sameRow(ev *evidence, name string) (read, write figure, ok bool) {
	read, write = ev.getOperation("same-row", "read same row", name), ev.getOperation("same-row", "write", name)
	return read, write, read.found && write.found
}

func busyErrors(ev *evidence, name string) (count int64, ok bool) {
	read, write, ok := sameRow(ev, name)
	return read.Errors[target.Busy].Count + write.Errors[target.Busy].Count, ok
}
