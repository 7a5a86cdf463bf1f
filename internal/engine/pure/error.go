package pure

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/engine"
)

// enter makes a fault a panic: a failed read of a mapped file, or a stack that has reached its fence.
func enter() (previous bool) { return debug.SetPanicOnFault(true) }

// guard must be deferred, with the result of enter, around every call into the driver that can allocate.
func (c *conn) guard(entered bool, err *error) {
	debug.SetPanicOnFault(entered)
	if cause := recover(); cause != nil {
		*err = c.breakDown(cause)
	}
}

func (c *conn) breakDown(cause any) *engine.Error {
	failure := &engine.Error{Code: dberr.IO, Message: fmt.Sprintf("the connection failed and will be replaced: %v", cause), Fatal: true}
	if err, ok := cause.(error); ok && strings.Contains(err.Error(), "out of memory") {
		failure.Code, failure.Message = dberr.NoMemory, "out of memory"
	} else if c.heap.overflowed() {
		failure.Code, failure.Message = dberr.Generic, fmt.Sprintf("the statement is nested too deeply for a stack of %d MiB", stackBytes>>20)
	}
	return failure
}

func (c *conn) translate(err error) error {
	if err == nil {
		return nil
	}
	code := sqlite3.ExtendedErrorCode(sqlite3.ERROR)
	errors.As(err, &code)
	message, cause := strings.TrimPrefix(err.Error(), "sqlite3: "), errors.Unwrap(err)
	if cause != nil {
		message = strings.TrimSuffix(message, ": "+cause.Error())
	}
	failure := engine.NewError(int(code), message, cause)
	if c.wal != nil {
		return failure.AfterWALWrite(c.wal.failure, c.wal.landed)
	}
	return failure
}
