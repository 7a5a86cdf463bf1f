// Package site manages the databases on this machine, and the directories beside them.
//
//	.NAME-litepace/position.json  how the database relates to its replica
//	.NAME-litepace/changes/       captured commits that are not merged yet
//
// The rest is also there for one database, and in .litepace for a directory of them:
//
//	lock          held by the one run, follow or restore at this site
//	replica.json  the replica that was last used here
//	socket        where the library finds its supervisor
//	standby/      a standby's copies
//	scratch/      a restore or a snapshot in progress
//
// It opens a database only with Litestream's own SQLite, and only while Litestream has it closed.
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

	"golang.org/x/sys/unix"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/rights"
)

// Home is a database, or a directory of them, that only this process manages once it is locked.
type Home struct {
	Path      string // absolute, without symbolic links
	Dir       string
	Directory bool

	only   *Site
	lock   *os.File
	locked bool
}

// ErrLocked means that another process manages the site.
var ErrLocked = errors.New("another litepace run, follow or restore is using it")

// Open makes the directories. The database, or the directory of databases, need not exist.
func Open(path string, directory bool) (*Home, error) {
	if err := checkPath(path, directory); err != nil {
		return nil, err
	}
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	h := &Home{Path: path, Dir: supervisor.SharedDir(path), Directory: directory}
	if directory {
		err = os.MkdirAll(path, 0o777)
	} else {
		h.Dir = supervisor.Dir(path)
		h.only = &Site{Path: path, Dir: h.Dir}
	}
	if err = errors.Join(err, os.MkdirAll(h.Dir, 0o700)); err != nil {
		return nil, err
	}
	h.lock, err = os.OpenFile(h.file(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	h.Rights().Offer(h.Dir, h.file(lockName))
	return h, err
}

func checkPath(path string, directory bool) error {
	info, err := os.Stat(path)
	switch {
	case directory && (path == "" || err == nil && !info.IsDir()):
		return fmt.Errorf("%q is not a directory; for one database, use --db", path)
	case err != nil && strings.ContainsAny(path, "*?["):
		if matches, _ := filepath.Glob(path); len(matches) > 0 || strings.Contains(path, "*") {
			return fmt.Errorf("%q looks like a pattern; for every database in a directory, use --dir %s", path, filepath.Dir(path))
		}
	case directory:
	case path == "" || strings.HasSuffix(path, "/") || err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%q is not a database file; for every database in a directory, use --dir", path)
	}
	return nil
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

const lockName = "lock"

func (h *Home) file(name string) string { return filepath.Join(h.Dir, name) }

// Site returns one database. Its name is ignored unless the home is a directory.
func (h *Home) Site(name string) *Site {
	if !h.Directory {
		return h.only
	}
	path := filepath.Join(h.Path, name)
	return &Site{Path: path, Dir: supervisor.Dir(path)}
}

// Names lists the files that may be databases. A single one has the empty name.
func (h *Home) Names() (names []string, err error) {
	if !h.Directory {
		if h.only.Exists() {
			names = []string{""}
		}
		return names, nil
	}
	entries, err := os.ReadDir(h.Path)
	for _, entry := range entries {
		if entry.Type().IsRegular() && supervisor.Replicable(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// HoldsData reports whether there is a database.
func (h *Home) HoldsData() bool {
	names, _ := h.Names() // a directory that cannot be read fails the start anyway
	for _, name := range names {
		if !h.Directory || h.Site(name).IsDatabase() {
			return true
		}
	}
	return false
}

// Rights are those of the database or of the directory.
func (h *Home) Rights() rights.Rights { return (&Site{Path: h.Path}).Rights() }

// Lock takes the site, or returns [ErrLocked]. It then finishes what a crash left half done.
func (h *Home) Lock() error {
	if h.locked {
		return nil
	}
	if err := TryLock(h.lock); err != nil {
		return err
	}
	h.locked = true
	if !h.Directory {
		if held(filepath.Join(supervisor.SharedDir(filepath.Dir(h.Path)), lockName)) && supervisor.Replicable(filepath.Base(h.Path)) {
			return errors.New("another litepace process manages its whole directory; use a file outside it")
		}
		if err := h.only.Recover(); err != nil {
			return err
		}
	}
	return os.RemoveAll(h.file("scratch"))
}

// TryLock locks a file until it is closed, or returns [ErrLocked].
func TryLock(f *os.File) error {
	err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	} else if err != nil {
		return fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return nil
}

func held(lock string) bool {
	f, err := os.Open(lock)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// LockFile holds the lock. A process that inherits it keeps the site locked for as long as it lives.
func (h *Home) LockFile() *os.File { return h.lock }

// Close gives up the site.
func (h *Home) Close() {
	if h.locked {
		h.locked = false
		_ = os.RemoveAll(h.file("scratch")) // the next Lock tries again
	}
	_ = h.lock.Close()
}

// ID is the same for every process that locks this site, and differs for a copy of its files elsewhere.
func (h *Home) ID() (string, error) {
	token, err := os.ReadFile(h.lock.Name())
	if err == nil && len(token) == 0 {
		token = []byte(rand.Text())
		err = durable.Write(h.lock.Name(), token)
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(token, " %s %s", host, h.Path))), err
}

// Scratch returns an unused name on the databases' file system. A file of that name must be made private.
func (h *Home) Scratch() (string, error) {
	defer h.Rights().Offer(h.file("scratch"))
	return filepath.Join(h.file("scratch"), rand.Text()), os.MkdirAll(h.file("scratch"), 0o700)
}

// StandbyDir holds a standby's copies.
func (h *Home) StandbyDir() string { return h.file("standby") }

// Memory is the replica that was last used at a site.
type Memory struct {
	URL     string `json:"url"`
	Replica string `json:"replica"`
	// Served is the last term, if this site served it. It is zero once another is known to have come.
	Served int64 `json:"served,omitzero"`
}

// Memory is zero if there is none.
func (h *Home) Memory() (m Memory) {
	durable.Load(h.file("replica.json"), &m)
	return m
}

// Remember replaces it.
func (h *Home) Remember(m Memory) error {
	if m == h.Memory() {
		return nil
	}
	return durable.Save(h.file("replica.json"), m, h.Rights(), true)
}
