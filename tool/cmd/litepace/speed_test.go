package main

import (
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// The lengths of name pass through every branch of the digest that C shares with Go.
const forC = `
targets = ["c", "litepace"]
setup = """
CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, photo BLOB, score, UNIQUE (name));
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
INSERT INTO t SELECT i - 50, substr('雪' || hex(randomblob(50)), 1, i), substr(randomblob(100), 1, i), iif(i % 7, (i - 50) / 4.0, NULL) FROM n;
INSERT INTO t VALUES (9223372036854775807, NULL, NULL, 1e19), (-9223372036854775808, NULL, NULL, -9223372036854775808.0);
CREATE TABLE log(n INTEGER NOT NULL);
"""
operation = [
  { name = "all", sql = "SELECT * FROM t", expect = { rows = 103, checksum = true } },
  { name = "text", sql = "SELECT * FROM t WHERE name = ?", args = [{ from = "t.name" }], expect = { rows = 1, key = "name" } },
  { name = "blob", sql = "SELECT * FROM t WHERE photo = ?", args = [{ from = "t.photo" }], expect = { rows = 1, key = "photo" } },
  { name = "add", sql = "INSERT INTO log VALUES (?)", args = [{ int = [1, 9] }], expect.rows = 1 },
  { name = "clash", sql = "INSERT INTO log VALUES (nullif(?, 0))", args = [{ int = [0, 5] }], batch = 4, expect.rows = 4 },
  { name = "wrong row", sql = "SELECT id FROM t WHERE id = ? + 1", args = [{ int = [1, 9] }], expect = { rows = 1, key = "id" } },
  { name = "busy", work = "2 ms", sql = "SELECT 1" },
]
case = [
  { name = "reads", groups = [{ clients = 7, operations = ["all", "text", "blob"] }] },
  { name = "writes", groups = [{ clients = 7, operations = ["text", "add", "clash"] }] },
  { name = "wrong", groups = [{ clients = 1, operations = ["wrong row"] }] },
  { name = "groups", groups = [{ clients = 1, operations = ["text"] }, { clients = 1, operations = ["add"] }] },
  { name = "http", http = true, groups = [{ clients = 1, operations = ["text"] }] },
  { name = "work", groups = [{ clients = 1, operations = ["busy"] }] },
]
`

func TestCMakesTheSameCallsAndGetsTheSameAnswers(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", forC)
	u.bench(true, "w.toml", "--case=reads,writes", "--rounds=1", "--calls=600", "--skip-warm-up")
	cases := u.results().Cases
	u.wantStatuses(cases[0], 2, nil)
	for _, c := range cases {
		for _, op := range c.Operations {
			inC, inGo := c.Targets[0].Samples[op.Name][0], c.Targets[1].Samples[op.Name][0]
			if inC.Calls == 0 || inC.Calls != inGo.Calls || inC.Errors["constraint"].Count != inGo.Errors["constraint"].Count || inC.P50 <= 0 {
				t.Errorf("%s, %s: C did %+v, and Go %+v", c.Name, op.Name, inC, inGo)
			}
		}
	}
	inC, inGo := cases[1].Targets[0], cases[1].Targets[1]
	if len(inC.Audits) != 1 || inC.Audits[0] != inGo.Audits[0] || inC.Samples["clash"][0].Errors["constraint"].Count == 0 {
		t.Errorf("C wrote %+v, and Go %+v", inC.Audits, inGo.Audits)
	}
}

func TestWhatCFailsAndCannotDo(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", forC)
	u.bench(false, "w.toml", "--case=wrong,groups,http", "--target=c", "--rounds=1", "--duration=10ms")
	for i, want := range []string{"failed: a row whose key is not", "unsupported: one group", "unsupported: no calls from Go"} {
		u.wantStatuses(u.results().Cases[i], 1, map[string]string{"c": want})
	}
}

// Load can only lengthen a call, and the margin leaves room for a calibration on a slowed core.
func TestWorkComesBeforeEachCallAndIsNotTheEngines(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", forC)
	c := u.briefly("w.toml", "--case=work").Cases[0]
	u.wantStatuses(c, 2, nil)
	for _, result := range c.Targets {
		if took := result.Samples["busy"][0].P50; took < 500*time.Microsecond {
			t.Errorf("%s took %v", result.Name, took)
		}
	}
	if cost := c.Operations[0].EngineCost; cost > time.Millisecond {
		t.Errorf("the engine costs %v", cost)
	}
}

func TestSpeedExperiment(t *testing.T) {
	u := newUser(t)
	stdout, _ := u.bench(true, "speed", "--quick", "--rows=1000", "--rounds=1", "--duration=10ms", "--skip-warm-up")
	u.wantText(stdout, "vs that peer", "vs C", "speed/lookup-with-work")
	u.wantAllMeasured(u.results(), 10)
}

func TestScalingExperiment(t *testing.T) {
	u := newUser(t)
	u.bench(true, "scaling", "--quick", "--rows=1000", "--rounds=1", "--duration=10ms", "--skip-warm-up", "--clients=10")
	u.wantAllMeasured(u.results(), 8)
}

func (u *user) wantAllMeasured(run *results.Run, cases int) {
	u.Helper()
	if len(run.Cases) != cases {
		u.Errorf("%d cases ran, not %d", len(run.Cases), cases)
	}
	for _, c := range run.Cases {
		u.wantStatuses(c, max(len(c.Targets), 2), nil)
	}
}
