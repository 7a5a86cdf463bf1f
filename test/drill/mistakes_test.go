//go:build e2e && unix

package drill

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEmptyReplicaIsNoSecret(t *testing.T) {
	onBothStores(t, func(w *world) {
		w.run("new", "--existing").exits(1, "it is empty", "--existing")
		w.equal(len(w.objects()), 0)
		mistyped := w.run("new").serves()
		w.contains(mistyped.log(), `level=WARN msg="the replica is empty`)
		mistyped.stop()

		right := "file://" + w.path("right")
		via(w, right, func() *node { return w.first(1) }).stop()
		location, _, _ := strings.Cut(w.replica, "?")
		w.run("a", "--existing").exits(1, right, location, "restore --force")
		w.equal(len(w.setAside("a")), 0)
		w.restore(w.db("a"), "--force").exits(0)
		w.run("a", "--existing").serves()
	})
}

func TestWrongDatabaseIsNamed(t *testing.T) {
	w := newWorld(t)
	w.supervise("g/*.db", nil, "true").exits(1, "--dir g")
	if _, err := os.Stat(w.path("g")); err == nil {
		w.Error("the pattern was taken for a path")
	}
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		w.Skip("only Linux tells which files a process has open")
	}
	_, command := w.newNode("a")
	p := w.supervise(w.path("a", "typo.db"), nil, command...)
	p.logs("opened another database")
	w.contains(p.log(), "replicated="+w.path("a", "typo.db"), "opened=["+w.db("a"))
}

func TestDrillMaxLagBoundsWhatIsLost(t *testing.T) {
	withDBAndDir(t, func(t *testing.T, directory bool) {
		w, _ := newGatedWorld(t, httptest.NewServer)
		w.directory = directory
		const limit = 3 * time.Second
		primary := w.first(1, "--max-lag", limit.String(), "--", "-busy-timeout", "2s")
		load := primary.startLoad(0).progress(false)
		w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
			return isFileUpload(r) && refuse(rw, r, 500, "InternalError")
		})
		began := time.Now()
		primary.until("its health failed", func() bool { return primary.health().Error != "" })
		load.clients.Wait()
		w.contains(fmt.Sprint(load.errors), "--max-lag allows 3s")
		last := load.writes[len(load.writes)-1].at.Sub(began)
		w.figure("with --max-lag %v, the last write succeeded %v after uploads had stopped", limit, last.Round(time.Millisecond))
		w.target(last <= limit+time.Second, "no write succeeds more than a second past --max-lag")
		w.equal(primary.do("get", isWhole), 1)
		w.gate.set(nil)
		primary.do("sync", "")
		primary.commit(1)
		load.allIn(w.restored(allEntries))
	})
}

func TestFrozenApplicationGivesWay(t *testing.T) {
	w := newWorld(t)
	address, _ := freeAddress()
	primary := w.first(1, "--lease", "3s", "--probe", "http://me:hunter2@"+address+"/pid", "--kill-after", "200ms", "--", "-addr", address)
	standby := w.standby("b")
	primary.do("exec", enter(1))
	primary.logs("the application answers --probe")
	w.must(syscall.Kill(int(primary.number("pid", "")), syscall.SIGSTOP))
	if strings.Contains(primary.exits(leaseLost, "stopped answering --probe", "released the lease"), "hunter2") {
		w.Error("the log has the password")
	}
	w.equal(standby.serves().entries(), "1")
	standby.stop()

	never, _ := freeAddress()
	deaf := w.supervise(w.db("b"), []string{"--lease", "3s", "--probe", "http://" + never, "--kill-after", "200ms"},
		"sh", "-c", `trap '' TERM; sleep 3.5; echo slow start; while :; do sleep 0.05; done`)
	deaf.logs("slow start")
	deaf.signal(syscall.SIGTERM)
	deaf.exits(128+9, "released the lease")
}

func TestAddressOfAnotherProgramIsRefused(t *testing.T) {
	w := newWorld(t)
	other, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer other.Close()
	w.run("a", "--listen", other.Addr().String()).exits(1, "--listen", "address already in use")
}

func TestSingleStartsWhileTheStoreIsAway(t *testing.T) {
	withDBAndDir(t, func(t *testing.T, directory bool) {
		w, _ := newGatedWorld(t, httptest.NewServer)
		w.directory = directory
		single := []string{"--single", "--lease", "10s"}
		primary := w.first(1, single...)
		primary.commit(1)
		primary.kill()
		w.gate.set(hangUp)
		empty := w.run("b", single...)
		for id := range int64(2) {
			primary = w.run("a", single...).serves()
			primary.do("exec", enter(2+id))
			if w.contains(primary.health().Error, "away"); id == 0 {
				primary.kill()
			}
		}
		empty.exits(1)
		w.gate.set(nil)
		primary.commit(4)
		w.equal(w.restored(allEntries), "1 2 3 4")
		primary.stop()

		other := w.run("b").serves()
		other.commit(5)
		other.stop()
		w.gate.set(hangUp)
		primary = w.run("a", single...).serves()
		primary.do("exec", enter(6))
		w.gate.set(nil)
		primary.exits(leaseLost, "both kept")
		w.equal(w.run("a", single...).serves().entries(), "1 2 3 4 5")
		w.equal(w.read(w.setAside("a")[0], allEntries), "1 2 3 4 6")
	})
}

func TestSingleStartsWhileItsDiskIsNotMounted(t *testing.T) {
	w := newWorld(t)
	w.first(1, "--single").stop()
	w.must(os.Rename(w.path("replica"), w.path("unmounted")))
	primary := w.run("a", "--single", "--existing").serves()
	primary.do("exec", enter(1))
	w.must(os.Rename(w.path("unmounted"), w.path("replica")))
	primary.commit()
	w.equal(w.restored(allEntries), "1")
}

func TestReplicaOfPlainLitestreamIsNamed(t *testing.T) {
	w := newWorld(t)
	w.must(os.CopyFS(w.path("replica"), os.DirFS("testdata/format1/terms/00000001")))
	w.run("a").exits(1, "plain Litestream", "litestream restore")
	w.verify().exits(1, "plain Litestream")
}

func TestOldLeaseRecordIsRefused(t *testing.T) {
	withDBAndDir(t, func(t *testing.T, directory bool) {
		w := newWorld(t)
		w.directory = directory
		w.first(1).stop()
		old, err := os.ReadFile(w.path("replica", "lease.json"))
		w.must(err)
		primary := w.run("a").serves()
		primary.commit(1)
		primary.until("it had checked the replica", func() bool { return !primary.health().CheckedAt.IsZero() })
		time.Sleep(100 * time.Millisecond)
		primary.stop()
		w.must(os.WriteFile(w.path("replica", "lease.json"), old, 0o666))
		w.run("b").exits(1, "the lease record is older")
	})
}
