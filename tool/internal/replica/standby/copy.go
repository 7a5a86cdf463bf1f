package standby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/rights"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// copyFile has no readers, so pages are written straight into it. Applying a file twice does no
// harm, so after a crash it goes on from the last place that was saved, however far it had come.
type copyFile struct {
	path, of string
	rights   func() rights.Rights

	busy chan struct{} // full while the file and the fields below are in use
	saved
	loaded, checked, claimed bool
	savedAt                  time.Time
	unsynced                 bool

	mu         sync.Mutex
	shown      history.Place
	asOf       time.Time
	restoredAt time.Time
	fault      error
	retryAt    time.Time
	stopCheck  func()
}

type saved struct {
	history.Place
	// Fingerprint is zero on disk while the copy is being kept.
	site.Fingerprint
}

const saveEvery = 5 * time.Second

func fileName(id string) string { return cmp.Or(id, "copy") }

func newCopy(home *site.Home, h lease.History) *copyFile {
	f := &copyFile{
		path: filepath.Join(home.StandbyDir(), fileName(h.ID)), of: home.Site(h.Name).Path,
		rights: home.Rights, busy: make(chan struct{}, 1), stopCheck: func() {},
	}
	if home.Directory {
		f.rights = func() rights.Rights { return rights.Private(home.Path) }
	}
	return f
}

func placeOf(replica string, h lease.History) history.Place {
	return history.Place{Identity: catalog.Identity(replica, h.ID), Chain: h.Chain(), TXID: h.Last().TXID}
}

func (f *copyFile) lock(ctx context.Context) error {
	select {
	case f.busy <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// isAt reports whether there is nothing to do.
func (f *copyFile) isAt(to history.Place, asOf time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.shown == to {
		f.asOf, f.restoredAt = asOf, time.Now()
	}
	return f.shown == to
}

func (f *copyFile) keep(ctx context.Context, s store.Store, h lease.History, to history.Place, asOf time.Time, log *slog.Logger) error {
	began := time.Now()
	if began.Before(f.retryAt) {
		return f.fault
	}
	if err := f.lock(ctx); err != nil {
		return err
	}
	defer func() { <-f.busy }()
	if f.claimed {
		return nil
	}
	err := f.advance(ctx, s, h, to)
	if err == nil && (f.savedAt.IsZero() || time.Since(f.savedAt) > saveEvery) {
		err = f.save(site.Fingerprint{})
	}
	if err == nil && !f.checked {
		check, cancel := context.WithCancel(ctx)
		defer cancel()
		f.mu.Lock()
		f.stopCheck = cancel
		f.mu.Unlock()
		if err = f.check(check); check.Err() != nil {
			return check.Err()
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && f.fault == nil && ctx.Err() == nil {
		log.Warn("cannot keep the standby's copy current; trying again", "of", f.of, "error", err)
	}
	if f.fault = err; err == nil {
		f.shown, f.asOf, f.restoredAt = to, asOf, time.Now()
	} else { // a damaged snapshot must not be downloaded all the time
		f.retryAt = time.Now().Add(min(time.Second+4*time.Since(began), 5*time.Minute))
	}
	return err
}

func (f *copyFile) check(ctx context.Context) error {
	err := site.Check(ctx, f.path, false)
	if errors.Is(err, site.ErrDamaged) {
		f.discard()
		return fmt.Errorf("the replica restores to a file that is %w", err)
	}
	if f.checked = err == nil || errors.Is(err, site.ErrUnchecked); f.checked {
		return nil
	}
	return err
}

func (f *copyFile) load() {
	if f.loaded {
		return
	}
	durable.Load(f.path+".json", &f.saved)
	if f.loaded, f.checked = true, f.Size > 0; !f.checked {
		f.Fingerprint = site.FingerprintOf(f.path)
	}
}

func (f *copyFile) advance(ctx context.Context, s store.Store, h lease.History, to history.Place) error {
	if f.load(); !f.Leads(to) || f.Size == 0 || f.Fingerprint != site.FingerprintOf(f.path) {
		f.discard()
	}
	if f.Place == to {
		return nil
	}
	if f.savedAt.IsZero() && f.TXID > 0 { // the saved fingerprint is about to be wrong
		if err := f.save(site.Fingerprint{}); err != nil {
			return err
		}
	}
	err := history.Advance(ctx, s, h, f.TXID, func(files []history.File) error {
		if files[0].Level == history.SnapshotLevel {
			return f.rebuild(ctx, s, files)
		} else if f.TXID == 0 {
			return &history.Broken{File: files[0], Err: errors.New("a file that was damaged has spoilt the copy")}
		}
		return f.apply(ctx, s, files, f.path, 0)
	})
	if err == nil {
		f.Place = to
	}
	return err
}

// rebuild starts from a snapshot, under another name, so that no saved place can describe a part of it.
func (f *copyFile) rebuild(ctx context.Context, s store.Store, files []history.File) error {
	f.discard()
	partial := f.path + ".partial"
	defer os.Remove(partial)
	if err := f.apply(ctx, s, files, partial, os.O_CREATE|os.O_TRUNC); err != nil {
		return err
	}
	f.rights().Offer(partial)
	if err := durable.Sync(partial); err != nil {
		return err
	}
	f.unsynced = false
	return os.Rename(partial, f.path)
}

func (f *copyFile) apply(ctx context.Context, s store.Store, files []history.File, path string, flags int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	image := &history.Image{File: file}
	err = errors.Join(history.Apply(ctx, s, files, image), file.Close())
	if f.unsynced, f.Fingerprint = true, site.FingerprintOf(path); image.Tainted {
		f.discard()
	}
	return err
}

func (f *copyFile) save(closed site.Fingerprint) error {
	if err := f.sync(); err != nil {
		return err
	}
	f.savedAt = time.Now()
	return durable.Save(f.path+".json", saved{f.Place, closed}, f.rights(), false)
}

func (f *copyFile) sync() error {
	if !f.unsynced {
		return nil
	}
	err := durable.Sync(f.path)
	f.unsynced = err != nil
	return err
}

func (f *copyFile) discard() {
	f.saved, f.checked, f.savedAt = saved{}, false, time.Time{}
	for _, suffix := range []string{".json", "", "-wal", "-shm"} {
		_ = os.Remove(f.path + suffix) // there may be none
	}
}

// claim waits for a download that is under way, but not for SQLite's check of it: its checksums are verified.
func (f *copyFile) claim(ctx context.Context, s store.Store, h lease.History, to history.Place) (string, error) {
	for locked := false; !locked; {
		f.mu.Lock()
		f.stopCheck()
		f.mu.Unlock()
		select {
		case f.busy <- struct{}{}:
			locked = true
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
	defer func() { <-f.busy }()
	f.claimed = true
	if f.load(); !f.Leads(to) {
		f.discard()
		return "", ErrNoCopy
	}
	if err := f.advance(ctx, s, h, to); err != nil {
		if f.TXID == 0 {
			err = ErrNoCopy
		}
		return "", err
	}
	if err := errors.Join(f.sync(), os.RemoveAll(f.path+".json")); err != nil {
		return "", err
	}
	f.saved = saved{}
	return f.path, nil
}

// close leaves the copy for the next standby at this site.
func (f *copyFile) close() {
	f.busy <- struct{}{}
	defer func() { <-f.busy }()
	if f.TXID > 0 && f.checked && f.Fingerprint == site.FingerprintOf(f.path) {
		_ = f.save(site.Mark(f.path)) // or the next goes on from an earlier place
	}
}

func (f *copyFile) status() monitor.Database {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := monitor.Describe(f.of, 0, uint64(f.shown.TXID), f.asOf, f.fault)
	d.RestoredAt = f.restoredAt
	return d
}
