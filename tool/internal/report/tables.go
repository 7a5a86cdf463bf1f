package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// notableEngineShare is the share from which the engine's own cost is shown.
const notableEngineShare = 0.10

func figureTable(r stats.Ranking, cores int) display.Table {
	table := display.Table{Labels: 2, Header: []string{
		"#", "target", r.Unit(), "±", "vs " + r.Case.Baseline, "p50", "p99", "max", "errors", "engine",
		"memory", "WAL", "allocs/op", "B/op",
	}}
	baseline, hasBaseline := r.Find(r.Case.Baseline)
	for _, e := range r.Entries {
		var interval, ratio, engine, objects, bytes string
		if spread, ok := e.Spread(); ok {
			interval = "±" + display.Percent(spread)
		}
		if hasBaseline && e.Excluded == "" && e.Target.Name != r.Case.Baseline {
			ratio = e.Versus(baseline.Summary).String()
		}
		if share := r.EngineShare(e, cores); share >= notableEngineShare {
			engine = display.Percent(share)
		}
		if a := e.Allocations; a != nil {
			objects, bytes = display.Number(a.Objects), display.Number(a.Bytes)
		}
		table.Add(place(e), label(e), display.Number(e.Throughput.Center), interval, ratio,
			display.Duration(e.P50), display.Duration(e.P99), display.Duration(e.Max),
			display.Number(float64(e.ErrorCount())), engine,
			display.Bytes(e.Target.PeakMemoryBytes), display.Bytes(e.Target.PeakWALBytes), objects, bytes)
	}
	return table.Compact()
}

func place(e stats.Entry) string {
	switch {
	case e.Place == 0:
		return display.Absent
	case e.Tied:
		return strconv.Itoa(e.Place) + "="
	default:
		return strconv.Itoa(e.Place)
	}
}

func label(e stats.Entry) string {
	if e.Excluded == "" {
		return e.Target.Name
	}
	return e.Target.Name + " (" + whyUnranked(e.Target) + ")"
}

func whyUnranked(t results.Target) string {
	if t.Status == results.Measured {
		return "not ranked"
	}
	return string(t.Status)
}

// metricTable has no rows if no target has a metric.
func metricTable(r stats.Ranking) display.Table {
	corner := "for each call"
	if r.Operation.Batch > 0 {
		corner = "for each row"
	}
	return sparseTable(corner, r.Entries, func(e stats.Entry) (string, map[string]string) {
		cells := map[string]string{}
		for name, metric := range e.Metrics {
			cells[name] = display.Number(metric.Value)
			if strings.HasSuffix(metric.Unit, "sec/op") {
				cells[name] = display.Seconds(metric.Value)
			}
		}
		if _, uncounted := e.Target.SyncMethod(); uncounted && len(cells) > 0 {
			cells[results.WALSyncs], cells[results.WALSyncTime] = "n/a", "n/a"
		}
		return label(e), cells
	})
}

// Settings lists what was read back from the connections.
func (c caseSection) Settings() display.Table {
	return sparseTable("target", c.Targets, func(t results.Target) (string, map[string]string) { return t.Name, t.Settings })
}

// sparseTable has a row for each item with any cells, and a column for each key of those.
func sparseTable[T any](corner string, items []T, rowOf func(T) (name string, cells map[string]string)) display.Table {
	columns := map[string]string{}
	for _, item := range items {
		_, cells := rowOf(item)
		maps.Copy(columns, cells)
	}
	keys := slices.Sorted(maps.Keys(columns))
	table := display.Table{Labels: 1, Header: append([]string{corner}, keys...)}
	for _, item := range items {
		if name, cells := rowOf(item); len(cells) > 0 {
			row := []string{name}
			for _, key := range keys {
				row = append(row, cmp.Or(cells[key], display.Absent))
			}
			table.Add(row...)
		}
	}
	return table
}

func driverTable(run *results.Run) display.Table {
	type build struct {
		results.Driver
		database string
	}
	var families grouping[build, string]
	for _, c := range run.Cases {
		for _, t := range c.Targets {
			key, family := build{t.Driver, t.Database()}, familyOf(t)
			if key.Module != "" && !slices.Contains(families.values[key], family) {
				families.add(key, family)
			}
		}
	}
	table := display.Table{Labels: 5, Header: []string{"targets", "module", "version", "database", "Go"}}
	for _, d := range families.keys {
		table.Add(display.Some(families.values[d], 3), d.Module, d.Version, d.database, d.GoVersion)
	}
	return table.Compact()
}
