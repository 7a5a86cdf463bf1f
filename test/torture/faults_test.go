//go:build linux

package torture

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

const ledgerFile = "test.db"

// script is a run of the ledger on a disk, from Open to Close.
type script struct {
	name       string
	durability litepace.Durability
	rounds     int // each ends in a checkpoint, so that later ones overwrite old frames
	ballast    int // bytes added to each round; enough of them leave the checkpoint to the library
	stride     int // one operation in so many is tried
}

func scripts() []script {
	return sized([]script{
		{"Normal", litepace.Normal, 2, 0, 4},
		{"Full", litepace.Full, 2, 0, 4},
	}, []script{
		{"Normal", litepace.Normal, 8, 0, 1},
		{"Full", litepace.Full, 8, 0, 1},
		{"Normal, large", litepace.Normal, 2, checkpointAt, 2500},
		{"Full, large", litepace.Full, 2, checkpointAt, 2500},
	})
}

// trial is one run of a script.
type trial struct {
	script
	disk   *disk
	counts *tally

	mu           sync.Mutex
	promised     promises
	checkpointed promises // as of the last checkpoint, before which even Normal loses nothing
	calls        int
}

func newTrial(t *testing.T, s script, empty map[string][]byte, counts *tally) *trial {
	return &trial{script: s, disk: newDisk(t, empty), counts: counts, promised: promises{}}
}

func emptyLedger(t *testing.T) map[string][]byte {
	path := tempPath(t)
	must(t, open(t, path, litepace.Options{}, ledgerSchema).Close())
	content, err := os.ReadFile(path)
	must(t, err)
	return map[string][]byte{ledgerFile: content}
}

func (tr *trial) path() string { return filepath.Join(tr.disk.dir, ledgerFile) }

// storageFault passes on an error unless it names a fault of the disk.
func storageFault(err error) error {
	const io, full = 10, 13
	if e, ok := errors.AsType[*litepace.Error](err); ok && (e.Code == io || e.Code == full) {
		return nil
	}
	return err
}

// call runs fn with a new number, and records what its result promises.
func (tr *trial) call(fn func(call int) error) error {
	tr.mu.Lock()
	tr.calls++
	call := tr.calls
	tr.mu.Unlock()
	err := fn(call)
	tr.mu.Lock()
	tr.promised.note(call, err)
	tr.mu.Unlock()
	switch {
	case err == nil:
		tr.counts.add("calls acknowledged", 1)
	case errors.Is(err, litepace.ErrCommitUnknown):
		tr.counts.add("calls with ErrCommitUnknown", 1)
	case errors.Is(err, litepace.ErrAborted):
		tr.counts.add("calls with ErrAborted", 1)
	case intended(background, err):
		return nil
	}
	return storageFault(err)
}

// run calls settled whenever no call is in flight.
func (tr *trial) run(db *litepace.DB, settled func() error) error {
	for round := range tr.rounds {
		for step, writers := range []int{1, 6, 1} {
			err := parallel(writers, func(writer int) error {
				random := newRandom(round*100 + step*10 + writer)
				return tr.call(func(call int) error { return book(background, db, random, call) })
			})
			if err = errors.Join(err, settled()); err != nil {
				return err
			}
		}
		if err := errors.Join(tr.call(func(call int) error { return tr.spill(db, call) }), settled(), tr.checkpoint(db)); err != nil {
			return err
		}
	}
	return nil
}

// spill writes more than the cache holds, twice, so that SQLite rewrites frames of its own transaction.
func (tr *trial) spill(db *litepace.DB, call int) error {
	return db.Write(background, func(ctx context.Context, tx *litepace.Tx) error {
		for part := range parts {
			if err := addEntries(ctx, tx, call, part); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, addBallast, max(tr.ballast, 2*trialCacheBytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

const trialCacheBytes = 24 << 10

func (tr *trial) open() (*litepace.DB, error) {
	return openQuietly(tr.path(), litepace.Options{Durability: tr.durability, CacheBytes: trialCacheBytes, Readers: 1})
}

func (tr *trial) checkpoint(db *litepace.DB) error {
	if tr.ballast > 0 {
		// After a fault the library may rightly not try again before the next write.
		before := db.Stats().Checkpoints
		for deadline := time.Now().Add(time.Second); db.Stats().Checkpoints == before && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		tr.counts.add("checkpoints in the background", int(db.Stats().Checkpoints-before))
		return nil
	}
	if _, err := db.Exec(background, "PRAGMA wal_checkpoint(RESTART)"); err != nil {
		return storageFault(err)
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.checkpointed = maps.Clone(tr.promised)
	return nil
}

// auditImage audits files in a directory of their own, as after a restart.
func auditImage(files map[string][]byte, promised promises) (calls []int, err error) {
	dir, err := os.MkdirTemp("", "litepace-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := writeFiles(dir, files); err != nil {
		return nil, err
	}
	return auditFile(filepath.Join(dir, ledgerFile), litepace.ReadOnly, promised)
}

// failures are the ways in which a disk goes wrong. One that lasts goes on until the calls in flight have returned.
var failures = []struct {
	name  string
	errno syscall.Errno
	lasts bool
	part  func(random *rand.Rand, bytes int) int // how much of a write arrives
}{
	{"I/O errors", syscall.EIO, false, func(*rand.Rand, int) int { return 0 }},
	{"I/O errors in a write's last sector", syscall.EIO, false, func(_ *rand.Rand, n int) int { return max(n-sectorBytes, 0) }},
	{"I/O errors after a whole write", syscall.EIO, false, func(_ *rand.Rand, n int) int { return n }},
	{"full disks", syscall.ENOSPC, true, func(random *rand.Rand, n int) int { return random.IntN(max(n, 1)) }},
}

func TestEveryErrorOfTheDiskTellsTheTruth(t *testing.T) {
	empty, counts := emptyLedger(t), newTally(t)
	for _, s := range scripts() {
		for kind, failure := range failures {
			// The short form tries fewer operations still, and other ones for each kind of failure.
			stride := s.stride * sized(len(failures), 1)
			for n := kind * s.stride % stride; ; n += stride {
				tr := newTrial(t, s, empty, counts)
				reached, err := tr.failAt(n, kind)
				if err = errors.Join(err, tr.disk.remove()); err != nil {
					t.Fatalf("%s, %s, operation %d: %v", s.name, failure.name, n, err)
				}
				if !reached {
					break
				}
				counts.add(failure.name, 1)
			}
		}
	}
	counts.require(t, "calls with ErrAborted", "calls with ErrCommitUnknown")
}

func TestACommitWhoseWriteFailsButArrivesIsInDoubt(t *testing.T) {
	tr := newTrial(t, scripts()[0], emptyLedger(t), newTally(t))
	db, err := tr.open()
	must(t, err)
	must(t, addEntries(background, db, 1, 0, 1, 2))
	for written, want := range map[bool]error{false: litepace.ErrAborted, true: litepace.ErrCommitUnknown} {
		tr.disk.watch(func(op operation) fault {
			if written {
				return fault{syscall.EIO, op.bytes}
			}
			return fault{errno: syscall.EIO}
		})
		if _, err := db.Exec(background, addBallast, 100); !errors.Is(err, want) {
			t.Errorf("with the data written: %v, got %v", written, err)
		}
	}
	tr.disk.watch(nil)
	must(t, errors.Join(db.Close(), tr.disk.remove()))
}

// failAt fails operation n. Once the calls then in flight have returned, their results must be true of the
// open database and of what a crash would leave. Later writes must succeed, and the closed file be right.
func (tr *trial) failAt(n, kind int) (reached bool, err error) {
	failure, random := failures[kind], newRandom(n)
	var operations int
	var failing bool
	tr.disk.watch(func(op operation) fault {
		if operations++; operations-1 == n {
			reached, failing = true, true
			tr.counts.add("faults in a "+op.kind, 1)
			return fault{failure.errno, failure.part(random, op.bytes)}
		}
		if failing && failure.lasts {
			return fault{errno: failure.errno}
		}
		return fault{}
	})
	db, err := tr.open()
	if err != nil {
		return false, err
	}
	err = tr.run(db, func() error {
		tr.disk.mu.Lock()
		if !failing {
			tr.disk.mu.Unlock()
			return nil
		}
		failing = false
		crashes := []map[string][]byte{tr.disk.image(random, 1)}
		if tr.durability == litepace.Full {
			crashes = append(crashes, tr.disk.image(random, 0))
		}
		tr.disk.mu.Unlock()
		for _, files := range crashes {
			if _, err := auditImage(files, tr.promised); err != nil {
				return fmt.Errorf("after a crash: %w", err)
			}
		}
		return errors.Join(errorOf(audit(db, tr.promised)), tr.resume(db))
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return reached, err
	}
	return reached, errorOf(auditFile(tr.path(), litepace.ReadOnly, tr.promised))
}

func (tr *trial) resume(db *litepace.DB) (err error) {
	_ = tr.call(func(call int) error { // any error at all is returned below
		if err = addEntries(background, db, call, 0, 1, 2); err != nil {
			err = fmt.Errorf("once the disk works again: %w", err)
		}
		return err
	})
	return err
}

func TestAPowerCutLosesAtMostATail(t *testing.T) {
	empty, counts := emptyLedger(t), newTally(t)
	for _, s := range scripts() {
		for run := range sized(1, 3) {
			tr := newTrial(t, s, empty, counts)
			if err := errors.Join(tr.cutThroughout(newRandom(run)), tr.disk.remove()); err != nil {
				t.Fatalf("%s: %v", s.name, err)
			}
		}
	}
	counts.require(t, "cuts that cost Normal acknowledged calls")
}

// cutThroughout audits what a power cut would leave before each operation, and whenever calls have returned.
func (tr *trial) cutThroughout(random *rand.Rand) error {
	var operations int
	var survivors [][]int
	var failure error
	cut := func() {
		for _, chance := range sized([]float64{pick(random, 0, 0.99)}, []float64{0, 0.5, 0.99}) {
			calls, err := tr.auditCut(tr.disk.image(random, chance))
			if survivors = append(survivors, calls); err != nil && failure == nil {
				failure = fmt.Errorf("cut before operation %d, keeping %v of the unsynced sectors: %w", operations, chance, err)
			}
		}
	}
	tr.disk.watch(func(op operation) fault {
		if operations++; op.kind == "sync" || operations%tr.stride == 0 {
			cut()
		}
		return fault{}
	})
	db, err := tr.open()
	if err != nil {
		return err
	}
	settled := func() error {
		tr.disk.mu.Lock()
		defer tr.disk.mu.Unlock()
		cut()
		return failure
	}
	err = errors.Join(tr.run(db, settled), db.Close())
	if tr.checkpointed = tr.promised; err != nil || settled() != nil {
		return errors.Join(err, failure)
	}
	all := survivors[len(survivors)-1]
	for _, calls := range survivors {
		if len(calls) > len(all) || !slices.Equal(calls, all[:len(calls)]) {
			return fmt.Errorf("a cut left the calls %v, which are not the first of %v", calls, all)
		}
	}
	return nil
}

func (tr *trial) auditCut(files map[string][]byte) ([]int, error) {
	tr.mu.Lock()
	all, durable := maps.Clone(tr.promised), tr.checkpointed
	tr.mu.Unlock()
	if tr.durability == litepace.Full {
		tr.counts.add("cuts under Full", 1)
		return auditImage(files, all)
	}
	tr.counts.add("cuts under Normal", 1)
	calls, err := auditImage(files, durable)
	for call, acknowledged := range all {
		if acknowledged && !slices.Contains(calls, call) {
			tr.counts.add("cuts that cost Normal acknowledged calls", 1)
			break
		}
	}
	return calls, err
}
