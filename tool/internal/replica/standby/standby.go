// Package standby keeps a current copy of each database, so that a takeover has little to download.
//
// The copies are separate files, since the standby may share its databases with a live primary.
// One goroutine advances them. Each has a lock, which a takeover takes to claim it.
package standby

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/monitor"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Copies are those of one replica at one site. Of several standbys there, one keeps them.
type Copies struct {
	home  *site.Home
	store store.Store
	log   *slog.Logger

	cancel  context.CancelFunc
	stopped chan struct{}
	records chan lease.Record
	passes  int // that have succeeded in a row

	mu     sync.Mutex
	lock   *os.File // nil while another process has it
	closed bool
	copies map[string]*copyFile
	fault  error
}

// Keep starts to keep copies, as of each record that it is shown.
func Keep(home *site.Home, s store.Store, log *slog.Logger) *Copies {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Copies{
		home: home, store: s, log: log, cancel: cancel,
		stopped: make(chan struct{}), records: make(chan lease.Record, 1), copies: map[string]*copyFile{},
	}
	go c.run(ctx)
	return c
}

// Show replaces any record that is still waiting. It is for one goroutine.
func (c *Copies) Show(record lease.Record) {
	select {
	case <-c.records:
	default:
	}
	c.records <- record
}

func (c *Copies) run(ctx context.Context) {
	defer close(c.stopped)
	defer c.close()
	reader := catalog.Reader{Store: c.store}
	for {
		select {
		case <-ctx.Done():
			return
		case record := <-c.records:
			all, err := reader.Of(ctx, record)
			if err == nil && c.own() {
				c.advance(ctx, record, all)
			}
			c.mu.Lock()
			c.fault = err
			c.mu.Unlock()
		}
	}
}

const lockName = "lock"

// own reports whether this process keeps the copies.
func (c *Copies) own() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock != nil || c.closed {
		return !c.closed
	}
	dir := c.home.StandbyDir()
	_ = os.Mkdir(dir, 0o700) // it may exist, and otherwise there is no lock
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false
	}
	if !c.home.Directory {
		c.home.Rights().Offer(dir, lock.Name())
	}
	if site.TryLock(lock) != nil {
		_ = lock.Close()
		return false
	}
	c.lock = lock
	return true
}

func (c *Copies) copyOf(h lease.History) *copyFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copies[h.ID] == nil {
		c.copies[h.ID] = newCopy(c.home, h)
	}
	return c.copies[h.ID]
}

func (c *Copies) advance(ctx context.Context, record lease.Record, all catalog.Histories) {
	live := all.At(time.Time{})
	c.dropAllBut(live)
	var advances errgroup.Group
	advances.SetLimit(8)
	for _, h := range live {
		asOf := h.Last().AsOf
		if record.Directory != nil {
			term, _ := record.Current()
			asOf = term.AsOf
		}
		f, to := c.copyOf(h), placeOf(record.Replica, h)
		if f.isAt(to, asOf) {
			continue
		}
		advances.Go(func() error { return f.keep(ctx, c.store, h, to, asOf, c.log) })
	}
	// The first pass may be a long download. Only the second brings the commits that were made meanwhile.
	if advances.Wait() != nil || len(live) == 0 || ctx.Err() != nil {
		c.passes = 0
	} else if c.passes++; c.passes == 2 {
		c.log.Info("the standby's copy is current")
	}
}

// dropAllBut deletes the copies of databases that have ended.
func (c *Copies) dropAllBut(live []lease.History) {
	c.mu.Lock()
	defer c.mu.Unlock()
	keep := map[string]bool{lockName: true}
	for _, h := range live {
		keep[fileName(h.ID)] = true
	}
	dropped := len(c.copies) == 0 // so an earlier process may have left some
	for id := range c.copies {
		if !keep[fileName(id)] {
			delete(c.copies, id)
			dropped = true
		}
	}
	if !dropped {
		return
	}
	entries, _ := os.ReadDir(c.home.StandbyDir()) // the next start tries again
	for _, entry := range entries {
		if name, _, _ := strings.Cut(entry.Name(), "."); !keep[name] {
			_ = os.Remove(filepath.Join(c.home.StandbyDir(), entry.Name()))
		}
	}
}

// ErrNoCopy means that the caller must restore for itself.
var ErrNoCopy = errors.New("there is no copy")

// Claim brings a copy to the end of its history, and returns a file that the caller may move.
func (c *Copies) Claim(ctx context.Context, replica string, h lease.History) (path string, err error) {
	if c == nil || !c.own() {
		return "", ErrNoCopy
	}
	return c.copyOf(h).claim(ctx, c.store, h, placeOf(replica, h))
}

// Drop deletes the copy of a database that has ended, which a standby may have left at a site.
func Drop(home *site.Home, h lease.History) { newCopy(home, h).discard() }

// Stop ends the downloads. It returns a channel that is closed once the copies are saved for the next standby.
func (c *Copies) Stop() <-chan struct{} {
	c.cancel()
	return c.stopped
}

func (c *Copies) close() {
	c.mu.Lock()
	c.closed = true
	copies, lock := c.copies, c.lock
	c.copies = map[string]*copyFile{}
	c.mu.Unlock()
	for _, f := range copies {
		f.close()
	}
	if lock != nil {
		_ = lock.Close()
	}
}

// Status describes each copy. The error is one that keeps them all behind.
func (c *Copies) Status() (all []monitor.Database, fault error) {
	if c == nil {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.copies {
		all = append(all, f.status())
	}
	slices.SortFunc(all, func(a, b monitor.Database) int { return strings.Compare(a.Path, b.Path) })
	return all, c.fault
}
