package tenants

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"github.com/litepace/litepace"
)

// open ends the caller's ownership of a new tenant. Unless it fails, the caller has entered.
//
// A tenant is created in place, where `litepace run` sees it. A crash can leave it empty or half
// set up, but the next process runs Setup before its first use in any case.
func (s *Set) open(ctx context.Context, t *tenant, path string, create bool) error {
	var created, opened bool
	defer func() { // also when Setup panics
		if opened {
			return
		}
		if t.db != nil {
			_ = t.db.Close() // the failure says more
		}
		if created {
			s.undoCreate(ctx, path)
		}
		s.drop(t, nil)
	}()
	found, err := stampOf(path)
	switch {
	case create && err == nil:
		return fs.ErrExist
	case !create && err != nil:
		return err
	}
	if err := s.admit(ctx, t); err != nil {
		return err
	}
	if create {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) // against other processes
		if err != nil {
			return err
		}
		created, _ = true, file.Close() // nothing was written
	}
	if t.db, err = litepace.Open(ctx, path, s.optionsOf(t)); err != nil {
		return err
	}
	if err := s.runSetup(ctx, t, found); err != nil {
		return err
	}
	opened = true
	s.mu.Lock()
	defer s.mu.Unlock()
	t.uses.Add(1)
	t.disown()
	return nil
}

func (s *Set) runSetup(ctx context.Context, t *tenant, found stamp) error {
	s.mu.Lock()
	seen, known := s.setUp[t.name]
	s.mu.Unlock()
	if s.options.Setup == nil || known && seen == found {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.halted, cancel)()
	t.settingUp.Store(true)
	defer t.settingUp.Store(false)
	if err := s.options.Setup(&within{ctx, t}, t.db); err != nil {
		return fmt.Errorf("in Setup: %w", err)
	}
	return nil
}

// undoCreate goes on after ctx has ended, which may be why Create has failed.
func (s *Set) undoCreate(ctx context.Context, path string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.options.Database.BusyTimeout)
	defer cancel()
	if err := remove(ctx, path); err != nil {
		s.options.Database.Logger.Warn("tenants: a tenant whose Create has failed is still there", "database", path, "error", err)
	}
}

// stamp changes when a database is written or replaced.
type stamp struct{ bytes, modified int64 }

func stampOf(path string) (stamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}, err
	}
	if !info.Mode().IsRegular() {
		return stamp{}, fmt.Errorf("%s is not a regular file: %w", path, fs.ErrNotExist)
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}, nil
}

func remove(ctx context.Context, path string) error {
	if _, err := stampOf(path); err != nil {
		return err
	}
	return litepace.Remove(ctx, path)
}
