package tenants

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace"
)

// A tenant is either open to all, or has one owner who opens, closes or deletes it while others wait.
// It stays in Set.tenants until its database has closed, so no file is ever open twice.
// Entering and leaving an open tenant takes no lock.
type tenant struct {
	set  *Set
	name string
	db   *litepace.DB // set by its first owner

	uses      atomic.Int64 // plus shut while it has an owner
	usedAt    atomic.Int64
	grown     atomic.Bool // it has opened a connection since its files were counted
	settingUp atomic.Bool
	drained   chan struct{} // tells the owner that the last use has ended

	// Set.mu guards these.
	owned       chan struct{} // closed when the owner is done; nil without one
	connections int
	files       int
	evicted     bool
}

const shut = -1 << 40

// within is the context of a callback.
type within struct {
	context.Context
	t *tenant
}

func (w *within) Value(key any) any {
	if key == w.t.set {
		return w.t
	}
	return w.Context.Value(key)
}

func (s *Set) find(name string) *tenant {
	found, _ := s.tenants.Load(name)
	t, _ := found.(*tenant)
	return t
}

func (s *Set) all(yield func(*tenant) bool) {
	s.tenants.Range(func(_, t any) bool { return yield(t.(*tenant)) })
}

func (t *tenant) tryEnter() bool {
	for t != nil {
		uses := t.uses.Load()
		if uses < 0 {
			break
		}
		if t.uses.CompareAndSwap(uses, uses+1) {
			return true
		}
	}
	return false
}

// enter returns a tenant that stays open until leave.
func (s *Set) enter(ctx context.Context, name string, create bool) (*tenant, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if t := s.find(name); !create && t.tryEnter() {
		return t, nil
	}
	t, err := s.enterSlowly(ctx, name, create)
	if create {
		return t, failure("create", name, err)
	}
	return t, failure("use", name, err)
}

func (s *Set) enterSlowly(ctx context.Context, name string, create bool) (*tenant, error) {
	path, err := s.path(name)
	if err != nil {
		return nil, err
	}
	t, err := s.lockSettled(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		t = s.add(name)
		s.mu.Unlock()
		return t, s.open(ctx, t, path, create)
	}
	defer s.mu.Unlock()
	if create {
		return nil, fs.ErrExist
	}
	t.uses.Add(1)
	return t, nil
}

func (s *Set) leave(t *tenant) {
	t.usedAt.Store(int64(time.Since(s.started)))
	uses := t.uses.Add(-1)
	if uses == shut {
		signal(t.drained)
	}
	if t.grown.Load() || uses == 0 && s.crowded.Load() {
		s.recount(t)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// lockSettled waits until the name has no owner. Unless it fails, it returns with s.mu held. The tenant is nil if it is not open.
func (s *Set) lockSettled(ctx context.Context, name string) (*tenant, error) {
	for {
		s.mu.Lock()
		if s.isClosed() {
			s.mu.Unlock()
			return nil, litepace.ErrClosed
		}
		t := s.find(name)
		if t == nil || t.owned == nil {
			return t, nil
		}
		owned := t.owned
		s.mu.Unlock()
		if t.settingUp.Load() && ctx.Value(s) == t {
			return nil, errInSetup
		}
		select {
		case <-owned:
		case <-s.closed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

var errInSetup = errors.New("its own Setup is running, which must use the database that it was given")

// add returns a tenant that the caller owns. It needs s.mu, as do own and disown.
func (s *Set) add(name string) *tenant {
	t := &tenant{set: s, name: name, drained: make(chan struct{}, 1)}
	t.own()
	s.tenants.Store(name, t)
	return t
}

func (t *tenant) own() {
	t.owned = make(chan struct{})
	t.uses.Add(shut)
}

func (t *tenant) disown() {
	t.uses.Add(-shut)
	close(t.owned)
	t.owned = nil
}

// seize makes the caller the owner of a name, once its uses have ended or had the busy timeout to.
func (s *Set) seize(ctx context.Context, name string) (*tenant, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t, err := s.lockSettled(ctx, name)
	if err != nil {
		return nil, err
	}
	if t == nil {
		t = s.add(name)
	} else {
		t.own()
	}
	s.mu.Unlock()
	grace, cancel := context.WithTimeout(ctx, s.options.Database.BusyTimeout)
	defer cancel()
	if t.drain(grace); ctx.Err() != nil && t.db != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.disown()
		s.evict()
		return nil, ctx.Err()
	}
	return t, nil
}

func (t *tenant) drain(grace context.Context) {
	for t.uses.Load() != shut && grace.Err() == nil {
		select {
		case <-t.drained:
		case <-grace.Done():
		}
	}
}

// drop ends the ownership of a tenant whose database is not open. With a stamp, it need not be set up again.
func (s *Set) drop(t *tenant, setUp *stamp) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.setUp, t.name); setUp != nil {
		s.setUp[t.name] = *setUp
	}
	if s.files -= t.files; t.evicted {
		s.leaving -= t.files
	}
	s.tenants.Delete(t.name)
	close(t.owned)
	signal(s.freed)
}

// closeAtLast is Close for one tenant.
func (s *Set) closeAtLast(t *tenant) {
	s.mu.Lock()
	for owned := t.owned; owned != nil; owned = t.owned {
		s.mu.Unlock()
		if <-owned; s.find(t.name) != t {
			return
		}
		s.mu.Lock()
	}
	t.own()
	s.mu.Unlock()
	t.drain(s.halted)
	err := failure("close", t.name, t.db.Close())
	s.drop(t, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeErr = errors.Join(s.closeErr, err)
}
