package c

// #include <stdlib.h>
// #include "bridge.h"
import "C"

import (
	"context"
	"runtime/cgo"
	"sync"
	"unsafe"

	_ "github.com/mattn/go-sqlite3" // for the SQLite in it

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// This must come before anything in the process opens a database.
func init() { C.lp_configure() }

var registerVFS = sync.OnceValue(func() error { return codeError(C.lp_register_vfs()) })

// Engine is an [engine.Engine].
type Engine struct{}

// Name is for messages.
func (Engine) Name() string { return "the C engine" }

// MapBytes is 0, because a fault in a mapped page kills the process when it happens inside C.
func (Engine) MapBytes() int { return 0 }

// Hold takes SQLite's shared lock.
func (Engine) Hold(path string) (release func(), err error) {
	if err := registerVFS(); err != nil {
		return nil, err
	}
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	file := C.lp_hold(name)
	if file == nil {
		return nil, codeError(C.SQLITE_CANTOPEN)
	}
	return func() { C.lp_unhold(file) }, nil
}

type memory struct {
	mu    sync.Mutex
	store *C.lp_store // nil once freed
}

// NewMemory returns an empty database.
func (Engine) NewMemory() (engine.Memory, error) {
	if err := registerVFS(); err != nil {
		return nil, err
	}
	store := C.lp_store_new()
	if store == nil {
		return nil, codeError(C.SQLITE_NOMEM)
	}
	return &memory{store: store}, nil
}

func (m *memory) Free() {
	m.mu.Lock()
	defer m.mu.Unlock()
	C.lp_store_release(m.store)
	m.store = nil
	C.lp_trim()
}

// locate returns the path under which c finds a database.
func (c *conn) locate(l engine.Location) (string, error) {
	m, ok := l.Memory.(*memory)
	if !ok {
		return l.Path, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.store == nil {
		return "", codeError(C.SQLITE_CANTOPEN)
	}
	C.lp_store_retain(m.store)
	C.lp_use_store(c.raw, m.store)
	return C.LP_MEMORY_PATH, nil
}

// Open opens a connection.
func (Engine) Open(_ context.Context, config engine.Config) (engine.Conn, error) {
	if err := registerVFS(); err != nil {
		return nil, err
	}
	c := &conn{stopped: config.Stopped, spillTo: config.SpillTo, statements: map[*stmt]struct{}{}}
	c.handle = cgo.NewHandle(c)
	if c.raw = C.lp_new(C.uintptr_t(c.handle), C.int64_t(config.MemoryBytes)); c.raw == nil {
		c.handle.Delete()
		return nil, codeError(C.SQLITE_NOMEM)
	}
	c.state, c.cells = C.lp_state_of(c.raw), (*value.Value)(C.lp_cells_of(c.raw))
	c.setBusyTimeout(config.BusyTimeout)
	if err := c.open(config); err != nil {
		c.Abandon()
		return nil, err
	}
	return c, nil
}

func (c *conn) open(config engine.Config) error {
	path, err := c.locate(config.Location)
	if err != nil {
		return err
	}
	uri, listTable := C.CString(engine.FileURI(path, config.Query())), (*C.char)(nil)
	defer C.free(unsafe.Pointer(uri))
	if !config.Bare {
		listTable = C.CString(engine.ListTable)
		defer C.free(unsafe.Pointer(listTable))
	}
	return c.translate(C.lp_open(c.raw, uri, listTable))
}
