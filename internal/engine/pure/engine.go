// Package pure is the engine that needs no cgo, and the only importer of
// ncruces/go-sqlite3, which is SQLite translated to Go.
//
// That driver panics when memory or its stack runs out. Every entry point turns that into a fatal error.
package pure

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/ext/vec1"
	"github.com/ncruces/go-sqlite3/vfs/mvcc"

	"github.com/litepace/litepace/internal/engine"
)

// Engine is an [engine.Engine].
type Engine struct{}

// Name is for messages.
func (Engine) Name() string { return "the cgo-free engine" }

// mapBytes is nearly the most that the driver maps: its allocator would round the
// whole 1 GiB up by 32 MiB. Addresses of 32 bits are too scarce for it.
const mapBytes = 1023 << 20 * (strconv.IntSize / 64)

// MapBytes is not 0, since Go can recover from a fault in a mapped page.
func (Engine) MapBytes() int { return mapBytes }

// memory is the name of a database in the driver's VFS for those.
type memory string

func (m memory) Free() { mvcc.Delete(string(m)) }

// NewMemory returns an empty database.
func (Engine) NewMemory() (engine.Memory, error) {
	name := "litepace-" + rand.Text()
	mvcc.Create(name, mvcc.Snapshot{})
	return memory(name), nil
}

// locate returns the path of a database, and the VFS that has it.
func locate(l engine.Location) (path, vfs string) {
	if name, ok := l.Memory.(memory); ok {
		return "/" + string(name), "mvcc"
	}
	return l.Path, vfsName
}

// Open opens a connection.
func (Engine) Open(ctx context.Context, config engine.Config) (engine.Conn, error) {
	c := &conn{stopped: config.Stopped}
	if err := c.open(ctx, config); err != nil {
		c.Abandon()
		return nil, err
	}
	return c, nil
}

func (c *conn) open(ctx context.Context, config engine.Config) (err error) {
	defer c.guard(enter(), &err)
	path, _ := locate(config.Location)
	c.vfsName = registerVFS(&config)
	if config.ReadOnly {
		config.MemoryBytes += mapBytes
	}
	uri := engine.FileURI(path, config.Query()+"&vfs="+c.vfsName)
	if err := c.openHeap(ctx, uri, config.MemoryBytes); err != nil {
		return err
	}
	c.raw.SetInterrupt(&interruptContext{context.Background(), c})
	if err := c.heap.attach(c.raw); err != nil {
		return c.translate(err)
	}
	c.heap.enlargeStack()
	c.heap.disableStat4(c.raw)
	for _, option := range []sqlite3.DBConfig{sqlite3.DBCONFIG_DQS_DML, sqlite3.DBCONFIG_DQS_DDL, sqlite3.DBCONFIG_TRUSTED_SCHEMA} {
		if _, err := c.raw.Config(option, true); err != nil {
			return c.translate(err)
		}
	}
	if err = errors.Join(c.raw.BusyTimeout(config.BusyTimeout), c.raw.WALAutoCheckpoint(0), c.raw.SetAuthorizer(c.forward)); err == nil && !config.Bare {
		err = errors.Join(fts5.Register(c.raw), rtree.Register(c.raw), vec1.Register(c.raw), registerList(c.raw),
			registerMissing(c.raw, "fts3"), registerMissing(c.raw, "fts4"), registerMissing(c.raw, "fts4aux"))
	}
	return c.translate(err)
}
