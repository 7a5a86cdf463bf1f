// Package upkeep looks after the files of a replica for its primary. It merges them, takes
// snapshots, deletes what no restore needs, and checks that what a restore needs is there.
//
// It knows the files from a listing that it repeats slowly, and from the primary's uploads. Merging is
// driven by uploads, so an idle replica costs one request in each period however many databases it has.
// One goroutine does the work, a pass at a time. Keeper.mu guards the shelves, and is never held over a request.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/superfly/ltx"
	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Schedule says how often things are done, and how long they are kept.
type Schedule struct {
	Sync          time.Duration
	Snapshot      time.Duration
	Retention     time.Duration
	FineRetention time.Duration // of the states at each sync, before they are merged
}

// Source is the local side of the databases.
type Source interface {
	// Snapshot writes a whole database, as of a transaction that counts.
	Snapshot(ctx context.Context, h lease.History, to *os.File) (ltx.TXID, error)
	// Merged says that the local files up to a transaction are no longer needed.
	Merged(h lease.History, upTo ltx.TXID)
	// Scratch returns an unused file name.
	Scratch() (string, error)
}

// Keeper is the upkeep of one replica during one term.
type Keeper struct {
	book     *catalog.Book
	source   Source
	schedule Schedule
	log      *slog.Logger
	began    time.Time
	passed   chan struct{} // closed after the first pass
	sweep    sweep

	mu       sync.Mutex
	shelves  map[string]*shelf
	uploadAt time.Time
}

// shelf is the files of one database.
type shelf struct {
	files   map[store.File]*entry
	fresh   int // uploads since the last visit
	visitAt time.Time
	rest    time.Duration // after a visit that failed

	plan    []store.File // that a restore needs
	wholeAt time.Time
	broken  error
	mended  chan struct{} // closed once broken is nil again
}

type entry struct {
	history.File
	local   string    // where this term uploaded it from
	seenAt  time.Time // when it was last known to be there
	readAt  time.Time // when its content was last known to be good
	suspect bool      // it has changed, and has not been read since
	damage  error
}

// New returns a Keeper that takes note of uploads, but does nothing until Run.
func New(book *catalog.Book, source Source, schedule Schedule, log *slog.Logger) *Keeper {
	schedule.FineRetention = min(schedule.FineRetention, schedule.Retention)
	return &Keeper{
		book: book, source: source, schedule: schedule, log: log, began: time.Now(),
		passed: make(chan struct{}), shelves: map[string]*shelf{},
	}
}

func (k *Keeper) shelf(id string) *shelf {
	if k.shelves[id] == nil {
		k.shelves[id] = &shelf{files: map[store.File]*entry{}}
	}
	return k.shelves[id]
}

// Uploaded takes note of a file that this term has stored.
func (k *Keeper) Uploaded(f history.File, local string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now, s := time.Now(), k.shelf(f.History)
	s.files[f.File] = &entry{File: f, local: local, seenAt: now, readAt: now}
	if f.Level == 0 {
		s.fresh, k.uploadAt = s.fresh+1, now
	}
}

// Status returns when every file that a restore needs was last seen, and why there can be no restore, if so.
func (k *Keeper) Status(id string) (wholeAt time.Time, broken error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.shelves[id]; s != nil {
		return s.wholeAt, s.broken
	}
	return wholeAt, nil
}

// AwaitWhole waits while a database is known not to restore.
func (k *Keeper) AwaitWhole(ctx context.Context, id string) error {
	k.mu.Lock()
	var mended chan struct{}
	if s := k.shelves[id]; s != nil {
		mended = s.mended
	}
	k.mu.Unlock()
	if mended == nil {
		return nil
	}
	select {
	case <-mended:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Passed is closed once every database has been looked after for the first time.
func (k *Keeper) Passed() <-chan struct{} { return k.passed }

// Run works until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	passed := sync.OnceFunc(func() { close(k.passed) })
	for delay := time.Duration(0); lease.Sleep(ctx, delay); passed() {
		if err := k.pass(ctx); err == nil {
			delay = time.Second
		} else if ctx.Err() == nil {
			delay = min(max(2*delay, time.Second), time.Minute)
			k.log.Warn("cannot check the replica", "error", err, "retry_in", delay)
		}
	}
}

func (k *Keeper) pass(ctx context.Context) error {
	swept, err := k.advanceSweep(ctx)
	if k.sweep.finishedFrom.IsZero() {
		return err
	}
	// One write of the record proves the lease, and that all which the histories name counts.
	all, confirm := k.book.All(), sync.OnceValue(func() error { return k.book.Confirm(ctx) })
	var visits errgroup.Group
	visits.SetLimit(4)
	for _, id := range k.due(all, swept) {
		visits.Go(func() error {
			v := &visit{Keeper: k, id: id, history: all[id], confirm: confirm}
			k.finish(ctx, v, v.run(ctx))
			return nil
		})
	}
	return errors.Join(err, visits.Wait(), k.keepCatalog(ctx, swept))
}

func (k *Keeper) due(all catalog.Histories, swept bool) (ids []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id := range all {
		k.shelf(id)
	}
	for id, s := range k.shelves {
		if time.Now().After(s.visitAt) || s.rest == 0 && (swept || s.fresh >= tiers[0].many) {
			ids, s.fresh = append(ids, id), 0
		}
	}
	return ids
}

func (k *Keeper) finish(ctx context.Context, v *visit, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.shelf(v.id)
	if err != nil && ctx.Err() == nil {
		s.rest = min(max(2*s.rest, time.Second), time.Minute)
		s.visitAt = time.Now().Add(s.rest)
		v.logger().Warn("cannot compact the replica", "error", err, "retry_in", s.rest)
		return
	}
	s.rest, s.visitAt = 0, time.Now().Add(min(10*time.Second, k.schedule.FineRetention/4, k.schedule.Snapshot/4))
	if len(s.files) == 0 && len(v.history.Terms) == 0 {
		delete(k.shelves, v.id)
	}
}

// visit is one round of work on one database.
type visit struct {
	*Keeper
	id      string
	history lease.History
	confirm func() error

	chains []*history.Chain
	strays []history.File
	damage map[store.File]error
}

func (v *visit) logger() *slog.Logger {
	if v.history.Name == "" {
		return v.log
	}
	return v.log.With("name", v.history.Name)
}

func (v *visit) current() *history.Chain { return v.chains[len(v.chains)-1] }

// arrange sorts what is on the shelf now.
func (v *visit) arrange() {
	v.mu.Lock()
	var files []history.File
	v.damage = map[store.File]error{}
	for name, e := range v.shelf(v.id).files {
		if files = append(files, e.File); e.damage != nil {
			v.damage[name] = e.damage
		}
	}
	v.mu.Unlock()
	v.chains, v.strays = history.Arrange(v.book.Store, v.history, files)
}

func (v *visit) run(ctx context.Context) error {
	if err := v.readSuspects(ctx); err != nil {
		return err
	}
	if v.arrange(); len(v.chains) > 0 && v.history.Ended.IsZero() {
		if broken := v.check(); broken != nil || v.snapshotIsDue() {
			if err := v.snapshot(ctx); err != nil {
				return fmt.Errorf("take a snapshot: %w", err)
			}
			if err := v.check(); err != nil {
				return err
			}
		}
		if err := v.merge(ctx); err != nil {
			return err
		}
	} else {
		v.setBroken(nil)
	}
	return v.prune(ctx)
}

// put uploads what write puts into a scratch file, under the name that it returns.
func (v *visit) put(ctx context.Context, write func(*os.File) (store.File, error)) (history.File, error) {
	path, err := v.source.Scratch()
	if err != nil {
		return history.File{}, err
	}
	spool, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return history.File{}, err
	}
	defer spool.Close()
	_ = os.Remove(path) // it lives until it is closed
	name, err := write(spool)
	if err != nil {
		return history.File{}, err
	}
	size, err := spool.Seek(0, io.SeekEnd)
	if err = errors.Join(err, v.book.Err()); err != nil {
		return history.File{}, err
	}
	name.History, name.Term = v.id, v.book.Term
	f := history.File{File: name}
	if f.Object, err = v.book.Store.Put(ctx, v.book.Store.Key(name), io.NewSectionReader(spool, 0, size)); err == nil {
		v.Uploaded(f, "")
	}
	return f, err
}
