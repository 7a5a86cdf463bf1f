package stats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func places(c results.Case) string {
	var out []string
	for _, e := range Rank(c, c.Operations[0]).Entries {
		out = append(out, fmt.Sprint(e.Target.Name, e.Place, map[bool]string{true: "="}[e.Tied]))
	}
	return strings.Join(out, " ")
}

func TestPlaces(t *testing.T) {
	for want, targets := range map[string][]results.Target{
		"b1= c1= d3 a4": {fake.Target("a", 10), fake.Target("b", 100), fake.Target("c", 99.9), fake.Target("d", 50)},
		// b is tied with a and with c, but a is faster than c.
		"a1= b1= c3": {fake.Target("a", 100), fake.Target("b", 99.2), fake.Target("c", 98.4)},
		"b0 a0":      {fake.Rounds("a", 1, 2, 3), fake.Rounds("b", 7, 8, 9)},
		"b1 a2":      {fake.Rounds("a", 1, 2, 3, 4), fake.Rounds("b", 6, 7, 8, 9)},
		"c1 a0 b0": {
			fake.With(fake.Target("a", 9), results.Flagged, ""), fake.With(fake.Target("b", 9), results.Ceiling, ""),
			fake.Target("c", 1), fake.With(fake.Target("d", 9), results.Failed, ""),
		},
	} {
		if got := places(fake.Case("w", "c", targets...)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDurabilityMattersOnlyWithWrites(t *testing.T) {
	c := fake.Case("w", "c", fake.Target("safe", 1), fake.Target("off", 2), fake.Target("memory", 3))
	c.Targets[1].Durability, c.Targets[2].Mode = "off", "memory"
	if got := places(c); got != "safe1 off0 memory0" {
		t.Errorf("with writes: %s", got)
	}
	c.Operations[0].ReadOnly = true
	if got := places(c); got != "memory1 off2 safe3" {
		t.Errorf("without: %s", got)
	}
}

func TestATargetThatFailsAnOperationIsNotRanked(t *testing.T) {
	c := fake.Case("w", "c", fake.Target("sound", 1), fake.Target("busy", 2), fake.Target("clashes", 3), fake.Target("never", 4))
	write := func(calls int64, kind target.ErrorKind) []results.Sample {
		return []results.Sample{{Calls: calls, Errors: results.AddFailure(nil, kind, results.Failure{Count: 9})}}
	}
	c.Targets[1].Samples["write"] = write(5, target.Busy)
	c.Targets[2].Samples["write"] = write(5, target.Constraint)
	c.Targets[3].Samples["write"] = write(0, target.Constraint)
	if got := places(c); got != "clashes1 sound2 busy0 never0" {
		t.Error(got)
	}
}
