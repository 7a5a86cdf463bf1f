// Package dberr holds the errors that package litepace exports, so that every
// layer can return them unwrapped.
package dberr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
)

// Package litepace documents these.
var (
	ErrUnique        = errors.New("litepace: unique constraint failed")
	ErrForeignKey    = errors.New("litepace: foreign key constraint failed")
	ErrConstraint    = errors.New("litepace: constraint failed")
	ErrReadOnly      = errors.New("litepace: read-only")
	ErrBusy          = errors.New("litepace: database is busy")
	ErrNested        = errors.New("litepace: write through the DB inside its own write callback; use the callback's Tx")
	ErrAborted       = errors.New("litepace: transaction aborted; nothing was written and it is safe to retry")
	ErrCommitUnknown = errors.New("litepace: the commit may or may not have happened")
	ErrClosed        = errors.New("litepace: database is closed")
)

// SQLite's result codes: https://sqlite.org/rescode.html
const (
	Generic    = 1
	Abort      = 4
	Busy       = 5
	NoMemory   = 7
	ReadOnly   = 8
	Interrupt  = 9
	IO         = 10
	Corrupt    = 11
	Full       = 13
	CantOpen   = 14
	TooBig     = 18
	Constraint = 19
	Mismatch   = 20
	Misuse     = 21
	Auth       = 23
	Range      = 25

	StaleSnapshot = Busy | 2<<8
	IOWrite       = IO | 3<<8
	ForeignKey    = Constraint | 3<<8
	primaryKey    = Constraint | 6<<8
	trigger       = Constraint | 7<<8
	unique        = Constraint | 8<<8
	rowID         = Constraint | 10<<8
)

// ForeignKeyFailed is SQLite's message for a violated foreign key.
const ForeignKeyFailed = "FOREIGN KEY constraint failed"

// Error is a failure with an SQLite result code.
type Error struct {
	Code         int    // the primary result code
	ExtendedCode int    // the extended result code
	Message      string // what happened
	SQL          string // the statement, if there was one

	outcome error // ErrAborted or ErrCommitUnknown, when the failure was the group's
	cause   error
	text    string // what SQLite itself said, if anything
	bare    bool   // Error gives only that
}

// New returns an Error with an extended result code. The format may use %w.
func New(code int, sql, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code & 0xff, ExtendedCode: code, Message: err.Error(), SQL: sqltext.WithoutKeys(sql), cause: errors.Unwrap(err)}
}

// Aborted tells a caller that its work was rolled back because of cause.
// It keeps the code of a storage fault only: somebody else's constraint
// failure or cancellation must not look like the caller's own.
func Aborted(cause error) *Error {
	if earlier, ok := cause.(*Error); ok && earlier.outcome == ErrAborted { //nolint:errorlint // a user's error around one has more to say
		return earlier
	}
	code := CodeOf(cause)
	if primary := code & 0xff; primary != Full && primary != IO {
		code = Abort
	}
	err := New(code, "", "transaction aborted, nothing was written and it is safe to retry: %s", Reason(cause))
	err.outcome = ErrAborted
	return err
}

// CommitFailed says what a failed COMMIT means for its callers. If a write fell short,
// the commit frame is incomplete and no recovery will accept it. Any other fault,
// as in a sync or in the WAL index, leaves a whole transaction that a recovery may find.
func CommitFailed(cause error) *Error {
	code := CodeOf(cause)
	if primary := code & 0xff; code == IOWrite || primary == Full || primary == Busy || primary == Constraint {
		return Aborted(cause)
	}
	err := New(code, "", "the commit may or may not have happened: %s", Reason(cause))
	err.outcome = ErrCommitUnknown
	return err
}

// CausedBy makes e match whatever cause matches.
func (e *Error) CausedBy(cause error) *Error {
	e.cause = cause
	return e
}

// CodeOf returns the extended result code of err, or Generic.
func CodeOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.ExtendedCode
	}
	return Generic
}

// Reason is the text of err for use inside another error.
func Reason(err error) string { return strings.TrimPrefix(err.Error(), "litepace: ") }

func (e *Error) Error() string {
	if e.bare {
		return e.text
	}
	if e.SQL == "" {
		return "litepace: " + e.Message
	}
	return "litepace: " + e.Message + ", in: " + Excerpt(e.SQL)
}

// Unwrap returns the error of the operating system or of a Scanner, if there was one.
func (e *Error) Unwrap() error { return e.cause }

// Is matches the package's sentinel errors by result code.
func (e *Error) Is(target error) bool {
	switch target {
	case ErrUnique:
		return e.ExtendedCode == unique || e.ExtendedCode == primaryKey || e.ExtendedCode == rowID
	case ErrForeignKey:
		// SQLite enforces RESTRICT with a hidden trigger and reports it as one.
		return e.ExtendedCode == ForeignKey || e.ExtendedCode == trigger && e.Message == ForeignKeyFailed
	case ErrConstraint:
		return e.Code == Constraint
	case ErrReadOnly:
		return e.Code == ReadOnly
	case ErrBusy:
		return e.Code == Busy
	}
	return target != nil && target == e.outcome
}

// Excerpt shortens SQL to one line for a message.
func Excerpt(sql string) string {
	const limit = 200
	short := strings.Join(strings.Fields(sql[:min(len(sql), 4*limit)]), " ")
	if len(short) > limit {
		return strings.ToValidUTF8(short[:limit], "") + "…"
	}
	return short
}
