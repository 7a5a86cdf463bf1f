//go:build e2e && unix

package drill

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var (
	seed     = flag.Uint64("seed", 1, "of the drill that mixes all faults")
	mixedFor = flag.Duration("mixed-for", 0, "how long that drill runs; by default 20 minutes with -full, and otherwise for three faults")
)

const (
	everyRow = "SELECT (" + allEntries + ") || (SELECT entries FROM total) || coalesce(group_concat(id || bytes, ' ' ORDER BY id), '') FROM ballast"
	// The retention is short, so that there is pruning all the time.
	mixedRetention = 20 * time.Second
)

// fleet is three machines with a supervisor each, and a follower. A seed fixes what is done to them, but not their races.
type fleet struct {
	*world
	random     *rand.Rand
	direct     string // the replica, without the gate's faults
	nodes      map[string]*node
	leader     string
	follower   *process
	loads      []*load
	wholeSince time.Time
}

func TestDrillMixedFaults(t *testing.T) {
	withDBAndDir(t, func(t *testing.T, directory bool) {
		if *full {
			t.Parallel() // it has no target in time
		}
		w, _ := newGatedWorld(t, httptest.NewServer)
		w.directory = directory
		f := &fleet{world: w, random: rand.New(rand.NewPCG(*seed, 0)), direct: w.through(s3.url.String()), nodes: map[string]*node{}}
		w.seed("a", 2)
		f.nodes["a"] = f.run("a").serves()
		f.follower, f.wholeSince = w.follow("f"), time.Now()
		events, steps := f.events(), 0
		names := slices.Sorted(maps.Keys(events))
		for end := time.Now().Add(cmp.Or(*mixedFor, size(0, 20*time.Minute))); steps < 3 || time.Now().Before(end); steps++ {
			f.settle()
			event := names[f.random.IntN(len(names))]
			t.Logf("seed %d, step %d, at %s: %s on %s", *seed, steps, time.Now().UTC().Format("15:04:05.000"), event, f.leader)
			f.loads = append(f.loads, f.primary().startLoad(2))
			f.nap(time.Second)
			events[event]()
			f.nap(time.Second)
			f.loads[len(f.loads)-1].stop()
		}
		f.settle()
		w.figure("seed %d: after each of %d faults, a restore and the follower had the primary's rows, and no synced commit was lost", *seed, steps)
	})
}

func (f *fleet) run(machine string) *node {
	return f.world.run(machine, "--lease", "4s", "--sync-interval", "200ms", "--snapshot-interval", "15s",
		"--retention", mixedRetention.String(), "--fine-retention", "2s")
}

func (f *fleet) primary() *node { return f.nodes[f.leader] }

func (f *fleet) nap(most time.Duration) { time.Sleep(time.Duration(f.random.Int64N(int64(most)))) }

func (f *fleet) end(sig syscall.Signal) {
	n := f.primary()
	_ = n.cmd.Process.Signal(sig) // a fault may have ended it
	f.await("the primary's end", func() bool { return !n.running() })
}

// restart wins the lease back, since the standbys are held meanwhile.
func (f *fleet) restart(sig syscall.Signal, meanwhile func()) {
	for machine, n := range f.nodes {
		if machine != f.leader {
			_ = n.cmd.Process.Signal(syscall.SIGSTOP)
			defer n.cmd.Process.Signal(syscall.SIGCONT) //nolint:errcheck // it may have ended
		}
	}
	f.end(sig)
	meanwhile()
	n := f.run(f.leader)
	f.nodes[f.leader] = n
	f.await("the restart", func() bool { return n.serving() || !n.running() })
}

// sqlite is a second writer. It may lose the race for a lock.
func (f *fleet) sqlite(sql string) {
	_ = exec.Command("sqlite3", "-cmd", ".timeout 3000", f.db(f.leader), sql).Run()
}

func (f *fleet) secondWriter() {
	f.sqlite("BEGIN IMMEDIATE;" + enter(1000+lastID.Add(1)) + ";" + churn + "; COMMIT")
}

func (f *fleet) storeFault(length time.Duration, percent uint64, bad fault) {
	var requests atomic.Uint64
	offset := f.random.Uint64()
	f.gate.set(func(w http.ResponseWriter, r *http.Request) bool {
		return rand.NewPCG(offset, requests.Add(1)).Uint64()%100 < percent && bad(w, r)
	})
	time.Sleep(length)
	f.gate.set(nil)
}

func (f *fleet) events() map[string]func() {
	unavailable := func(w http.ResponseWriter, r *http.Request) bool { return refuse(w, r, 503, "SlowDown") }
	late := func(w http.ResponseWriter, r *http.Request) bool { // it takes effect after its sender has given up
		body, _ := io.ReadAll(r.Body)
		r = r.Clone(f.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		time.AfterFunc(rand.N(6*time.Second), func() {
			f.gate.proxy.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(f.Context())))
		})
		return hangUp(w, r)
	}
	return map[string]func(){
		"restart":            func() { f.restart(syscall.SIGTERM, func() {}) },
		"kill -9":            func() { f.restart(syscall.SIGKILL, func() {}) },
		"handover":           func() { f.end(syscall.SIGTERM) },
		"edit while stopped": func() { f.restart(syscall.SIGTERM, f.secondWriter) },
		"edit after kill -9": func() { f.restart(syscall.SIGKILL, f.secondWriter) },
		"lose the machine": func() {
			f.end(syscall.SIGKILL)
			f.must(os.RemoveAll(f.path(f.leader)))
		},
		"pause past the lease": func() {
			_ = f.primary().cmd.Process.Signal(syscall.SIGSTOP)
			time.Sleep(5 * time.Second)
			_ = f.primary().cmd.Process.Signal(syscall.SIGCONT)
		},
		"kill the standbys and the follower": func() {
			for machine, n := range f.nodes {
				if machine != f.leader {
					n.kill()
				}
			}
			f.follower.kill()
		},
		"second writer": func() {
			for _, mode := range []string{"PASSIVE", "FULL", "RESTART", "TRUNCATE"} {
				f.secondWriter()
				f.sqlite("PRAGMA wal_checkpoint(" + mode + ")")
			}
		},
		"kill -9 among checkpoints": func() {
			for range 30 + f.random.IntN(50) {
				_, _ = f.primary().try("exec", churn)
			}
			f.restart(syscall.SIGKILL, func() {})
		},
		"shrink and grow": func() {
			for _, sql := range []string{"DELETE FROM ballast WHERE id > 600", "VACUUM", ballast(1 + f.random.IntN(3))} {
				_, _ = f.primary().try("exec", sql)
			}
		},
		"idle":          func() { f.loads[len(f.loads)-1].stop(); time.Sleep(size(time.Second, 12*time.Second)) },
		"errors":        func() { f.storeFault(3*time.Second, 30, unavailable) },
		"late requests": func() { f.storeFault(3*time.Second, 30, late) },
		"outage":        func() { f.storeFault(5*time.Second, 100, hangUp) },
		"kill in an outage": func() {
			f.gate.set(hangUp)
			f.nap(2 * time.Second)
			f.end(syscall.SIGKILL)
			f.gate.set(nil)
		},
		"lose the snapshot": func() {
			f.lose(f.newestSnapshot())
			defer func() { f.wholeSince = time.Now() }()
			f.await("a snapshot", func() bool {
				f.revive()
				verify := via(f.world, f.direct, f.verify)
				<-verify.ended
				time.Sleep(time.Second)
				return verify.cmd.ProcessState.Success()
			})
		},
	}
}

// revive is the service manager.
func (f *fleet) revive() {
	for _, machine := range []string{"a", "b", "c"} {
		if n := f.nodes[machine]; n == nil || !n.running() {
			if n != nil && strings.Contains(n.log(), "panic") {
				f.Fatal(n.log())
			}
			for _, aside := range f.setAside(machine) {
				f.must(os.RemoveAll(filepath.Dir(aside)))
			}
			f.nodes[machine] = f.run(machine)
		}
	}
	if !f.follower.running() {
		f.follower = f.follow("f")
	}
}

// settle waits for a primary, and compares everything with it.
func (f *fleet) settle() {
	var rows, entries string
	f.await("a primary", func() bool {
		f.revive()
		var serving []string
		for machine, n := range f.nodes {
			if n.serving() {
				serving = append(serving, machine)
			}
		}
		if len(serving) > 1 && f.nodes[serving[0]].serving() {
			f.Fatal("two primaries serve:", serving)
		} else if len(serving) != 1 {
			return false
		}
		var errs [3]error
		f.leader = serving[0]
		rows, errs[0] = f.primary().try("get", everyRow)
		entries, errs[1] = f.primary().try("get", allEntries)
		_, errs[2] = f.primary().try("sync", "")
		return errs == [3]error{}
	})
	for _, load := range f.loads {
		load.lostFrom(entries)
	}
	f.restores(rows)
	f.restores(rows, "--at", mark())
	// Pruning must have left all that the start of the period needs. Which state that is depends on the merges.
	if at := time.Now().Add(-mixedRetention / 2); at.After(f.wholeSince) {
		f.equal(via(f.world, f.direct, func() string { return f.restored(isWhole, "--at", at.Format(time.RFC3339Nano)) }), 1)
	}
	f.await("the follower", func() bool { f.revive(); return f.read(f.db("f"), everyRow) == rows })
}

func (f *fleet) restores(rows string, flags ...string) {
	f.Helper()
	if got := via(f.world, f.direct, func() string { return f.restored(everyRow, flags...) }); got != rows {
		f.Fatalf("a restore %s has other rows than the primary: %d bytes against %d", flags, len(got), len(rows))
	}
}
