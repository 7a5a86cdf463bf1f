package report

import (
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func TestAReportOpensWithWhatToUse(t *testing.T) {
	one := func(targets ...results.Target) *results.Run { return fake.Run(fake.Case("w", "w", targets...)) }
	race := func(name string, a, b float64) results.Case {
		return fake.Case("w", name, fake.Target("a", a), fake.Target("b", b))
	}
	for want, run := range map[string]*results.Run{
		"For w, use a. It does 400 ops/s, 4.00× as many as the recipe, which is mattn/go-sqlite3 as it is usually tuned " +
			"(3.92× to 4.08× within the 95% intervals). Its lead over the next, b, is 2.00×, which is more than chance.": one(
			fake.Target("recipe", 100), fake.Target("a", 400), fake.Target("b", 200), fake.Target("c", 900), fake.Failing(fake.Target("untuned", 900), 1)),

		"For w, use any of a and b: the rounds cannot tell them apart.": one(fake.Target("a", 400), fake.Target("b", 400)),
		"For w, b looks fastest, but there were too few rounds":         one(fake.Rounds("a", 1, 2, 3), fake.Rounds("b", 8, 9, 10)),
		"For w, there is no target to advise":                           one(fake.Failing(fake.Target("a", 400), 1)),

		"For w, use b: of 3 ranked cases, it is clearly fastest in 2 and behind or absent in 1.": fake.Run(race("x", 1, 2), race("y", 1, 2), race("z", 2, 1)),
		"For w, what to use depends on the case.":                                                fake.Run(race("x", 1, 2), race("z", 2, 1)),
	} {
		if got := strings.Join(strings.Fields(Terminal(run)), " "); !strings.HasPrefix(got, want) {
			t.Errorf("want %s\ngot  %s", want, got)
		}
	}
}

func TestTheFindingIsFirstAndTheMethodLast(t *testing.T) {
	run := fixture()
	for _, write := range []format{terminal, Markdown, HTML} {
		rest := render(t, write, run)
		for _, next := range []string{"For server, use litepace", "InsertMany against", "Rates are medians", run.Machine.CPU} {
			before, after, found := strings.Cut(rest, next)
			if rest = after; !found || strings.Contains(before, run.Machine.CPU) {
				t.Fatalf("%q is out of its place", next)
			}
		}
	}
}

func TestStarvingAGroupDoesNotWin(t *testing.T) {
	c := fake.Case("w", "w", fake.Target("greedy", 1000), fake.Target("fair", 400))
	c.Operations = append(c.Operations, results.Operation{Name: "write"})
	for i, writes := range []float64{1, 100} {
		c.Targets[i].Samples["write"] = fake.Target("", writes).Samples[fake.Operation]
	}
	wantText(t, Summary(fake.Run(c)), "use fair. It does 200 ops/s (the geometric mean")
}

func TestAScanPointsToTune(t *testing.T) {
	c := fake.Case("w", "w", fake.Target("a", 1))
	c.Operations[0].Scans = map[string]int64{"orders": 50_000, "users": 2000}
	wantText(t, Summary(fake.Run(c)), `"op" scans orders (50,000 rows). Run litepace tune`)
}

func TestWALSyncsThatCannotBeCounted(t *testing.T) {
	c := fake.Case("w", "w", fake.Target("pgx", 100))
	c.Targets[0].Settings = map[string]string{"wal_sync_method": "open_datasync"}
	c.Targets[0].Samples[fake.Operation][0].Metrics = map[string]results.Metric{results.RoundTrips: {Value: 2}}
	wantText(t, Terminal(fake.Run(c)), "pgx n/a n/a 2", "wal_sync_method is open_datasync, which syncs as it writes")
}
