package conn

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

// Access says how a database is opened.
type Access uint8

// The kinds of access.
const (
	ReadWrite Access = iota
	ReadOnly
	Immutable
	InMemory
)

// DefaultMemoryBytes is the most that one connection allocates: 2 GiB, or 128 MiB
// where addresses have 32 bits. It is address space until it is used.
const DefaultMemoryBytes = 128 << 20 << (strconv.IntSize / 64 * 4)

// Database is what all connections to one database share.
type Database struct {
	Engine      engine.Engine
	Path        string // absolute, unless Access is InMemory
	Access      Access
	Profile           // of the shared connections
	Supervised  bool  // by `litepace run`, so only Litestream may checkpoint
	CacheBytes  int64 // of each connection; 0 leaves it to the budget
	Readers     int
	MemoryBytes int64

	memory   engine.Memory // for InMemory
	claim    *claim        // otherwise
	exists   atomic.Bool   // so a missing file has been deleted, and must not be made anew
	walPath  string        // set by the first connection
	file     os.FileInfo   // likewise, unless the file may be replaced under its readers
	budget   budget
	analyses atomic.Uint64
	listener atomic.Pointer[Listener]

	// These stand in for the WAL index, which a database in memory lacks.
	commits    atomic.Uint64
	committers atomic.Int32 // connections that may have made a commit that is not counted yet

	connections atomic.Int32
}

// Profile is the settings in which two opens of one database may differ.
type Profile struct {
	FullSync    bool
	BusyTimeout time.Duration
	OnConnect   func(context.Context, *Conn) error
	// Lax gives the defaults of mattn/go-sqlite3: foreign keys are off, and the schema may call any function.
	Lax     bool
	Pragmas []Pragma // of a connection string
}

// Pragma is a setting. Its name must be a bare word.
type Pragma struct{ Name, Value string }

// Moved reports whether the path no longer leads to the file that the first connection has opened.
func (d *Database) Moved() bool {
	if d.file == nil {
		return false
	}
	now, err := os.Stat(d.Path)
	return err != nil || !os.SameFile(d.file, now)
}

// directory is empty for a database that has no file.
func (d *Database) directory() string {
	if !filepath.IsAbs(d.Path) {
		return ""
	}
	return filepath.Dir(d.Path)
}

// Acquire comes before any connection. An InMemory database gets the contents of file, unless
// that is empty. [Database.Release] must follow, also after an error.
func (d *Database) Acquire(ctx context.Context, file string) (err error) {
	if d.Access != InMemory {
		d.claim, err = claimFile(d.Path, d.Engine.Name())
		return err
	}
	if d.memory, err = d.Engine.NewMemory(); err != nil || file == "" {
		return err
	}
	source := &Database{
		Engine: d.Engine, Path: file, Access: ReadOnly, Profile: d.Profile, CacheBytes: d.CacheBytes, MemoryBytes: d.MemoryBytes,
	}
	defer source.Release()
	if err := source.Acquire(ctx, file); err != nil {
		return err
	}
	c, err := source.Open(ctx, Reader, new(Activity))
	if err != nil {
		return err
	}
	c.Watch(ctx)
	return errors.Join(c.translate("", c.raw.CopyTo(engine.Location{Memory: d.memory})), c.Close())
}

// Release comes after the last connection has closed.
func (d *Database) Release() {
	if d.memory != nil {
		d.memory.Free()
	}
	d.claim.release()
}

// CopyToFile writes one snapshot of the database into path, which must be an empty file.
// No transaction may be open.
func (c *Conn) CopyToFile(path string) error {
	if c.broken {
		return errBroken("")
	}
	return c.translate("", c.raw.CopyTo(engine.Location{Path: path}))
}

// CheckFile refuses, with the reason, a file that would open but not work as asked.
func (d *Database) CheckFile(allowNetwork bool) error {
	switch d.Access {
	case Immutable:
		path, err := filepath.EvalSymlinks(d.Path) // SQLite names a journal after the real file
		if err != nil {
			return err
		}
		for _, suffix := range []string{"-wal", "-journal"} {
			if byteAt(path+suffix, 0) != 0 { // one that is finished with is empty, or starts with zeros
				return dberr.New(dberr.CantOpen, "", "its %s file holds commits that Immutable would ignore; open and close it once in ReadWrite mode", suffix)
			}
		}
	case ReadWrite, ReadOnly:
		name := NetworkFileSystem(d.Path)
		if name != "" && !allowNetwork && (d.Access == ReadWrite || inWALMode(d.Path)) {
			return dberr.New(dberr.CantOpen, "", "it is on a network file system (%s), where machines do not share the memory that WAL mode "+
				"relies on and the file can be corrupted; use a local disk, or set AllowNetworkFS if only this machine ever opens it", name)
		}
	case InMemory:
	}
	return nil
}

// inWALMode reads the format version: https://sqlite.org/fileformat.html#the_database_header
// It leaves alone a file that is in use, since closing any descriptor drops the locks of C SQLite.
func inWALMode(path string) bool {
	_, err := os.Stat(path + "-wal")
	return err == nil || byteAt(path, 18) == 2
}

// byteAt returns 0 if there is no such byte, and 1 if there may be one that cannot be read.
func byteAt(path string, offset int64) byte {
	if info, err := os.Stat(path); err != nil || info.Size() <= offset {
		return 0
	}
	found := [1]byte{1}
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = f.ReadAt(found[:], offset)
	}
	return found[0]
}

// existing returns path, or its directory if the file is yet to be created.
func existing(path string) string {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return filepath.Dir(path)
	}
	return path
}
