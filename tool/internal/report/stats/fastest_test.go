package stats

import (
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func TestFastestOfSomeTargets(t *testing.T) {
	readsAndWrites := func(name string, reads, writes float64) results.Target {
		t := fake.Target(name, reads)
		t.Samples["write"] = fake.Target(name, writes).Samples[fake.Operation]
		return t
	}
	c := fake.Case("w", "c", readsAndWrites("even", 1000, 100), readsAndWrites("slow", 900, 90), readsAndWrites("starving", 3000, 10),
		fake.With(readsAndWrites("flagged", 9000, 900), results.Flagged, ""), fake.With(fake.Target("skipped", 1), results.Skipped, ""))
	c.Operations = append(c.Operations, results.Operation{Name: "write"})
	for _, test := range []struct {
		names []string
		want  string
	}{
		{[]string{"slow", "even"}, "even"},
		{[]string{"starving", "slow"}, "slow"},
		{[]string{"skipped", "flagged", "starving"}, "starving"},
		{[]string{"skipped"}, ""},
	} {
		if got := Fastest(c, test.names); got != test.want {
			t.Errorf("of %q: got %q, want %q", test.names, got, test.want)
		}
	}
}
