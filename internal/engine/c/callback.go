package c

// #include "bridge.h"
import "C"

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime/cgo"
	"syscall"
	"time"
	"unsafe"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/engine"
)

func connOf(host C.uintptr_t) *conn {
	c, _ := cgo.Handle(host).Value().(*conn)
	return c
}

// A context whose Err panics counts as ended here, and panics again once SQLite has returned.
//
//export lpStopped
func lpStopped(host C.uintptr_t) (stop C.int) {
	defer func() { stop |= boolean(recover() != nil) }()
	return boolean(connOf(host).stopped())
}

// lpBusy tries often, and at random, so that it gets its turn beside a process that writes without a pause.
//
//export lpBusy
func lpBusy(host C.uintptr_t, count C.int) (retry C.int) {
	c := connOf(host)
	if count == 0 {
		c.busySince = clock.Now()
	}
	if lpStopped(host) != 0 || clock.Now()-c.busySince >= time.Duration(c.state.busy_ms)*time.Millisecond {
		return 0
	}
	time.Sleep(rand.N(2 * time.Millisecond))
	return 1
}

//export lpAuthorize
func lpAuthorize(host C.uintptr_t, action C.int, first, second, database, trigger *C.char) C.int {
	return C.int(connOf(host).authorize(engine.Action(action), C.GoString(first), C.GoString(second), C.GoString(database), C.GoString(trigger)))
}

//export lpRow
func lpRow(host C.uintptr_t, table *C.char, rowID C.int64_t) {
	connOf(host).note(C.GoString(table), int64(rowID))
}

type tempFile struct {
	*engine.TempFile
	c *conn
}

func tempOf(file C.uintptr_t) tempFile {
	f, _ := cgo.Handle(file).Value().(tempFile)
	return f
}

func (f tempFile) report(err error, code C.int) C.int {
	if err == nil {
		return C.SQLITE_OK
	}
	if f.c.tempError = err; errors.Is(err, syscall.ENOSPC) {
		return C.SQLITE_FULL
	}
	return code
}

//export lpTempOpen
func lpTempOpen(host C.uintptr_t) C.uintptr_t {
	c := connOf(host)
	return C.uintptr_t(cgo.NewHandle(tempFile{engine.NewTempFile(c.spillTo), c}))
}

//export lpTempRead
func lpTempRead(file C.uintptr_t, p unsafe.Pointer, bytes C.int, offset C.int64_t) C.int {
	f, out := tempOf(file), unsafe.Slice((*byte)(p), bytes)
	n, err := f.ReadAt(out, int64(offset))
	if errors.Is(err, io.EOF) {
		clear(out[n:])
		return C.SQLITE_IOERR_SHORT_READ
	}
	return f.report(err, C.SQLITE_IOERR_READ)
}

//export lpTempWrite
func lpTempWrite(file C.uintptr_t, p unsafe.Pointer, bytes C.int, offset C.int64_t) C.int {
	f := tempOf(file)
	_, err := f.WriteAt(unsafe.Slice((*byte)(p), bytes), int64(offset))
	return f.report(err, C.SQLITE_IOERR_WRITE)
}

//export lpTempTruncate
func lpTempTruncate(file C.uintptr_t, bytes C.int64_t) C.int {
	f := tempOf(file)
	return f.report(f.Truncate(int64(bytes)), C.SQLITE_IOERR_TRUNCATE)
}

//export lpTempSize
func lpTempSize(file C.uintptr_t) C.int64_t {
	f := tempOf(file)
	size, err := f.Size()
	if f.report(err, C.SQLITE_IOERR_FSTAT) != C.SQLITE_OK {
		return -1
	}
	return C.int64_t(size)
}

//export lpTempClose
func lpTempClose(file C.uintptr_t) {
	_ = tempOf(file).Close() // nothing in it is needed
	cgo.Handle(file).Delete()
}
