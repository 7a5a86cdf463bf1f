package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// notes says why targets are not ranked, what their errors were, and what the audits found.
func notes(c results.Case, rankings []stats.Ranking) (lines []string) {
	if _, ok := rankings[0].Find(c.Baseline); ok && c.Baselines != nil {
		lines = append(lines, fmt.Sprintf("The baseline is %s, the fastest here of %s", c.Baseline, display.List(c.Baselines)))
	}
	var unranked grouping[string, string]
	for _, e := range rankings[0].Entries {
		if e.Excluded != "" {
			unranked.add(whyUnranked(e.Target)+": "+e.Excluded, e.Target.Name)
		}
	}
	for _, t := range c.Targets {
		if !t.Status.HasSamples() {
			unranked.add(whyUnranked(t)+": "+cmp.Or(t.Reason, "no reason was recorded"), t.Name)
		}
	}
	for _, why := range unranked.keys {
		lines = append(lines, display.List(unranked.values[why])+" "+why)
	}

	for _, r := range rankings {
		for _, e := range r.Entries {
			for _, kind := range slices.Sorted(maps.Keys(e.Errors)) {
				failure := e.Errors[kind]
				lines = append(lines, fmt.Sprintf("%s, %s: %s %s (%s)",
					e.Target.Name, r.Operation.Name, display.Number(float64(failure.Count)), kind, failure.Example))
			}
		}
	}
	return slices.Concat(lines, syncNotes(rankings[0].Entries), auditNotes(rankings[0].Entries), profileNotes(rankings[0].Entries))
}

func syncNotes(entries []stats.Entry) (lines []string) {
	for _, e := range entries {
		method, uncounted := e.Target.SyncMethod()
		line := "PostgreSQL's wal_sync_method is " + method
		if uncounted {
			line += ", which syncs as it writes, so a count of WAL syncs is not applicable"
		}
		if method != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func profileNotes(entries []stats.Entry) (lines []string) {
	for _, e := range entries {
		if shares := display.Shares(e.Target.Profile); shares != "" {
			lines = append(lines, "CPU of "+e.Target.Name+": "+shares)
		}
	}
	return lines
}

func auditNotes(entries []stats.Entry) (lines []string) {
	tables := map[string]bool{}
	var acknowledged int64
	for _, e := range entries {
		for _, audit := range e.Target.Audits {
			if !audit.Holds() {
				lines = append(lines, fmt.Sprintf("%s: %s acknowledged, but %s gained %s", e.Target.Name,
					display.Count(audit.Acknowledged, "insert"), audit.Table, display.Count(audit.Found, "row")))
			}
			acknowledged += audit.Acknowledged
			tables[audit.Table] = true
		}
	}
	if acknowledged == 0 || lines != nil {
		return lines
	}
	return []string{fmt.Sprintf("%s acknowledged, all found in %s",
		display.Count(acknowledged, "insert"), strings.Join(slices.Sorted(maps.Keys(tables)), ", "))}
}
