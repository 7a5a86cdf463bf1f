package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

var csvHeader = []string{
	"experiment", "case", "target", "operation", "ops_per_s", "p50_us", "p99_us", "errors",
	"max_us", "ops_per_s_low", "ops_per_s_high", "rounds", "status", "place", "clients", "batch", "durability",
	"peak_memory_bytes", "peak_wal_bytes", "bytes_per_op", "allocs_per_op", "engine_cost_us",
}

// CSV writes a row for each operation of each target that has samples.
func CSV(w io.Writer, run *results.Run) error {
	rows := [][]string{csvHeader}
	for _, c := range run.Cases {
		for _, r := range stats.RankAll(c) {
			for _, e := range r.Entries {
				rows = append(rows, csvRow(r, e))
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func csvRow(r stats.Ranking, e stats.Entry) []string {
	var place, bytes, objects string
	if e.Place > 0 {
		place = strconv.Itoa(e.Place)
	}
	if a := e.Allocations; a != nil {
		bytes, objects = csvNumber(a.Bytes), csvNumber(a.Objects)
	}
	durability := cmp.Or(e.Target.Durability, r.Case.Durability)
	return []string{
		csvText(r.Case.Experiment), csvText(r.Case.Name), csvText(e.Target.Name), csvText(r.Operation.Name),
		csvNumber(e.Throughput.Center), microseconds(e.P50), microseconds(e.P99), csvNumber(e.ErrorCount()),
		microseconds(e.Max), csvNumber(e.Throughput.Lo), csvNumber(e.Throughput.Hi), csvNumber(e.Rounds()),
		csvText(string(e.Target.Status)), place, csvNumber(r.Operation.Clients), csvNumber(max(r.Operation.Batch, 1)),
		csvText(string(durability)), csvNumber(e.Target.PeakMemoryBytes), csvNumber(e.Target.PeakWALBytes),
		bytes, objects, microseconds(r.Operation.EngineCost),
	}
}

// csvText puts an apostrophe before text that a spreadsheet would run as a formula.
func csvText(s string) string {
	if strings.IndexAny(strings.TrimSpace(display.OneLine(s)), "=+-@＝＋－＠") == 0 {
		return "'" + s
	}
	return s
}

func csvNumber[N int | int64 | float64](n N) string {
	if math.IsInf(float64(n), 0) {
		return ""
	}
	return strconv.FormatFloat(math.Round(float64(n)*1000)/1000, 'f', -1, 64)
}

// microseconds is empty for a time that was not taken.
func microseconds(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return csvNumber(float64(d) / float64(time.Microsecond))
}
