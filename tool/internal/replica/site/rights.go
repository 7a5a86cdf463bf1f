package site

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/litepace/litepace/tool/internal/replica/rights"
)

// Rights returns the database's mode and owner. Without a database they are private.
func (s *Site) Rights() rights.Rights {
	if r, found := rights.Of(s.Path); found {
		return r
	}
	return rights.Private(filepath.Dir(s.Path))
}

// Protect gives the files beside the database its mode and owner. It does little unless those have changed.
func (s *Site) Protect() {
	s.protecting.Lock()
	defer s.protecting.Unlock()
	r, found := rights.Of(s.Path)
	if !found || r == s.protected {
		return
	}
	s.protected = r
	r.Offer(s.Path+"-wal", s.Path+"-shm", s.Path+"-journal")
	_ = filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, _ error) error { // it meets no error but this function's
		r.Offer(path)
		return nil
	})
}

// MakeDir makes Dir or a directory inside it, and those on the way to it.
func (s *Site) MakeDir(path string) error {
	err := os.MkdirAll(path, 0o700)
	for r := s.Rights(); err == nil && len(path) >= len(s.Dir); path = filepath.Dir(path) {
		r.Offer(path)
	}
	return err
}
