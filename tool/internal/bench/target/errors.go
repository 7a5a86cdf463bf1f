package target

import (
	"errors"
	"fmt"
)

// ErrorKind groups failed operations in a way that is the same for all drivers.
type ErrorKind string

// The kinds of failure.
const (
	Busy          ErrorKind = "busy"
	Constraint    ErrorKind = "constraint"
	DiskFull      ErrorKind = "disk full"
	Aborted       ErrorKind = "aborted"
	Timeout       ErrorKind = "timeout"
	CommitUnknown ErrorKind = "commit unknown"
	WrongAnswer   ErrorKind = "wrong answer"
	Unsupported   ErrorKind = "unsupported"
	Other         ErrorKind = "other"
)

// Cannot returns an error that says what a driver cannot do, and matches [errors.ErrUnsupported].
func Cannot(format string, args ...any) error { return inability(fmt.Sprintf(format, args...)) }

type inability string

func (i inability) Error() string { return string(i) }
func (inability) Unwrap() error   { return errors.ErrUnsupported }

// CannotCompile is for SQL that the engine's own SQLite accepted, and a driver's did not.
func CannotCompile(err error) error { return Cannot("its build of SQLite refuses the SQL: %v", err) }

var errPartly = errors.New("after earlier rows were committed")

// Partly marks the failure of a call of which a part may have been committed.
func Partly(err error) error { return fmt.Errorf("%w, %w", err, errPartly) }

// KindOf classifies an error of a driver's.
func KindOf(err error, driver Driver) ErrorKind {
	if errors.Is(err, errors.ErrUnsupported) {
		return Unsupported
	}
	if errors.Is(err, errWrongAnswer) {
		return WrongAnswer
	}
	if errors.Is(err, errPartly) {
		return CommitUnknown
	}
	return driver.Classify(err)
}

// InDoubt reports whether a write that failed this way may have committed.
func (k ErrorKind) InDoubt() bool { return k == Timeout || k == CommitUnknown }

// KindOfCode classifies a primary or extended SQLite result code.
// See https://sqlite.org/rescode.html.
func KindOfCode(code int) ErrorKind {
	const abort, busy, locked, full, constraint = 4, 5, 6, 13, 19
	switch code & 0xff {
	case abort:
		return Aborted
	case busy, locked:
		return Busy
	case full:
		return DiskFull
	case constraint:
		return Constraint
	default:
		return Other
	}
}
