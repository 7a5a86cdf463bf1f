package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func runOf(targets ...results.Target) *results.Run { return fake.Run(fake.Case("w", "c", targets...)) }

func TestGate(t *testing.T) {
	for _, test := range []struct {
		now  results.Target
		want string
	}{
		{fake.Target("a", 100), "<nil>"},
		{fake.Target("a", 300), "<nil>"},
		{fake.Target("a", 91), "<nil>"},
		{fake.Rounds("a", 20, 40, 50, 60, 150, 200), "<nil>"},
		{fake.Target("a", 89), "throughput fell by 11.0%"},
		{fake.Target("a", 0), "throughput fell by 100.0%"},
		{fake.Failing(fake.Target("a", 100), 3), "3 errors, where there were none"},
		{fake.With(fake.Target("a", 100), results.Failed, "it crashed"), "a in w/c is now failed: it crashed"},
		{fake.With(fake.Target("a", 100), results.Skipped, "no worker"), "a in w/c is now skipped: no worker"},
		{fake.Rounds("a", 10), "too few rounds"},
	} {
		diff, err := Runs(runOf(fake.Target("a", 100)), runOf(test.now))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(diff.Check(0.10)); !strings.Contains(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestTerminal(t *testing.T) {
	before := runOf(fake.Target("steady", 100), fake.Target("slower", 100), fake.Target("dropped", 1))
	after := runOf(fake.Target("steady", 100.1), fake.Target("slower", 50), fake.Target("added", 1))
	after.Machine.Cores, after.Quick, after.Cases[0].Rows = 8, true, 5
	after.Cases[0].Targets[1].Driver.Version = "v2.0.0"
	diff, err := Runs(before, after)
	if err != nil {
		t.Fatal(err)
	}
	const want = `Warning: The machines differ: cores 2 → 8.
Warning: Only one of the runs used --quick.
Warning: The load of w/c differs: rows 0 → 5.
Changed: example.com/slower: version v1.0.0 → v2.0.0.

  case  operation  target  old/s  new/s  change      p      p99
  w/c   op         slower    100     50  -50.0%  0.002  +100.0%

Throughput of 2 operations: 0 faster, 1 slower, 1 with no significant change (~).
Only in the old run: dropped (w/c, op).
Only in the new run: added (w/c, op).
`
	if got := diff.Terminal(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRunsWithNothingInCommon(t *testing.T) {
	if _, err := Runs(runOf(fake.Target("a", 1)), runOf(fake.Target("b", 1))); err == nil {
		t.Error("no error")
	}
}
