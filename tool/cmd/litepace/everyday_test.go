package main

import (
	"slices"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

func TestEverydayExperiment(t *testing.T) {
	u := newUser(t)
	run := u.briefly("everyday", "--rows=1000", "--clients=4")
	u.wantAllMeasured(run, 13)
	for _, c := range run.Cases {
		if c.Name == "stdlib-mix" { // it has one baseline of its own
			continue
		}
		if want := stats.Fastest(c, []string{"mattn", "mattn-cached"}); c.Baseline != want || len(c.Baselines) != 2 {
			t.Errorf("the baseline of %s is %s, of %q, and not %s", c.Name, c.Baseline, c.Baselines, want)
		}
	}
	orders := run.Cases[slices.IndexFunc(run.Cases, func(c results.Case) bool { return c.Name == "transaction" })]
	for _, result := range orders.Targets {
		found := map[string]int64{}
		for _, audit := range result.Audits {
			found[audit.Table] = audit.Found
		}
		if paid := found["payments"]; paid == 0 || found["order_items"] != 3*paid || found["outbox"] != paid {
			t.Errorf("%s wrote %v", result.Name, found)
		}
	}
}

func TestChecksumTakesConstantArguments(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", `targets = ["litepace", "mattn-cached"]
		setup = "CREATE TABLE t(id INTEGER PRIMARY KEY, name); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'b'), (4, NULL)"
		[[operation]]
		name = "some"
		sql = "SELECT * FROM t WHERE name IS :none OR name = :name AND id > :id"
		args = [{ null = true }, { value = "b" }, { value = 2 }]
		expect = { rows = 2, checksum = true }`)
	u.wantStatuses(u.briefly("w.toml").Cases[0], 2, nil)
}
