package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// Benchfmt writes each round of each ranked target as a line that benchstat
// reads. The rest are left out, since benchstat would compare them.
func Benchfmt(w io.Writer, run *results.Run) error {
	var config []benchfmt.Config
	for _, pair := range [][2]string{{"goos", run.Machine.OS}, {"goarch", run.Machine.Arch}, {"cpu", run.Machine.CPU}} {
		config = append(config, benchfmt.Config{Key: pair[0], Value: []byte(display.OneLine(pair[1])), File: true})
	}
	out := benchfmt.NewWriter(w)
	if err := out.Write(&benchfmt.UnitMetadata{UnitMetadataKey: benchfmt.UnitMetadataKey{Key: "better"}, OrigUnit: "ops/s", Value: "higher"}); err != nil {
		return err
	}
	for _, c := range run.Cases {
		for _, r := range stats.RankAll(c) {
			ranked := map[string]bool{}
			for _, e := range r.Ranked() {
				ranked[e.Target.Name] = true
			}
			// In the file's order, since benchstat takes the first target as its base.
			for _, t := range baselineFirst(c) {
				if !ranked[t.Name] {
					continue
				}
				name := fmt.Sprintf("Litepace/experiment=%s/case=%s/op=%s/target=%s-%d",
					benchWord(c.Experiment), benchWord(c.Name), benchWord(r.Operation.Name), benchWord(t.Name), run.Machine.Cores)
				for _, sample := range t.Samples[r.Operation.Name] {
					line := &benchfmt.Result{Config: config, Name: []byte(name), Iters: int(sample.Calls), Values: benchValues(r.Operation, sample)}
					if err := out.Write(line); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func baselineFirst(c results.Case) []results.Target {
	targets := slices.Clone(c.Targets)
	if i := slices.IndexFunc(targets, func(t results.Target) bool { return t.Name == c.Baseline }); i > 0 {
		targets = slices.Insert(slices.Delete(targets, i, i+1), 0, c.Targets[i])
	}
	return targets
}

func benchValues(op results.Operation, s results.Sample) []benchfmt.Value {
	rate := stats.Rate(op, s)
	values := []benchfmt.Value{{Value: rate, Unit: "ops/s"}}
	if rate > 0 {
		values = append(values, benchfmt.Value{Value: 1e9 / rate, Unit: "ns/op"})
	}
	if s.P50 > 0 {
		values = append(values, benchfmt.Value{Value: float64(s.P50), Unit: "p50-ns"}, benchfmt.Value{Value: float64(s.P99), Unit: "p99-ns"})
	}
	if a := stats.Allocations(op, s); a != nil {
		values = append(values, benchfmt.Value{Value: a.Bytes, Unit: "B/op"}, benchfmt.Value{Value: a.Objects, Unit: "allocs/op"})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Metrics)) {
		values = append(values, benchfmt.Value{Value: s.Metrics[name].Value, Unit: underscored(s.Metrics[name].Unit)})
	}
	return values
}

// benchWord makes a name one part of a benchmark's, in which spaces and slashes are syntax.
func benchWord(s string) string { return underscored(strings.ReplaceAll(s, "/", ":")) }

func underscored(s string) string { return strings.Join(strings.Fields(display.OneLine(s)), "_") }
