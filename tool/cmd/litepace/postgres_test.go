//go:build e2e && unix

package main

import (
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/litepace/litepace/tool/internal/bench/postgres"
	"github.com/litepace/litepace/tool/internal/report/results"
)

func TestUpdatesCountsSyncsAndRoundTrips(t *testing.T) {
	u := newUser(t)
	stdout, _ := u.bench(true, "updates", "--quick", "--rounds=1", "--profile")
	u.wantText(stdout, "WAL syncs", "WAL sync time", "round trips", "CPU of bob")

	// For each update. A transaction adds two trips, and preparing up to two more.
	trips := map[string]map[string]float64{
		"autocommit":  {"pg-text": 1, "pq": 2, "pgx": 1, "bob": 2},
		"transaction": {"pg-text": 1.002, "pq": 2.002, "pgx": 1.002, "bob": 2.002},
		"prepared":    {"pg-text": 1.004, "pq": 1.004, "pgx": 1.002, "pgx-batch": 0.001},
		"bulk":        {"pg-text": 0.0001, "pq": 0.0002, "pgx": 0.0001, "pgx-copy": 0.0005, "bob": 0.0002},
		"latency":     {"pg-text": 1.04, "pq": 2.04, "pgx": 1.04, "pgx-batch": 0.02, "bob": 2.04},
	}
	for _, c := range u.results().Cases {
		op := c.Operations[0]
		for _, target := range c.Targets {
			name := c.Name + " " + target.Name
			if target.Status != results.Measured || len(target.Samples[op.Name][0].Errors) > 0 {
				t.Fatalf("%s: %s %s %v", name, target.Status, target.Reason, target.Samples)
			}
			sample := target.Samples[op.Name][0]
			want, counted := trips[c.Name][target.Name]
			if !counted {
				continue
			}
			delete(trips[c.Name], target.Name)
			got := sample.Metrics["round trips"].Value
			if target.Name == "pgx-copy" && got == 0.0006 { // the answer to COPY came before its last data left
				want = got
			}
			if math.Abs(got-want) > 1e-9 {
				t.Errorf("%s: %v round trips for each update, not %v", name, got, want)
			}
			if syncs := sample.Metrics["WAL syncs"].Value; (syncs >= 1) != (c.Name == "autocommit") || syncs == 0 || sample.Metrics["WAL sync time"].Value == 0 {
				t.Errorf("%s: %v", name, sample.Metrics)
			}
			if least := time.Duration(want * float64(op.Batch) * float64(time.Millisecond)); c.Name == "latency" && sample.Elapsed < least {
				t.Errorf("%s took %v, less than its round trips' %v", name, sample.Elapsed, least)
			}
		}
		if c.Name == "wal-writer" {
			for i, want := range []string{"200ms 1MB", "20ms 1MB", "2s 1MB", "200ms 0"} {
				if s := c.Targets[i].Settings; s["wal_writer_delay"]+" "+s["wal_writer_flush_after"] != want {
					t.Errorf("%s has the settings %v", c.Targets[i].Name, s)
				}
			}
		}
	}
	for name, missing := range trips {
		if len(missing) > 0 {
			t.Errorf("%s did not run %v", name, missing)
		}
	}
}

func TestSyncsAreNotCountedWhereWritesSyncThemselves(t *testing.T) {
	u := newUser(t)
	u.write("w.toml", `targets = ["direct"]
durability = "full"
setup = "CREATE TABLE t(n INTEGER)"
postgres.schema = "CREATE TABLE t(n int)"
operation = [{ name = "add", sql = "INSERT INTO t VALUES (1)" }]
target = [{ name = "direct", base = "pgx", server.wal_sync_method = "open_datasync" }]`)
	stdout, _ := u.bench(true, "w.toml", "--rounds=1", "--duration=100ms")
	u.wantText(stdout, "wal_sync_method is open_datasync", "n/a")
	if metric, counted := u.results().Cases[0].Targets[0].Samples["add"][0].Metrics[results.WALSyncs]; counted {
		t.Errorf("the results have the count %v", metric)
	}
}

// ownedServer is a server that the user runs, with a table that must stay as it is.
type ownedServer struct {
	url, password string
	conn          *pgx.Conn
}

func startOwnedServer(u *user) ownedServer {
	ctx := u.Context()
	server, err := postgres.Open(ctx, postgres.Options{}, os.TempDir())
	u.must(err)
	u.Cleanup(func() { u.must(server.Close()) })
	schema, err := server.NewSchema(ctx, `
		CREATE ROLE shopkeeper LOGIN PASSWORD 'hunter2/@';
		GRANT CREATE ON DATABASE postgres TO shopkeeper;
		CREATE TABLE public.users AS SELECT 'precious' AS name;
		GRANT ALL ON public.users TO shopkeeper`)
	u.must(err)
	endpoint, err := schema.Endpoint(0)
	u.must(err)
	u.must(schema.Drop(ctx))
	conn, err := pgx.Connect(ctx, endpoint.URL)
	u.must(err)
	address, err := url.Parse(endpoint.URL)
	u.must(err)
	address.User, address.RawQuery = url.UserPassword("shopkeeper", "hunter2/@"), ""
	return ownedServer{url: address.String(), password: "hunter2", conn: conn}
}

func (s ownedServer) holds(u *user, condition string) (holds bool) {
	u.must(s.conn.QueryRow(u.Context(), "SELECT "+condition).Scan(&holds))
	return holds
}

func (s ownedServer) wantUntouched(u *user) {
	u.Helper()
	for _, condition := range []string{
		"NOT EXISTS (SELECT FROM pg_namespace WHERE nspname LIKE 'litepace%')",
		"NOT EXISTS (SELECT FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf')",
		"(SELECT string_agg(name, '') FROM public.users) = 'precious'",
	} {
		if !s.holds(u, condition) {
			u.Errorf("on the user's server, this is false: %s", condition)
		}
	}
}

const shopOnPostgres = `
targets = ["postgres", "pq", "pg-text", "litepace"]
clients = 3
rounds = 2
duration = "100ms"
setup = """
CREATE TABLE Users(Id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE orders(id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users, at INTEGER);
INSERT INTO users VALUES (3, 'O''Neil'), (5, 'back\\slash');
INSERT INTO orders VALUES (1, 3, 0);
"""
postgres.schema = """
CREATE TABLE users(id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE orders(id bigserial PRIMARY KEY, user_id int NOT NULL REFERENCES users, at bigint);
"""

[[operation]]
name = "find"
sql = "SELECT name, id FROM users WHERE name = ?"
args = [{ from = "users.name" }]
expect = { rows = 1, key = "name" }

[[operation]]
name = "list"
sql = "SELECT id, name FROM users WHERE id = :id"
args = [{ from = "users.id" }]
expect = { key = "id" }

[[operation]]
name = "order"
sql = "INSERT INTO orders(user_id, at) VALUES (?, unixepoch())"
postgres.sql = "INSERT INTO orders(user_id, at) VALUES ($1, extract(epoch FROM now()))"
args = [{ from = "users.id" }]
`

func TestUsersOwnServer(t *testing.T) {
	u := newUser(t)
	server := startOwnedServer(u)

	t.Run("runs their workload, and keeps their password and settings", func(t *testing.T) {
		u := newUser(t)
		u.write("shop.toml", shopOnPostgres+"[[target]]\nname = 'lazy'\nbase = 'pgx'\nserver.wal_writer_delay = '1s'")
		stdout, stderr := u.bench(true, "shop.toml", "--postgres", server.url, "--target=postgres,pq,pg-text,litepace,lazy")
		server.wantUntouched(u)
		u.wantText(stdout, "it would change wal_writer_delay on your server")
		for _, target := range u.results().Cases[0].Targets[:4] {
			if target.Status != results.Measured || len(target.Audits) != 1 || target.Audits[0].Found == 0 {
				t.Errorf("%s: %s %s, with the audits %v", target.Name, target.Status, target.Reason, target.Audits)
			}
			for name, samples := range target.Samples {
				if slices.ContainsFunc(samples, func(s results.Sample) bool { return len(s.Errors) > 0 }) {
					t.Errorf("%s, %s: %v", target.Name, name, samples)
				}
			}
		}
		dir := filepath.Join(u.dir, "litepace-results")
		written, err := os.ReadDir(dir)
		u.must(err)
		for _, file := range written {
			text, err := os.ReadFile(filepath.Join(dir, file.Name()))
			u.must(err)
			stdout += string(text)
		}
		if strings.Contains(stdout+stderr, server.password) {
			t.Error("the password was printed or stored")
		}
	})

	t.Run("finds mistakes before anything runs", func(t *testing.T) {
		for want, change := range map[string][2]string{
			`"order": on PostgreSQL: ERROR: function unixepoch() does not exist`: {"postgres.sql =", "#"},
			"it has 0 parameters, but args has 1":                                {"($1, extract", "(3, extract"},
			`postgres.schema: ERROR: type "bigserious" does not exist`:           {"bigserial", "bigserious"},
			"the column name cannot be checked":                                  {"name text", "name name"},
		} {
			u := newUser(t)
			u.env = []string{"LITEPACE_POSTGRES=" + server.url}
			u.write("shop.toml", strings.Replace(shopOnPostgres, change[0], change[1], 1))
			_, stderr := u.bench(false, "shop.toml")
			u.wantText(stderr, want)
			if strings.Contains(stderr, "measuring") {
				t.Errorf("the mistake was found late:\n%s", stderr)
			}
			server.wantUntouched(u)
		}
	})

	t.Run("is left clean by Ctrl-C", func(t *testing.T) {
		u := newUser(t)
		u.write("shop.toml", shopOnPostgres)
		u.env = []string{"LITEPACE_POSTGRES=" + server.url}
		interruptWhen(u, []string{"shop.toml", "--duration=1m"}, func(children []*process.Process) bool {
			for _, child := range children {
				if line, _ := child.Cmdline(); strings.Contains(line, server.password) {
					t.Errorf("the password is on a command line: %s", line)
				}
			}
			return server.holds(u, "EXISTS (SELECT FROM pg_stat_activity WHERE query LIKE 'INSERT INTO orders%')")
		})
		server.wantUntouched(u)
	})
}

// interruptWhen presses Ctrl-C once the command's children are ready, and sees that none stays.
func interruptWhen(u *user, args []string, ready func([]*process.Process) bool) {
	cmd := u.command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	u.must(cmd.Start())
	runner, err := process.NewProcess(int32(cmd.Process.Pid))
	u.must(err)
	var children []*process.Process
	waitUntil(u.T, "the run is under way", func() bool {
		children, _ = runner.Children() // fails while there are none
		return ready(children)
	})
	u.must(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != exitInterrupted || slices.ContainsFunc(children, isAlive) {
		u.Errorf("the exit status is %d, or a child is still running", code)
	}
	u.wantNoScratch()
}

func TestCtrlCStopsOwnServerAndRemovesItsData(t *testing.T) {
	u := newUser(t)
	var data string
	interruptWhen(u, []string{"updates", "--case=autocommit", "--target=pgx", "--rounds=1000"}, func(children []*process.Process) bool {
		for _, child := range children {
			if name, _ := child.Name(); name == "postgres" {
				data, _ = child.Cwd()
			}
		}
		return len(children) == 2 // with the worker
	})
	if _, err := os.Stat(data); data == "" || !os.IsNotExist(err) {
		t.Errorf("the data directory %q is still there: %v", data, err)
	}
}

func TestCheckFindsChangesThatAreNotThere(t *testing.T) {
	u := newUser(t)
	u.write("same.toml", `
targets = ["pgx", "recipe"]
calls = 5
duration = "1m"
rounds = 1
reset = true
check = "SELECT count(*) FROM t WHERE done = 1"
setup = "CREATE TABLE t(id INTEGER PRIMARY KEY, done INT); INSERT INTO t VALUES (1, 0)"
postgres.schema = "CREATE TABLE t(id int PRIMARY KEY, done int)"
[[operation]]
name = "finish"
sql = "UPDATE t SET done = 1"
`)
	u.bench(false, "same.toml")
	for _, target := range u.results().Cases[0].Targets {
		u.wantText(target.Reason, "changes to 5 rows were acknowledged, but the check counts 1")
	}
}

func TestTransactionsOnPostgreSQL(t *testing.T) {
	u := newUser(t)
	// Without one writer at a time, the newest order may be another client's.
	u.write("shop.toml", `targets = ["postgres", "pq", "pg-text"]
postgres.schema = """
CREATE TABLE accounts (id int PRIMARY KEY, name text NOT NULL, cents bigint NOT NULL);
CREATE TABLE orders (id bigserial PRIMARY KEY, account int NOT NULL);
CREATE TABLE lines (parent bigint NOT NULL, number bigint PRIMARY KEY);
"""`+strings.Replace(transactions, `LIMIT 2"`, `LIMIT 2"`+"\npostgres.sql = 'SELECT lastval()'", 1))
	u.bench(true, "shop.toml", "--rounds", "1", "--duration", "100ms")
	u.wantThreeLinesAnOrder()
}
