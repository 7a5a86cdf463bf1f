package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// briefly runs bench with one short round, and returns the results.
func (u *user) briefly(args ...string) *results.Run {
	u.Helper()
	u.bench(true, append(args, "--quick", "--rounds=1", "--duration=10ms")...)
	return u.results()
}

// wantStatuses checks each target against its entry in reasons, a status and a
// part of its reason. Without an entry, it must be measured and have no errors.
func (u *user) wantStatuses(c results.Case, count int, reasons map[string]string) {
	u.Helper()
	if len(c.Targets) != count {
		u.Errorf("%s has %d targets, not %d", c.Name, len(c.Targets), count)
	}
	for _, result := range c.Targets {
		if want, ok := reasons[result.Name]; ok {
			status, reason, _ := strings.Cut(want, ": ")
			if string(result.Status) != status || !strings.Contains(result.Reason, reason) {
				u.Errorf("%s in %s is %s (%s), not %s", result.Name, c.Name, result.Status, result.Reason, want)
			}
			continue
		}
		if result.Status != results.Measured || result.Connections == 0 || len(result.Samples) != len(c.Operations) {
			u.Errorf("%s in %s: %+v", result.Name, c.Name, result)
		}
		for name, samples := range result.Samples {
			if len(samples[0].Errors) > 0 {
				u.Errorf("%s in %s, %s: %v", result.Name, c.Name, name, samples[0].Errors)
			}
		}
	}
}

const everyKind = `
targets = ["litepace", "litepace-native", "recipe", "mattn", "mattn-cached", "modernc", "ncruces", "ncruces-direct", "crawshaw", "zombiezen", "glebarez", "gorm"]
setup = """
CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, score REAL, photo BLOB);
INSERT INTO t VALUES (1, 'O''Brien? @home', 1.5, x'00ff'), (2, '雪', NULL, x'01'), (3, '', -2, NULL);
CREATE TABLE foo(id INTEGER, value);
"""
operation = [
  { name = "all", sql = "SELECT * FROM t; -- comment", expect = { rows = 3, checksum = true } },
  { name = "text", sql = "SELECT * FROM t WHERE name = ?", args = [{ from = "t.name" }], expect = { rows = 1, key = "name" } },
  { name = "real", sql = "SELECT * FROM t WHERE score = ?1", args = [{ from = "t.score" }], expect = { key = "score", rows = 1 } },
  { name = "named", sql = "SELECT * FROM t WHERE id = :id AND id <> @other AND id <> $third AND id = :id AND name <> 'a@b?'", args = [{ int = [1, 3] }, { int = [8, 9] }, { int = [8, 9] }], expect = { key = "id", rows = 1 } },
  { name = "numbered", sql = "SELECT * FROM t WHERE id <> ?2 AND id = ?1", args = [{ int = [1, 3] }, { int = [8, 9] }], expect = { key = "id", rows = 1 } },
  { name = "blob", sql = "SELECT * FROM t WHERE photo = (?)", args = [{ from = "t.photo" }], expect = { rows = 1, key = "photo" } },
  { name = "add", sql = "INSERT INTO foo VALUES (?, 1)", args = [{ int = [1, 9] }], expect.rows = 1 },
  { name = "batch", sql = "INSERT INTO foo VALUES (?, 2)", args = [{ int = [1, 9] }], batch = 3, expect.rows = 3 },
  { name = "bulk", sql = "INSERT INTO foo VALUES (?, ?)", args = [{ int = [1, 9] }, { int = [1, 9] }], row = "foo", batch = 3, expect.rows = 3 },
  { name = "return", sql = "INSERT INTO foo VALUES (?, 3) RETURNING id", args = [{ int = [1, 9] }], expect.rows = 1 },
]
[[case]]
name = "reads"
groups = [
  { clients = 2, operations = ["all"] }, { clients = 2, operations = ["text"] }, { clients = 1, operations = ["real"] },
  { clients = 1, operations = ["named"] }, { clients = 1, operations = ["numbered"] },
]
[[case]]
name = "writes"
groups = [{ clients = 2, operations = ["add"] }, { clients = 2, operations = ["batch"] }, { clients = 2, operations = ["bulk"] }]
[[case]]
name = "blob"
groups = [{ clients = 2, operations = ["blob"] }]
[[case]]
name = "returning"
groups = [{ clients = 2, operations = ["return"] }]
[[case]]
name = "strict"
data = "strict"
targets = ["crawshaw"]
groups = [{ clients = 1, operations = ["add"] }]
[data.strict]
setup = "CREATE TABLE foo(id INTEGER, value ANY) STRICT"
`

func TestUsersWorkloadRunsOnEveryDriver(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", everyKind)
	cases := u.briefly("w.toml").Cases
	u.wantStatuses(cases[0], 12, nil)
	u.wantStatuses(cases[1], 12, nil)
	u.wantStatuses(cases[2], 12, nil)
	u.wantStatuses(cases[3], 12, map[string]string{"crawshaw": "unsupported: RETURNING"})
	u.wantStatuses(cases[4], 1, map[string]string{"crawshaw": "unsupported: too old for the schema"})
	for _, result := range cases[1].Targets {
		if len(result.Audits) != 1 || result.Audits[0].Found == 0 {
			t.Errorf("%s: audits %+v", result.Name, result.Audits)
		}
	}
}

// Only a worker's first calls prepare, and they met the deadlock in about two starts of five.
func TestGORMPreparesBesideATransactionOnOneConnection(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", everyKind+`
[[case]]
name = "first calls"
targets = ["gorm"]
sweep.pool = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
groups = [{ clients = 4, operations = ["add"] }, { clients = 4, operations = ["batch"] }, { clients = 4, operations = ["bulk"] }]`)
	u.wantStatuses(u.briefly("w.toml", "--case=first calls", "--skip-warm-up").Cases[0], 10, nil)
}

func TestVariantsOnEveryDriver(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", `
		targets = ["litepace", "litepace-native", "mattn", "ncruces", "ncruces-direct", "crawshaw", "zombiezen"]
		setup = "CREATE TABLE t(id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)"
		operation = [{ name = "get", sql = "SELECT id FROM t", expect = { rows = 1, checksum = true } }]
		variant = [
		  { name = "ro", mode = "Read-Only" },
		  { name = "immutable", mode = "immutable" },
		  { name = "memory", mode = "memory" },
		  { name = "cache", pragmas = ["PRAGMA Cache_Size(-999);"] },
		  { name = "typo", pragmas = ["cach_size = 1"] },
		]`)
	c := u.briefly("w.toml").Cases[0]
	flagged := map[string]string{}
	for _, result := range c.Targets {
		if result.Variant == "typo" {
			flagged[result.Name] = "flagged: PRAGMA cach_size cannot be read back"
		}
		if got := result.Settings["cache_size"]; (got == "-999") != (result.Variant == "cache") {
			t.Errorf("%s has cache_size %s", result.Name, got)
		}
	}
	u.wantStatuses(c, 35, flagged)
}

func TestPragmasExperiment(t *testing.T) {
	u := newUser(t)
	run := u.briefly("pragmas", "--case=by-id-100")
	flagged := map[string]string{}
	for pattern := 5; pattern <= 8; pattern++ {
		flagged[fmt.Sprint("glebarez/P", pattern)] = "flagged: mutex"
	}
	u.wantStatuses(run.Cases[0], 35, flagged)
	for _, result := range run.Cases[0].Targets {
		want := map[string]string{"P1": "delete read-only", "P2": "wal read-only", "P4": "delete immutable", "P9": "off memory"}[result.Variant]
		if got := result.Settings["journal_mode"] + " " + result.Settings["mode"]; want != "" && got != want {
			t.Errorf("%s is %s, not %s", result.Name, got, want)
		}
		if allocations := result.Samples["by id"][0].Allocations; allocations == nil || allocations.Objects < 1 {
			t.Errorf("%s allocated %+v", result.Name, allocations)
		}
	}
	if cost := run.Cases[0].Operations[0].EngineCost; cost <= 0 {
		t.Errorf("the engine costs %v", cost)
	}

	c := u.briefly("pragmas", "--case=all-1000", "--target=modernc/P9", "--target=mattn/P6").Cases[0]
	u.wantStatuses(c, 2, nil)
}

func TestPreparedExperimentAndItsOptions(t *testing.T) {
	u := newUser(t)
	u.bench(true, "prepared", "--database=paths.db", "--rows=500", "--warm-up-only")
	built, err := os.ReadFile(filepath.Join(u.dir, "paths.db"))
	u.must(err)

	_, stderr := u.bench(false, "prepared", "--database=paths.db", "--rows=500")
	u.wantText(stderr, "paths.db exists; add --keep")

	u.bench(true, "prepared", "--database=paths.db", "--keep", "--skip-warm-up", "--reads=100", "--goroutines=3", "--rounds=1")
	c := u.results().Cases[0]
	u.wantStatuses(c, 18, nil)
	for _, result := range c.Targets {
		if calls := result.Samples["lookup"][0].Calls; calls != 100 || result.Variant != "" && result.Connections != 3 {
			t.Errorf("%s made %d calls on %d connections", result.Name, calls, result.Connections)
		}
	}
	if kept, _ := os.ReadFile(filepath.Join(u.dir, "paths.db")); !bytes.Equal(kept, built) || c.DatabaseBytes != int64(len(built)) {
		t.Errorf("a file of %d bytes was kept as %d, and measured as %d", len(built), len(kept), c.DatabaseBytes)
	}
}

func TestHTTPExperiment(t *testing.T) {
	u := newUser(t)
	c := u.briefly("http", "--target=crawshaw/pool=8,modernc/pool=50,litepace/pool=4,no-database").Cases[0]
	u.wantStatuses(c, 4, map[string]string{target.NoDatabase: "ceiling"})
	for _, result := range c.Targets {
		if sample := result.Samples["request"][0]; sample.Calls == 0 || sample.Allocations != nil || result.Connections < result.Pool {
			t.Errorf("%s on %d connections: %+v", result.Name, result.Connections, sample)
		}
	}

	u = newUser(t).withOnlyWorker("faulty-worker", "mattn")
	u.env = []string{"FAULT=wrong row"}
	_, stderr := u.bench(false, "http", "--quick", "--rounds=1", "--target=mattn/pool=1")
	u.wantText(stderr, "wrong answer")
}

func TestApplicationExperiment(t *testing.T) {
	u := newUser(t)
	for _, c := range u.briefly("application").Cases {
		u.wantStatuses(c, max(len(c.Targets), 2), nil)
		for _, result := range c.Targets {
			if c.Name == "events" && (len(result.Audits) != 1 || result.Audits[0].Found < 10_000) {
				t.Errorf("%s: audits %+v", result.Name, result.Audits)
			}
		}
	}
}

func TestRoundsGoOnUntilTightOrSpent(t *testing.T) {
	u := newUser(t)
	// One round has no interval, so more must follow, and the sixth is the first that can be tight.
	u.write("w.toml", `setup = "CREATE TABLE t(a)"
		rounds = 1
		duration = "10ms"
		targets = ["litepace"]
		operation = [{ name = "get", sql = "SELECT 1" }]`)
	rounds := func(budget string) int {
		u.bench(true, "w.toml", "--budget="+budget)
		return len(u.results().Cases[0].Targets[0].Samples["get"])
	}
	if spent, ample := rounds("10ms"), rounds("3s"); spent != 1 || ample < 2 {
		t.Errorf("%d rounds with no budget to spare, and %d with plenty", spent, ample)
	}
}

func TestListNamesExperimentsAndTargets(t *testing.T) {
	u := newUser(t)
	stdout, _ := u.bench(true, "--list")
	u.wantText(stdout, "pragmas: which settings", "by-id-1000", "P9", "application:", "zombiezen.com/go/sqlite")
}
