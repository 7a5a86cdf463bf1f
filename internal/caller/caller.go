// Package caller names the call that holds a connection, for errors and logs.
package caller

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/litepace/litepace/internal/dberr"
)

// Call is cheap to record and is put into words only when somebody asks.
type Call struct {
	method   string
	callback uintptr
}

// Method is a call that has no callback.
func Method(name string) Call { return Call{method: name} }

// Callback is a call that runs fn, which must be a function.
func Callback[F any](method string, fn F) Call {
	return Call{method, reflect.ValueOf(fn).Pointer()}
}

// Name is the method that was called.
func (c Call) Name() string { return c.method }

func (c Call) String() string {
	fn := runtime.FuncForPC(c.callback)
	if fn == nil {
		return c.method
	}
	file, line := fn.FileLine(c.callback)
	return fmt.Sprintf("%s with callback %s (%s:%d)", c.method, filepath.Base(fn.Name()), filepath.Base(file), line)
}

// LastSQL is written by a connection's user and read by anyone.
type LastSQL struct{ sql atomic.Pointer[string] }

// Set records text that never changes, or forgets it if sql is nil.
func (l *LastSQL) Set(sql *string) {
	if l.sql.Load() != sql {
		l.sql.Store(sql)
	}
}

// Describe puts the call and its latest statement into words.
func (l *LastSQL) Describe(call Call) string {
	if sql := l.sql.Load(); sql != nil {
		return call.String() + ", last running: " + dberr.Excerpt(*sql)
	}
	return call.String()
}

// Goroutine tells running goroutines apart.
type Goroutine string

// CurrentGoroutine takes some microseconds.
func CurrentGoroutine() Goroutine {
	var trace [32]byte // starts like "goroutine 7 [running]:"
	return Goroutine(bytes.Fields(trace[:runtime.Stack(trace[:], false)])[1])
}
