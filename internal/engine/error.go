package engine

import (
	"cmp"
	"strings"

	"github.com/litepace/litepace/internal/dberr"
)

// Error is every failure of a [Conn] or [Stmt].
type Error struct {
	Code    int // extended
	Message string
	Text    string // as sqlite3_errmsg has it; empty if the failure is not SQLite's
	Cause   error  // of the operating system, if any
	Fatal   bool   // the connection cannot be used again
}

func (e *Error) Error() string { return e.Message }

// NewError takes a message that begins with the text of its code. It drops that where it adds nothing.
func NewError(code int, message string, cause error) *Error {
	general, detail, _ := strings.Cut(message, ": ")
	text := cmp.Or(detail, general)
	if general == "SQL logic error" || general == "constraint failed" {
		message = text
	}
	return &Error{Code: code, Message: message, Text: text, Cause: cause}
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
