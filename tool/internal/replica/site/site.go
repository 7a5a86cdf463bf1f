package site

import (
	"encoding/binary"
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
	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/rights"
)

// Site is one database file.
type Site struct {
	Path string // absolute, without symbolic links
	Dir  string

	protecting sync.Mutex
	protected  rights.Rights
}

func (s *Site) file(name string) string { return filepath.Join(s.Dir, name) }

// Exists reports whether there is a database file.
func (s *Site) Exists() bool { return exists(s.Path) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// IsDatabase reports whether the file is SQLite's, and is not still being copied here.
// It drops this process's locks on the file, so nothing here may have it open.
func (s *Site) IsDatabase() bool {
	f, err := os.Open(s.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	var header [100]byte // https://sqlite.org/fileformat.html#the_database_header
	info, err := f.Stat()
	if _, short := f.ReadAt(header[:], 0); err != nil || short != nil || string(header[:16]) != "SQLite format 3\x00" {
		return false
	}
	pageSize := int64(header[16])<<8 | int64(header[17])<<16
	return exists(s.Path+"-wal") || info.Size() >= pageSize*int64(binary.BigEndian.Uint32(header[28:]))
}

// Size is that of the database file, or zero.
func (s *Site) Size() int64 { return sizeOf(s.Path) }

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Changes are the captured commits.
func (s *Site) Changes() capture.Files { return capture.Files(s.file("changes")) }

// Forget deletes the position and the captured commits. They are only copies of changes that the database holds.
func (s *Site) Forget() error {
	return errors.Join(os.RemoveAll(s.file(positionName)), os.RemoveAll(string(s.Changes())), s.ForgetFormat1())
}

// ForgetFormat1 deletes the directory for each term that the first release kept.
func (s *Site) ForgetFormat1() (err error) {
	entries, _ := os.ReadDir(s.Dir) // there may be none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "term-") {
			err = errors.Join(err, os.RemoveAll(s.file(entry.Name())))
		}
	}
	return err
}

// Enlist readies a database that is one of a directory. A released library finds the socket through a link.
func (s *Site) Enlist() error {
	if held(s.file(lockName)) {
		return ErrLocked
	}
	link, target := s.file(supervisor.SocketName), filepath.Join(supervisor.SharedDir(".."), supervisor.SocketName)
	if now, _ := os.Readlink(link); now != target {
		if err := errors.Join(s.MakeDir(s.Dir), os.RemoveAll(link), os.Symlink(target, link)); err != nil {
			return err
		}
	}
	return s.Recover()
}

var suffixes = []string{"", "-wal", "-journal", "-shm"}

// Delete deletes a database that is one of a directory, and all that is kept beside it.
func (s *Site) Delete() error {
	if err := s.discard(); err != nil {
		return err
	}
	return os.RemoveAll(s.Dir)
}

func (s *Site) discard() error {
	if err := s.CheckUnused(); err != nil {
		return err
	}
	return s.Unlink()
}

// Unlink deletes the database's own files, the database first: without its WAL it would open, and lack commits.
func (s *Site) Unlink() (err error) {
	for _, suffix := range suffixes {
		if err == nil {
			err = os.RemoveAll(s.Path + suffix)
		}
	}
	return err
}

// Restored is a database file that waits to be installed.
type Restored struct {
	Path string
	// It gets the mode and owner of the file that it replaces, or else of the file called Model.
	// If neither exists it gets Mode, of which zero is private.
	Model string
	Mode  fs.FileMode
	// Overwrite says that the old file holds nothing that the replica lacks.
	Overwrite bool
}

// Install moves a restored file into place. It returns where the old one was set aside, if there was one.
func (s *Site) Install(restored Restored) (aside string, err error) {
	r, found := rights.Of(s.Path, restored.Model)
	if !found {
		r = s.Rights().WithMode(restored.Mode)
	}
	if err := errors.Join(r.Give(restored.Path), os.MkdirAll(s.Dir, 0o700)); err != nil {
		return "", err
	}
	if restored.Overwrite {
		if err := s.discard(); err != nil {
			return "", err
		}
	}
	if aside, err = s.SetAside(); err != nil {
		return "", err
	}
	defer s.Protect()
	return aside, durable.Rename(restored.Path, s.Path)
}

const asideName = "aside"

// Recover finishes a [Site.SetAside] that a crash has interrupted.
func (s *Site) Recover() (err error) {
	if exists(s.file(asideName)) {
		_, err = s.SetAside()
	}
	return err
}

// SetAside moves the database, and any log that SQLite would apply to its replacement, into a
// new directory beside it. They gather under a fixed name, so a crash cannot part them.
func (s *Site) SetAside() (dir string, err error) {
	if err := s.CheckUnused(); err != nil {
		return "", err
	}
	if err := errors.Join(s.Forget(), s.Unfollow()); err != nil {
		return "", err
	}
	gathered := s.file(asideName)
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

// CheckUnused looks for the lock that every connection in WAL mode holds for as long as it is open.
// https://sqlite.org/fileformat.html#the_lock_byte_page
func (s *Site) CheckUnused() error {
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
	return fmt.Errorf("%s must be replaced or removed, but another process has it open; stop that first", s.Path)
}
