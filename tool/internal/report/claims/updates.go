package claims

import (
	"cmp"
	"fmt"
	"math"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
)

var updates = writeUp{
	experiment: "updates",
	claims: []claim{
		{
			text:      "One bulk statement is 50 to 100 times faster than an update for each row.",
			published: "0.15 s against 9.42 to 10.28 s as SQL text, and 0.14 s against 18.1 to 18.4 s with bob",
			check: func(ev *evidence) {
				for _, name := range []string{"pg-text", "bob"} {
					for _, byRow := range []string{"autocommit", "transaction"} {
						ev.between(ev.get("bulk", name), ev.get(byRow, name), 50/leeway, 100*leeway)
					}
				}
			},
		},
		{
			text:      "A transaction saves the WAL syncs.",
			published: "10,000 syncs in 1.99 s with autocommit, and 47 in 0.05 s in one transaction",
			check:     checkSyncsSaved,
		},
		{
			text:      "Go takes twice as long as SQL text, because each unprepared call makes two round trips.",
			published: "in one transaction, 17.2 s against 9.42 s, and 8.5 s once prepared",
			check: func(ev *evidence) {
				ev.about(ev.get("transaction", "pg-text"), ev.get("transaction", "pq"), 17.2/9.42)
				ev.about(ev.get("prepared", "pq"), ev.get("transaction", "pq"), 17.2/8.5)
				checkRoundTrips(ev)
			},
		},
	},
	questions: []question{
		{"Where does the ORM's time go?", answerORM},
		{"What changes when the network adds 1 ms to each round trip?", answerLatency},
		{"How do wal_writer_delay and wal_writer_flush_after move the sync count?", answerWALWriter},
	},
}

// publishedUpdates is the number of updates that the write-up counts syncs for.
const publishedUpdates = 10_000

// syncs spells the count and time of a figure's WAL syncs over that many updates.
func syncs(ev *evidence, f figure, updates int) (text string, ok bool) {
	count, hasCount := ev.metric(f, results.WALSyncs)
	seconds, hasTime := ev.metric(f, results.WALSyncTime)
	text = display.Number(math.Round(10*count*float64(updates)) / 10)
	if seconds > 0 {
		text += " (" + display.Seconds(seconds*float64(updates)) + ")"
	}
	return text, hasCount && hasTime
}

func checkSyncsSaved(ev *evidence) {
	each, together := ev.get("autocommit", "pg-text"), ev.get("transaction", "pg-text")
	if !each.found || !together.found {
		return
	}
	updates := together.in.Operation.Batch
	eachText, hasEach := syncs(ev, each, updates)
	togetherText, hasTogether := syncs(ev, together, updates)
	if !hasEach || !hasTogether {
		return
	}
	before, after := each.Metrics[results.WALSyncs].Value, together.Metrics[results.WALSyncs].Value
	// A server that never syncs shows nothing either way.
	ev.note(verdictOf(before > 0 && after <= before/10, before > 0),
		"WAL syncs for %s as SQL text: %s with autocommit, and %s in one transaction; the claim needs a tenth at most.",
		display.Count(updates, "update"), eachText, togetherText)
}

func checkRoundTrips(ev *evidence) {
	text, hasText := ev.metric(ev.get("transaction", "pg-text"), results.RoundTrips)
	raw, hasRaw := ev.metric(ev.get("transaction", "pq"), results.RoundTrips)
	prepared, hasPrepared := ev.metric(ev.get("prepared", "pq"), results.RoundTrips)
	pgx, hasPgx := ev.metric(ev.get("transaction", "pgx"), results.RoundTrips)
	if hasText && hasRaw && hasPrepared && hasPgx {
		ev.decide(math.Round(text) == 1 && math.Round(raw) == 2 && math.Round(prepared) == 1,
			"Round trips for each update: %.1f as SQL text, %.1f with pq, and %.1f with pq once prepared. pgx, which caches statements, makes %.1f.",
			text, raw, prepared, pgx)
	}
}

// timeEach is how long one update takes.
func timeEach(f figure) string {
	if f.Throughput.Center == 0 {
		return "for ever"
	}
	return display.Seconds(1 / f.Throughput.Center)
}

func answerORM(ev *evidence) (sentences []string) {
	bob, pq := ev.get("transaction", "bob"), ev.get("transaction", "pq")
	bobCPU, hasBob := ev.metric(bob, results.ClientCPU)
	pqCPU, hasPq := ev.metric(pq, results.ClientCPU)
	if !hasBob || !hasPq {
		return nil
	}
	sentences = append(sentences,
		fmt.Sprintf("In one transaction, an update takes %s with bob and %s with pq, the driver under it: bob runs at %s its speed.",
			timeEach(bob), timeEach(pq), bob.Versus(pq.Summary)),
		fmt.Sprintf("The client's processor works %s for an update with bob and %s with pq; for the rest it waits.",
			display.Seconds(bobCPU), display.Seconds(pqCPU)))
	if bob.Allocations != nil && pq.Allocations != nil {
		sentences = append(sentences, fmt.Sprintf("bob makes %s allocations for an update, and pq %s.",
			display.Number(bob.Allocations.Objects), display.Number(pq.Allocations.Objects)))
	}
	if len(bob.Target.Profile) == 0 {
		return append(sentences, "Run with --profile to see which libraries take that processor time.")
	}
	return append(sentences, "The largest parts of bob's CPU profile: "+display.Shares(bob.Target.Profile)+".")
}

func answerLatency(ev *evidence) (sentences []string) {
	for _, pair := range []struct{ target, near, far string }{
		{"pg-text", "transaction", "latency"}, {"pq", "transaction", "latency"},
		{"pgx", "transaction", "latency"}, {"bob", "transaction", "latency"},
		{"pgx-batch", "prepared", "latency"}, {"pgx", "bulk", "latency-bulk"},
	} {
		near, far := ev.get(pair.near, pair.target), ev.get(pair.far, pair.target)
		trips, ok := ev.metric(far, results.RoundTrips)
		if !ok || !near.found {
			continue
		}
		load := display.Count(int(math.Round(trips)), "round trip") + " for each"
		if batch := far.in.Operation.Batch; trips < 0.5 {
			load = display.Count(int(math.Round(trips*float64(batch))), "round trip") + " for " + display.Count(batch, "update")
		}
		sentences = append(sentences, fmt.Sprintf("%s goes from %s to %s an update, with %s (%s against %s).",
			pair.target, timeEach(near), timeEach(far), load, pair.near, pair.far))
	}
	return sentences
}

func answerWALWriter(ev *evidence) (sentences []string) {
	for _, c := range []struct {
		name, how string
		variants  []string
	}{
		{"wal-writer", "in one transaction", []string{"default", "delay=20ms", "delay=2s", "flush=0"}},
		{"wal-writer-async", "whose commits do not wait for the disk", []string{"default", "delay=20ms", "flush=0", "flush=64kB"}},
	} {
		var parts []string
		var updates int
		for _, variant := range c.variants {
			f := ev.get(c.name, "pgx/"+variant)
			if !f.found {
				continue
			}
			updates = cmp.Or(f.in.Operation.Batch, publishedUpdates)
			if text, ok := syncs(ev, f, updates); ok {
				parts = append(parts, f.Target.Name+" makes "+text)
			}
		}
		if parts != nil {
			sentences = append(sentences, fmt.Sprintf("WAL syncs for %s %s: %s.", display.Count(updates, "update"), c.how, display.List(parts)))
		}
	}
	return sentences
}
