//go:build e2e && unix

package drill

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestRunPassesOnSignalsAndTheExitStatus(t *testing.T) {
	w := newWorld(t)
	const script = `trap 'echo reloaded' HUP; trap 'exit 7' TERM; echo "up $0"; while :; do sleep 0.05; done`
	p := w.supervise(w.db("a"), nil, "sh", "-c", script, "--with-a-flag")
	p.logs("up --with-a-flag")
	p.signal(syscall.SIGHUP)
	p.logs("reloaded")
	p.signal(syscall.SIGTERM)
	p.exits(7, "released the lease")
	w.supervise(w.db("a"), nil, "sh", "-c", "kill -9 $$").exits(128 + 9)
	w.supervise(w.db("a"), nil, "no-such-program").exits(127, "no-such-program")
}

func TestGrandchildrenDieWithTheSupervisor(t *testing.T) {
	w := newWorld(t)
	n, command := w.newNode("a")
	n.process = w.supervise(w.db("a"), nil, append([]string{"sh", "-c", `"$@" & wait`, "sh"}, command...)...)
	n.serves().kill()
	w.await("the application's end", func() bool { return !n.serving() })
}

func TestLastSyncFollowsTheApplicationsLastCommit(t *testing.T) {
	w := newWorld(t)
	w.first(1, "--sync-interval", "1h", "--", "-farewell", enter(1)).stop()
	w.equal(w.restored(allEntries), "1")
	if _, err := os.Stat(w.db("a") + "-wal"); err == nil {
		w.Error("the file does not stand alone after a clean stop")
	}
}

// The shell checkpoints as it likes, and closes the file between statements.
func TestApplicationThatIsNotBuiltOnLitepace(t *testing.T) {
	w := newWorld(t)
	script := `sql() { sqlite3 -bail -cmd '.timeout 30000' a/app.db "$1" || exit; }
		sql "$1"; sql "$2"; sql "$3"; sqlite3 a/app.db 'PRAGMA wal_checkpoint(TRUNCATE)'; sleep 0.3; sql "$4"; sql VACUUM`
	w.supervise(w.db("a"), []string{"--sync-interval", "50ms"}, "sh", "-c", script, "sh", schema, enter(1), ballast(5), enter(2)).exits(0)
	w.equal(w.restored("SELECT ("+allEntries+") || ' ' || count(*) FROM ballast"), "1 2 5000")
}

func TestMaintainAndVacuumAreReplicatedAndTheWALShrinks(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--", "-busy-timeout", "1m") // a busy machine is slow to copy that much
	load := primary.startLoad(0).progress(false)
	primary.do("maintain", "CREATE TABLE wide AS SELECT zeroblob(30 << 20)")
	load.stop()
	primary.do("exec", "VACUUM")
	primary.do("maintain", "CREATE TABLE wider AS SELECT zeroblob(50 << 20); DROP TABLE wide")
	primary.until("the WAL shrank", func() bool { return w.walBytes("a") <= 48<<20 })
	primary.commit(1)
	primary.kill()
	w.restore(w.db("b")).exits(0)
	load.allIn(w.read(w.db("b"), allEntries))
	w.equal(w.read(w.db("b"), "SELECT group_concat(name) FROM sqlite_schema WHERE name LIKE 'wide%'"), "wider")
}

func TestOldOrForeignFileIsSetAside(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1)
	primary.commit(1)
	w.must(os.MkdirAll(w.path("copy"), 0o777))
	w.restore(w.db("copy")).exits(0)
	primary.commit(2)
	primary.stop()
	w.seed("foreign", 1)
	w.must(os.MkdirAll(w.path("garbage"), 0o777))
	w.must(os.WriteFile(w.db("garbage"), []byte(strings.Repeat("no database ", 100)), 0o666))

	for term, machine := range []string{"copy", "foreign", "garbage", "a"} {
		n := w.run(machine).serves()
		w.equal(n.entries(), "1 2")
		w.equal(n.health().Term, term+2) // a released lease never starts its numbers over
		w.equal(len(w.setAside(machine)), 1)
		n.stop()
	}
}

func TestDeletedDatabaseStopsTheApplication(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1)
	primary.commit(1)
	w.must(os.Remove(w.db("a")))
	primary.exits(1, "was deleted or replaced")
	w.equal(w.run("a").serves().entries(), "1")
}

func TestSeveralDatabases(t *testing.T) {
	w := newWorld(t)
	second := "file://" + w.path("second")
	w.supervise(w.db("a"), []string{"--db", "a/more.db", "--replica", second},
		"sqlite3", "-cmd", ".timeout 30000", "a/more.db", "CREATE TABLE t AS SELECT 'more' AS v").exits(0)
	w.replica = second
	w.equal(w.restored("SELECT v FROM t"), "more")
}

func TestHealthMetricsLogsAndDrain(t *testing.T) {
	w := newWorld(t)
	primary := w.first(1, "--log-format", "json", "--drain", "1h")
	standby := w.standby("b")
	primary.logs("started the application")
	for node, want := range map[*node]int{primary: http.StatusOK, standby: http.StatusServiceUnavailable} {
		status, _ := node.ask("/primary")
		w.equal(status, want)
		status, _ = node.ask("/health")
		w.equal(status, http.StatusOK)
	}
	_, metrics := primary.ask("/metrics")
	w.contains(metrics, `litepace_role{role="primary"} 1`, fmt.Sprintf("litepace_term{db=%q} 1", w.db("a")), "litepace_lag_seconds{")

	standby.stop()
	primary.signal(syscall.SIGTERM)
	primary.logs("stopping the application")
	status, _ := primary.ask("/primary")
	w.equal(status, http.StatusServiceUnavailable)
	primary.commit(1)
	primary.stop() // a second signal ends the wait
	for line := range strings.Lines(primary.log()) {
		w.equal(json.Valid([]byte(line)), true)
	}
}

func TestStoreThatIgnoresConditionsIsRefused(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	for _, header := range []string{"If-Match", "If-None-Match"} {
		w.gate.set(ignore(header))
		w.run("a").exits(1, "ignores conditional writes ("+header+")")
	}
}

func TestLostRepliesCostNeitherLeaseNorCommits(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(1)
	var puts atomic.Int32
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Method != "PUT" || puts.Add(1)%3 != 0 {
			return false
		}
		w.gate.proxy.ServeHTTP(httptest.NewRecorder(), r)
		return hangUp(rw, r)
	})
	load := primary.startLoad(2).progress(true).progress(true).flawless()
	primary.stop()
	load.allIn(w.restored(allEntries))
}

func TestPrivateCertificateAuthority(t *testing.T) {
	w, server := newGatedWorld(t, httptest.NewTLSServer)
	w.must(os.WriteFile(w.path("ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o666))
	w.env = []string{"AWS_CA_BUNDLE=" + w.path("ca.pem")}
	w.supervise(w.db("a"), nil, "sh", "-c", `echo "inherited $AWS_CA_BUNDLE"`).exits(0, "inherited "+w.path("ca.pem"))
	w.restore(w.db("b")).exits(0)
	w.env = []string{"AWS_CA_BUNDLE=" + w.db("a")}
	w.restore(w.db("c")).exits(1, "AWS_CA_BUNDLE", "no PEM certificate")
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	w := newS3World(t)
	good := w.replica
	for _, c := range []struct {
		replica    string
		env, flags []string
		says       string
	}{
		{replica: good, env: []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}, says: "set AWS_ACCESS_KEY_ID"},
		{replica: good, env: []string{"AWS_SECRET_ACCESS_KEY=hunter2"}, says: "SignatureDoesNotMatch"},
		{replica: strings.Replace(good, "s3://", "s3://me:hunter2@", 1), says: "keys belong in"},
		{replica: "backups/app", says: "file:///DIRECTORY"},
		{replica: good, flags: []string{"--lease", "10"}, says: "a number and a unit"},
		{replica: good, flags: []string{"--lease", "1ms"}, says: "--lease must be at least"},
		{replica: good, flags: []string{"--db", "second.db"}, says: "its own --replica"},
	} {
		w.replica, w.env = c.replica, c.env
		p := w.supervise(w.db("a"), c.flags, "echo", "the application ran")
		p.logs(c.says)
		w.await("its end", func() bool { return !p.running() })
		if p.cmd.ProcessState.Success() || strings.Contains(p.log(), "hunter2") || strings.Contains(p.log(), "application ran") {
			w.Errorf("%+v: %s", c, p.log())
		}
	}
}
