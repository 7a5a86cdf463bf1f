// Package tenants keeps a database for each customer, in one directory and under one budget.
//
// Each tenant has a writer of its own, so their writes do not wait for each other. A database
// opens when it is first used, and the one that was used least recently closes to make room.
package tenants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace"
)

// Options configure [Open]. The zero value suits a small server.
type Options struct {
	// Setup has succeeded before any use of a tenant. It runs in [Set.Create], at a Set's first use
	// of each tenant, and again if the file has changed while it was closed. So it must be safe to
	// repeat, also after a crash halfway, as migrations are. It must not keep db.
	Setup func(ctx context.Context, db *litepace.DB) error

	// MaxFiles is the budget of file descriptors. An open tenant takes 8, and 3 for each
	// further query that it runs at once. The default is 768.
	MaxFiles int
	// CacheBytes is the budget of all page caches, which is divided evenly among
	// the connections that MaxFiles allows. The default is 192 MiB.
	CacheBytes int64

	// Database is how each tenant is opened. Its Mode must be ReadWrite, and its CacheBytes 0.
	Database litepace.Options
}

// Set is the tenants of one directory. It is safe for concurrent use.
type Set struct {
	dir     string
	options Options
	started time.Time

	tenants   sync.Map      // of names to *tenant, for those that are open, opening or closing; changed under mu
	turnstile chan struct{} // lines up those who need room
	freed     chan struct{} // tells the first of them to look again
	crowded   atomic.Bool   // a tenant should close as soon as it is not in use

	closed    chan struct{}
	halted    context.Context // ends a busy timeout after closed
	halt      context.CancelFunc
	closeOnce sync.Once

	mu       sync.Mutex
	files    int // of all tenants
	leaving  int // of those that are being evicted
	wanted   int // by the first who waits for room
	admitted time.Time
	setUp    map[string]stamp // closed tenants that Setup has seen
	closeErr error
}

// Open makes dir if need be, and opens no database yet.
func Open(dir string, options Options) (*Set, error) {
	options, err := options.withDefaults()
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("tenants: %w", err)
	}
	s := &Set{
		dir: dir, options: options, started: time.Now(), setUp: map[string]stamp{},
		turnstile: make(chan struct{}, 1), freed: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	s.halted, s.halt = context.WithCancel(context.Background())
	return s, nil
}

func (o Options) withDefaults() (Options, error) {
	const leastCache, mostCache = 32 << 10, 32 << 20
	o.MaxFiles, o.CacheBytes = cmp.Or(o.MaxFiles, 768), cmp.Or(o.CacheBytes, 192<<20)
	d := &o.Database
	switch {
	case o.MaxFiles < leastFiles:
		return o, fmt.Errorf("MaxFiles is %d, and one tenant takes %d", o.MaxFiles, leastFiles)
	case o.CacheBytes < 0:
		return o, errors.New("CacheBytes is negative")
	case d.Mode != litepace.ReadWrite:
		return o, errors.New("Database.Mode must be ReadWrite")
	case d.CacheBytes != 0:
		return o, errors.New("set CacheBytes for all tenants together, and leave Database.CacheBytes 0")
	}
	d.CacheBytes = min(max(o.CacheBytes/int64(o.MaxFiles/connectionFiles), leastCache), mostCache)
	d.BusyTimeout, d.Logger = cmp.Or(d.BusyTimeout, 5*time.Second), cmp.Or(d.Logger, slog.Default())
	return o, nil
}

// Create makes a tenant and runs Setup on it. If that fails, the tenant is deleted again.
// If the name is taken, the error matches [fs.ErrExist].
//
// A name is text of up to 64 bytes, without slashes or control characters, and is not "." or "..".
// Letter case counts on every system. The error for any other name matches [fs.ErrInvalid].
func (s *Set) Create(ctx context.Context, name string) error {
	t, err := s.enter(ctx, name, true)
	if err == nil {
		s.leave(t)
	}
	return err
}

// Use calls fn with a tenant's database, which stays open until fn returns. Fn must neither keep
// nor close it. Any number of calls may use a tenant at once. For an unknown name, the error matches [fs.ErrNotExist].
//
// While the whole budget is in use, a closed tenant waits for room. If none is made for the busy timeout, the
// error matches [litepace.ErrBusy]. A call with the context of another call's fn exceeds the budget instead.
func (s *Set) Use(ctx context.Context, name string, fn func(ctx context.Context, db *litepace.DB) error) error {
	t, err := s.enter(ctx, name, false)
	if err != nil {
		return err
	}
	defer s.leave(t)
	return fn(&within{ctx, t}, t.db)
}

// Delete removes a tenant's files. Like [Set.Close], it first waits for the calls that are using it.
// For an unknown name, the error matches [fs.ErrNotExist].
func (s *Set) Delete(ctx context.Context, name string) error {
	path, err := s.path(name)
	if err == nil {
		err = s.delete(ctx, name, path)
	}
	return failure("delete", name, err)
}

func (s *Set) delete(ctx context.Context, name, path string) error {
	t, err := s.seize(ctx, name)
	if err != nil {
		return err
	}
	defer s.drop(t, nil)
	if t.db != nil {
		_ = t.db.Close() // its contents no longer matter
	}
	return remove(ctx, path)
}

// Names lists the tenants, in order.
func (s *Set) Names() ([]string, error) {
	if s.isClosed() {
		return nil, litepace.ErrClosed
	}
	return namesIn(s.dir)
}

// Close refuses new calls with [litepace.ErrClosed], and gives those in flight the busy timeout to
// end. Then it closes their databases all the same, which ends a [litepace.Watch]. Closing twice does nothing more.
func (s *Set) Close() error {
	s.closeOnce.Do(func() {
		defer s.halt()
		defer time.AfterFunc(s.options.Database.BusyTimeout, s.halt).Stop()
		var closing sync.WaitGroup
		s.mu.Lock()
		close(s.closed)
		for t := range s.all {
			closing.Go(func() { s.closeAtLast(t) })
		}
		s.mu.Unlock()
		closing.Wait()
	})
	return s.closeErr
}

func (s *Set) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

func failure(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "tenants: cannot " + verb, Path: fmt.Sprintf("%.80q", name), Err: err}
}
