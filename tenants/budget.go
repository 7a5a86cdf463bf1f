package tenants

import (
	"context"
	"fmt"
	"time"

	"github.com/litepace/litepace"
)

// The budget is counted in files. Every connection has the same cache, so that bounds memory too.
const (
	connectionFiles = 3 // the database, its WAL and the WAL's index
	socketFiles     = 2 // to `litepace run`
	leastFiles      = socketFiles + 2*connectionFiles
)

// optionsOf has the tenant's connections counted as they open, since a call may keep it for long.
func (s *Set) optionsOf(t *tenant) litepace.Options {
	options := s.options.Database
	options.OnConnect = func(ctx context.Context, c *litepace.Conn) error {
		s.mu.Lock()
		t.connections++
		t.grown.Store(true)
		s.charge(t)
		s.mu.Unlock()
		if s.options.Database.OnConnect == nil {
			return nil
		}
		return s.options.Database.OnConnect(ctx, c)
	}
	return options
}

// recount takes off the connections that have closed, of which nobody tells us.
func (s *Set) recount(t *tenant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.grown.Swap(false) {
		t.connections = t.db.Stats().Connections
	}
	s.charge(t)
}

// charge needs s.mu.
func (s *Set) charge(t *tenant) {
	if !t.evicted && s.find(t.name) == t {
		files := max(socketFiles+t.connections*connectionFiles, leastFiles)
		if files < t.files {
			signal(s.freed)
		}
		s.files, t.files = s.files+files-t.files, files
	}
	s.evict()
}

// admit waits until there is room to open t, in the order of arrival.
func (s *Set) admit(ctx context.Context, t *tenant) error {
	if ctx.Value(s) != nil { // waiting could be for the outer call itself
		s.mu.Lock()
		defer s.mu.Unlock()
		s.charge(t)
		return nil
	}
	since := time.Now()
	select {
	case s.turnstile <- struct{}{}:
		defer func() { <-s.turnstile }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.wanted = 0 }()
	if s.admitted.After(since) { // a queue that moves fails nobody
		since = s.admitted
	}
	for s.files+leastFiles > s.options.MaxFiles {
		s.wanted = leastFiles
		s.evict()
		if err := s.awaitRoom(ctx, since); err != nil {
			return err
		}
	}
	s.wanted, s.admitted = 0, time.Now()
	s.charge(t)
	return nil
}

// awaitRoom lets go of s.mu meanwhile.
func (s *Set) awaitRoom(ctx context.Context, since time.Time) error {
	patience := s.options.Database.BusyTimeout
	var timeout <-chan time.Time
	if s.leaving == 0 { // or else room is being made, however slow the disk
		timeout = time.After(patience - time.Since(since))
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-s.freed:
		return nil
	case <-s.closed:
		return litepace.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	case <-timeout:
		return fmt.Errorf("%w: every open tenant has been in use for %v; raise MaxFiles from %d", litepace.ErrBusy, patience, s.options.MaxFiles)
	}
}

// evict closes unused tenants in the background. It keeps a sixteenth of the budget free,
// so that a tenant which opens need not wait for another's last checkpoint. It needs s.mu.
func (s *Set) evict() {
	most := s.options.MaxFiles - max(s.options.MaxFiles/16/leastFiles*leastFiles, s.wanted)
	for s.files-s.leaving > most && !s.isClosed() {
		s.crowded.Store(true) // before we look, so that a use which ends meanwhile is not missed
		var oldest *tenant
		for t := range s.all {
			if t.uses.Load() == 0 && (oldest == nil || t.usedAt.Load() < oldest.usedAt.Load()) {
				oldest = t
			}
		}
		if oldest == nil {
			return
		}
		if oldest.uses.CompareAndSwap(0, shut) {
			oldest.owned, oldest.evicted = make(chan struct{}), true
			s.leaving += oldest.files
			go s.closeEvicted(oldest)
		}
	}
	s.crowded.Store(false)
}

func (s *Set) closeEvicted(t *tenant) {
	path, _ := s.path(t.name) // it has been opened by that name
	if err := t.db.Close(); err != nil {
		s.options.Database.Logger.Warn("tenants: closing a database failed", "database", path, "error", err)
	}
	if closed, err := stampOf(path); err == nil {
		s.drop(t, &closed)
	} else {
		s.drop(t, nil)
	}
}
