package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

func TestServerExperiment(t *testing.T) {
	u := newUser(t)
	// Every case but random-key, which only differs in its million rows.
	cases := "lookup,scan,one-writer,many-writers,many-writers-full,batch,same-row,mixed,mixed-many-writers"
	stdout, stderr := u.bench(true, "Server", "--quick", "--rounds=2", "--duration=10ms", "--case="+cases)

	u.wantText(stderr, "measuring server/batch\n")
	u.wantText(stdout, "vs recipe", "acknowledged, all found in test")
	for line := range strings.SplitSeq(stdout, "\n") {
		if utf8.RuneCountInString(line) > 100 {
			t.Errorf("wider than 100 columns: %s", line)
		}
	}
	run := u.results()
	if len(run.Cases) != 9 || run.Machine.FileSystem == "" {
		t.Fatalf("%d cases on %+v", len(run.Cases), run.Machine)
	}
	for _, c := range run.Cases {
		for _, result := range c.Targets {
			t.Run(c.Name+"/"+result.Name, func(t *testing.T) { checkMeasured(t, c, result) })
		}
	}
}

func checkMeasured(t *testing.T, c results.Case, result results.Target) {
	t.Helper()
	if result.Status != results.Measured || result.PeakMemoryBytes == 0 || result.Driver.SQLiteVersion == "" {
		t.Fatalf("not measured: %+v", result)
	}
	tuned := result.Name != "untuned"
	if got := result.Settings["journal_mode"]; (got == "wal") != tuned {
		t.Errorf("journal_mode is %s", got)
	}
	if got := result.Settings["synchronous"]; (got == "2") != (c.Name == "many-writers-full") {
		t.Errorf("synchronous is %s", got)
	}
	for _, op := range c.Operations {
		if strings.HasPrefix(op.SQL, "INSERT") && tuned {
			if len(result.Audits) != 1 || result.Audits[0].Found == 0 || result.PeakWALBytes == 0 {
				t.Errorf("audits %+v, WAL of %d bytes", result.Audits, result.PeakWALBytes)
			}
		}
		if len(result.Samples[op.Name]) != 2 {
			t.Errorf("%s has %d samples", op.Name, len(result.Samples[op.Name]))
		}
		for _, sample := range result.Samples[op.Name] {
			if tuned && len(sample.Errors) > 0 {
				t.Errorf("%s: %v", op.Name, sample.Errors)
			}
		}
	}
}

const shop = `name = "shop"
database = "shop.db"
clients = 8
duration = "5s"

[[operation]]
name = "find user"
weight = 9
sql = "SELECT * FROM users WHERE id = ?"
args = [{ from = "users.id" }]

[[operation]]
name = "find by name"
sql = "SELECT * FROM users WHERE name = ?"
args = [{ from = "users.name" }]
expect = { rows = 1, key = "name" }

[[operation]]
name = "add order"
sql = "INSERT INTO orders(user_id, cents) VALUES (?, ?)"
args = [{ from = "users.id" }, { int = [100, 9999] }]

[[operation]]
name = "add and return"
sql = "INSERT INTO orders(user_id, cents) VALUES (?, 1) RETURNING id"
args = [{ from = "users.id" }]

[[operation]]
name = "add several"
sql = "INSERT INTO orders(user_id, cents) VALUES (?, 2)"
args = [{ from = "users.id" }]
batch = 5
expect = { rows = 5 }
`

func TestUsersLiveDatabase(t *testing.T) {
	u := newUser(t)
	path := filepath.Join(u.dir, "shop.db")
	// The connection stays open, so its rows are only in the WAL.
	server, err := sqlite3.Open(path)
	u.must(err)
	defer server.Close()
	u.must(server.Exec(`PRAGMA journal_mode = wal;
		CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT, score REAL, photo BLOB);
		CREATE TABLE orders(id INTEGER PRIMARY KEY, user_id REFERENCES users, cents INTEGER);
		INSERT INTO users VALUES (7, 'O''Brien', 1.5, x'00'), (900, '雪; DROP', NULL, NULL)`))
	before, err := os.ReadFile(path + "-wal")
	u.must(err)
	u.write("Shop.TOML", "\ufeff"+strings.ReplaceAll(shop, "\n", "\r\n"))

	u.bench(true, "Shop.TOML", "--rounds=2", "--duration=50 MS", "--target=litepace", "--target=Recipe", "--profile")

	c := u.results().Cases[0]
	if len(c.Targets) != 2 {
		t.Fatalf("%d targets", len(c.Targets))
	}
	for _, result := range c.Targets {
		checkMeasured(t, c, result)
		profile, err := os.Stat(filepath.Join(u.dir, "litepace-results", "shop-"+result.Name+".pprof"))
		if err != nil || profile.Size() == 0 {
			t.Errorf("no profile of %s: %v", result.Name, err)
		}
	}
	if after, _ := os.ReadFile(path + "-wal"); !bytes.Equal(before, after) {
		t.Error("the original was written to")
	}
}

func TestFailedCallsAreErrorsNotThroughput(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", `setup = "CREATE TABLE t(n CHECK (n < 0))"
		operation = [{ name = "add", sql = "INSERT INTO t VALUES (1)" }]`)
	stdout, _ := u.bench(true, "w.toml", "--rounds=1", "--duration=10ms")
	u.wantText(stdout, "CHECK constraint failed")
	for _, result := range u.results().Cases[0].Targets {
		if sample := result.Samples["add"][0]; sample.Calls != 0 || sample.Errors[target.Constraint].Count == 0 {
			t.Errorf("%s: %+v", result.Name, sample)
		}
	}
}

func TestPlantedFaultsFailTheRun(t *testing.T) {
	for _, test := range []struct{ fault, inCase, want string }{
		{"wrong row", "lookup", "wrong answer: got a row whose key is not"},
		{"no row", "lookup", "wrong answer: got 0 rows, expected 1"},
		{"wrong value", "scan", "wrong answer: the rows' checksum differs"},
		{"lost write", "one-writer", "were acknowledged, but the file gained"},
		{"crash", "lookup", "litepace-worker-mattn crashed (exit status 2): panic: planted crash"},
		{"old protocol", "lookup", "rebuild both"},
	} {
		t.Run(test.fault, func(t *testing.T) {
			u := newUser(t).withOnlyWorker("faulty-worker", "mattn")
			u.env = []string{"FAULT=" + test.fault}
			_, stderr := u.bench(false, "server", "--quick", "--rounds=3", "--duration=10ms", "--target=recipe", "--case="+test.inCase)
			u.wantText(stderr, "recipe failed in case "+test.inCase, test.want)
			if got := u.results().Cases[0].Targets[0].Status; got != results.Failed {
				t.Errorf("status is %s", got)
			}
		})
	}
}

func TestIgnoredSettingIsFlagged(t *testing.T) {
	u := newUser(t).withOnlyWorker("faulty-worker", "mattn")
	u.env = []string{"FAULT=ignored setting"}
	u.bench(false, "server", "--rounds=1", "--duration=10ms", "--target=recipe", "--case=lookup")
	result := u.results().Cases[0].Targets[0]
	if result.Status != results.Flagged || len(result.Samples["lookup"]) != 1 {
		t.Errorf("%+v", result)
	}
	u.wantText(result.Reason, `PRAGMA synchronous reads back as "2", not "1"`)
}

func TestMissingWorkerIsSkipped(t *testing.T) {
	u := newUser(t).withOnlyWorker("litepace-worker-mattn", "mattn")
	stdout, _ := u.bench(true, "server", "--case=lookup", "--rounds=1", "--duration=10ms")
	u.wantText(stdout, "litepace skipped: litepace-worker-litepace is not beside", "  recipe  ",
		"litepace-native skipped: litepace-worker-litepace-native is not beside")

	_, stderr := u.bench(false, "server", "--case=lookup", "--target=litepace")
	u.wantText(stderr, "nothing was measured")
}

func TestMistakesAreNamed(t *testing.T) {
	u := newUser(t)
	u.write("absent.toml", strings.Replace(shop, "shop.db", "absent.db", 1))
	u.write("text.toml", strings.Replace(shop, "shop.db", "text.toml", 1))
	for args, want := range map[string]string{
		"sever":                `unknown experiment "sever"; choose from server`,
		"server --target=pg":   `unknown target "pg"; choose from litepace, litepace-native, recipe, untuned`,
		"server --case=nope":   `unknown case "nope"; choose from lookup,`,
		"server --duration=5":  `"5" is not a duration`,
		"server --rounds=9999": "rounds must be from 1 to 1000",
		"server server":        `two workloads are named "server"`,
		"nowhere.toml":         "nowhere.toml: no such file",
		"absent.toml":          "absent.db: no such file",
		"text.toml":            "not an SQLite database",
	} {
		_, stderr := u.bench(false, strings.Fields(args)...)
		u.wantText(stderr, want)
	}
}
