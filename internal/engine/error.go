package engine

import (
	"fmt"
	"strings"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
)

// Error is every failure of a [Conn] or [Stmt].
type Error struct {
	Code    int // extended
	Message string
	Cause   error // of the operating system, if any
	Fatal   bool  // the connection cannot be used again
}

func (e *Error) Error() string { return e.Message }

// NewError takes a message that begins with the text of its code. It drops that where it adds nothing.
func NewError(code int, message string, cause error) *Error {
	message = strings.TrimPrefix(message, "SQL logic error: ")
	return &Error{Code: code, Message: strings.TrimPrefix(message, "constraint failed: "), Cause: cause}
}

// AfterWALWrite returns e with the failure of the last write to the WAL, which SQLite forgets as it cleans up.
// Landed says that a recovery may find all of that write.
func (e *Error) AfterWALWrite(failure error, landed bool) *Error {
	switch {
	case landed && (e.Code == dberr.IOWrite || e.Code&0xff == dberr.Full):
		return &Error{Code: dberr.IO, Message: "disk I/O error, after the data may have been written", Cause: failure}
	case failure != nil && e.Code == dberr.IOWrite:
		return &Error{Code: e.Code, Message: "disk I/O error", Cause: failure}
	default:
		return e
	}
}

// Invoke keeps a panic from unwinding through SQLite, and through a goroutine that may be another caller's.
// Its error has no result code, which could make SQLite drop the transaction.
func (f *Function) Invoke(args []value.Value) (result value.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("function %s: panic: %v", f.Name, cause)
		}
	}()
	if result, err = f.Call(args); err != nil {
		err = fmt.Errorf("function %s: %s", f.Name, err.Error())
	}
	return result, err
}
