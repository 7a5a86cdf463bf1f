package dberr

import (
	"errors"
	"syscall"
)

// WithText notes SQLite's own words for e. It is a function, since Error's methods are public.
func WithText(e *Error, text string) *Error {
	e.text = text
	return e
}

// Bare returns err in the words of mattn/go-sqlite3, which programs compare
// with: SQLite's text, and the system's error. Failures that are only ours stay as they are.
func Bare(err error) error {
	e, ok := err.(*Error) //nolint:errorlint // a user's error around one is the user's
	if !ok {
		return err
	}
	bare := *e
	for inner := e; ok && bare.text == ""; inner, ok = errors.AsType[*Error](inner.cause) {
		bare.text = inner.text
	}
	errno, fromSystem := errors.AsType[syscall.Errno](e)
	switch {
	case e.ExtendedCode == StaleSnapshot:
		bare.text = "database is locked: the transaction has read rows that are out of date now; with _txlock=immediate it waits for its turn at Begin"
	case e.Code == Busy:
		bare.text = "database is locked"
	case e.Code == CantOpen && fromSystem:
		bare.text = "unable to open database file: " + errno.Error()
	case bare.text == "":
		return err
	case e.Code == IO && fromSystem:
		bare.text += ": " + errno.Error()
	}
	bare.bare = true
	return &bare
}
