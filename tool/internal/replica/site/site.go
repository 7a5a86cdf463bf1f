// Package site manages the database file on this machine, and the directory beside it.
//
//	.NAME-litepace/lock     held by the one run, follow or restore at this site
//	.NAME-litepace/socket   where the library finds its supervisor
//	.NAME-litepace/term-N/  Litestream's files for the term that last ran here
//	.NAME-litepace/scratch/ a restore or a snapshot in progress
//
// It opens the file only with Litestream's own SQLite, and only while Litestream has it closed.
// Nothing here deletes a database.
package site

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/rights"
)

// Site is a database path that only this process manages, once it is locked.
type Site struct {
	Path string // absolute, without symbolic links
	Dir  string

	lock   *os.File
	locked bool

	protecting sync.Mutex
	protected  rights.Rights
}

// ErrLocked means that another process manages the site.
var ErrLocked = errors.New("another litepace run, follow or restore is using it")

// Open makes the directories. The database need not exist.
func Open(path string) (*Site, error) {
	if info, err := os.Stat(path); path == "" || strings.HasSuffix(path, "/") || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a database file", path)
	}
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	s := &Site{Path: path, Dir: supervisor.Dir(path)}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	s.lock, err = os.OpenFile(s.file("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	s.Rights().Offer(s.Dir, s.file("lock"))
	return s, err
}

// resolve follows symbolic links as SQLite does, also to a file that is yet to be made.
func resolve(path string) (string, error) {
	for range 40 {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		if err := os.MkdirAll(filepath.Dir(absolute), 0o777); err != nil {
			return "", err
		}
		dir, err := filepath.EvalSymlinks(filepath.Dir(absolute))
		if err != nil {
			return "", err
		}
		if path, err = os.Readlink(absolute); err != nil {
			return filepath.Join(dir, filepath.Base(absolute)), nil
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
	}
	return "", &fs.PathError{Op: "open", Path: path, Err: unix.ELOOP}
}

func (s *Site) file(name string) string { return filepath.Join(s.Dir, name) }

// Lock takes the site, or returns [ErrLocked]. It then finishes what a crash left half done.
func (s *Site) Lock() error {
	if err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	} else if err != nil {
		return fmt.Errorf("lock %s: %w", s.lock.Name(), err)
	}
	if s.locked = true; exists(s.file(asideName)) {
		if _, err := s.SetAside(); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.file("scratch"))
}

// LockFile holds the lock. A process that inherits it keeps the site locked for as long as it lives.
func (s *Site) LockFile() *os.File { return s.lock }

// Close gives up the site.
func (s *Site) Close() {
	if s.locked {
		_ = os.RemoveAll(s.file("scratch")) // the next Lock tries again
	}
	_ = s.lock.Close()
}

// ID is the same for every process that locks this site, and differs for a copy of its files elsewhere.
func (s *Site) ID() (string, error) {
	token, err := os.ReadFile(s.lock.Name())
	if err == nil && len(token) == 0 {
		token = []byte(rand.Text())
		err = durable.Write(s.lock.Name(), token)
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(token, " %s %s", host, s.Path))), err
}

// Exists reports whether there is a database file.
func (s *Site) Exists() bool { return exists(s.Path) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Scratch returns an unused name on the database's file system, in a directory that only this user can enter.
func (s *Site) Scratch() (string, error) {
	return filepath.Join(s.file("scratch"), rand.Text()), os.MkdirAll(s.file("scratch"), 0o700)
}

// TermDir is where Litestream keeps its files during a term.
func (s *Site) TermDir(term int64) string { return s.file(fmt.Sprintf("term-%d", term)) }

// ForgetTerms deletes Litestream's files. They are only copies of changes that the database holds.
func (s *Site) ForgetTerms() error {
	entries, err := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "term-") {
			err = errors.Join(err, os.RemoveAll(s.file(entry.Name())))
		}
	}
	return err
}

// Install moves a restored file into place. It returns where the old one was set aside, if there was one.
//
// The file gets the mode and owner of the old one, or else of the file called model.
// If neither exists it gets the given mode, of which zero is private.
func (s *Site) Install(restored, model string, mode fs.FileMode) (aside string, err error) {
	r, found := rights.Of(s.Path, model)
	if !found {
		r = s.Rights().WithMode(mode)
	}
	if err := r.Give(restored); err != nil {
		return "", err
	}
	if aside, err = s.SetAside(); err != nil {
		return "", err
	}
	defer s.Protect()
	defer os.RemoveAll(s.file("scratch")) // the next Lock tries again
	return aside, durable.Rename(restored, s.Path)
}

const asideName = "aside"

// SetAside moves the database, and any log that SQLite would apply to its replacement, into a
// new directory beside it. They gather under a fixed name, so a crash cannot part them.
func (s *Site) SetAside() (dir string, err error) {
	if err := s.checkUnused(); err != nil {
		return "", err
	}
	if err := errors.Join(s.ForgetTerms(), s.SetFollower(false)); err != nil {
		return "", err
	}
	gathered := s.file(asideName)
	suffixes := []string{"", "-wal", "-journal", "-shm"}
	for _, suffix := range suffixes {
		if from := s.Path + suffix; exists(from) {
			if err := os.MkdirAll(gathered, 0o700); err != nil {
				return "", err
			}
			if err := durable.Rename(from, filepath.Join(gathered, filepath.Base(from))); err != nil {
				return "", err
			}
		}
	}
	if !exists(gathered) {
		return "", nil
	}
	database := filepath.Join(gathered, filepath.Base(s.Path))
	if r, found := rights.Of(database); found {
		for _, suffix := range suffixes[1:] {
			r.Offer(database + suffix)
		}
		r.Offer(gathered)
	}
	dir = s.Path + ".set-aside-" + time.Now().UTC().Format("20060102T150405.000000Z")
	return dir, durable.Rename(gathered, dir)
}

// checkUnused looks for the lock that every connection in WAL mode holds for as long as it is open.
// https://sqlite.org/fileformat.html#the_lock_byte_page
func (s *Site) checkUnused() error {
	f, err := os.Open(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	// A process that has just been killed needs a moment to let go.
	for patience := time.Now().Add(time.Second); time.Now().Before(patience); time.Sleep(10 * time.Millisecond) {
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: 1 << 30, Len: 512}
		if err := unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock); err != nil || lock.Type == unix.F_UNLCK {
			return err
		}
	}
	return fmt.Errorf("%s must be replaced, but another process has it open; stop that first", s.Path)
}

// IsFollower reports whether the database is a copy that follow keeps, with no commits of its own.
func (s *Site) IsFollower() bool { return exists(s.file("follower")) }

// SetFollower records that.
func (s *Site) SetFollower(is bool) error {
	if is {
		defer s.Rights().Offer(s.file("follower"))
		return os.WriteFile(s.file("follower"), nil, 0o600)
	}
	if err := os.RemoveAll(s.file("follower")); err != nil {
		return err
	}
	return durable.Sync(s.Dir)
}
