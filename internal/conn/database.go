package conn

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ncruces/go-sqlite3/vfs/mvcc"

	"github.com/litepace/litepace/internal/dberr"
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
	Path        string // absolute, unless Access is InMemory
	Access      Access
	FullSync    bool
	Supervised  bool // by `litepace run`, so only Litestream may checkpoint
	BusyTimeout time.Duration
	CacheBytes  int64 // of each connection; 0 leaves it to the budget
	Readers     int
	MemoryBytes int64
	OnConnect   func(context.Context, *Conn) error

	memoryName string
	budget     budget
	commits    atomic.Uint64 // stands in for the WAL index, which a database in memory lacks
	analyses   atomic.Uint64
}

func fileURI(path, query string) string {
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	return "file:" + escaped + "?" + query
}

func (d *Database) uri(vfs string) string {
	switch d.Access {
	case InMemory:
		return fileURI("/"+d.memoryName, "vfs="+vfs)
	case Immutable:
		return fileURI(d.Path, "immutable=1&vfs="+vfs)
	default:
		return fileURI(d.Path, "vfs="+vfs)
	}
}

// directory is empty for a database that has no file.
func (d *Database) directory() string {
	if !filepath.IsAbs(d.Path) {
		return ""
	}
	return filepath.Dir(d.Path)
}

// Load creates an InMemory database, with the contents of file unless that is empty.
// [Database.Unload] must follow, also after an error.
func (d *Database) Load(ctx context.Context, file string) error {
	d.memoryName = "litepace-" + rand.Text()
	mvcc.Create(d.memoryName, mvcc.Snapshot{})
	if file == "" {
		return nil
	}
	source := &Database{
		Path: file, Access: ReadOnly, OnConnect: d.OnConnect,
		BusyTimeout: d.BusyTimeout, CacheBytes: d.CacheBytes, MemoryBytes: d.MemoryBytes,
	}
	c, err := source.Open(ctx, Reader, new(Activity))
	if err != nil {
		return err
	}
	c.Watch(ctx)
	return errors.Join(c.copyTo(d.uri("mvcc")), c.Close())
}

// Unload frees an InMemory database once its connections have closed.
func (d *Database) Unload() {
	if d.memoryName != "" {
		mvcc.Delete(d.memoryName)
	}
}

// CopyToFile writes one snapshot of the database into path, which must be an empty file.
// No transaction may be open.
func (c *Conn) CopyToFile(path string) error { return c.copyTo(fileURI(path, "vfs=os")) }

func (c *Conn) copyTo(uri string) error {
	_, err := c.strings("VACUUM INTO ?", uri)
	return err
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
func inWALMode(path string) bool { return byteAt(path, 18) == 2 }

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
