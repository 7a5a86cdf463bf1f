// Package resultstest makes up results for tests.
package resultstest

import (
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Operation names the one operation of a [Case].
const Operation = "op"

// Run returns a run of the cases on two cores.
func Run(cases ...results.Case) *results.Run {
	machine := results.Machine{OS: "linux", Arch: "amd64", CPU: "Test CPU", Cores: 2, MemoryBytes: 8 << 30, FileSystem: "ext4"}
	return &results.Run{Format: results.Format, Seed: 1, Machine: machine, Cases: cases}
}

// Case returns a case with one operation, whose baseline is recipe.
func Case(experiment, name string, targets ...results.Target) results.Case {
	return results.Case{
		Experiment: experiment, Name: name, Durability: target.Normal, RoundDuration: time.Second, Baseline: "recipe",
		Operations: []results.Operation{{Name: Operation, SQL: "UPDATE t SET n = 1", Clients: 8}}, Targets: targets,
	}
}

// Target returns a SQLite target with six rounds, whose rates lie within 1% of rate.
func Target(name string, rate float64) results.Target {
	return Rounds(name, 0.99*rate, 0.994*rate, 0.998*rate, 1.002*rate, 1.006*rate, 1.01*rate)
}

// Rounds returns a SQLite target with a round for each rate.
func Rounds(name string, rates ...float64) results.Target {
	var samples []results.Sample
	for _, rate := range rates {
		latency := time.Duration(float64(time.Second) / max(rate, 1))
		if rate == 0 {
			latency = 0
		}
		samples = append(samples, results.Sample{
			Calls: int64(1000*rate + 0.5), Elapsed: 1000 * time.Second, P50: latency, P99: 8 * latency, Max: 50 * latency,
		})
	}
	family, variant, _ := strings.Cut(name, "/")
	return results.Target{
		Name: name, Family: family, Variant: variant, Status: results.Measured,
		Driver:  results.Driver{Module: "example.com/" + family, Version: "v1.0.0", SQLiteVersion: "3.50.0", GoVersion: "go1.26"},
		Samples: map[string][]results.Sample{Operation: samples},
	}
}

// With returns the target with another status.
func With(t results.Target, status results.Status, reason string) results.Target {
	t.Status, t.Reason = status, reason
	return t
}

// Failing returns the target with that many busy errors in its first round.
func Failing(t results.Target, count int64) results.Target {
	t.Samples[Operation][0].Errors = results.AddFailure(nil, target.Busy, results.Failure{Count: count, Example: "database is locked"})
	return t
}
