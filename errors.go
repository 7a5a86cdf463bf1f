package litepace

import "github.com/litepace/litepace/internal/dberr"

// Error is a failure that has an SQLite result code. Calls return it unwrapped, as a *Error:
//
//	Code         int    // the primary result code, https://sqlite.org/rescode.html
//	ExtendedCode int    // the extended result code
//	Message      string // what happened
//	SQL          string // the statement, if there was one
//
// A call that its context ended returns the context's error instead.
type Error = dberr.Error

// Match these with [errors.Is].
var (
	// ErrUnique is a violated UNIQUE or PRIMARY KEY constraint.
	ErrUnique = dberr.ErrUnique
	// ErrForeignKey is a violated foreign key, deferred or not.
	ErrForeignKey = dberr.ErrForeignKey
	// ErrConstraint is any violated constraint.
	ErrConstraint = dberr.ErrConstraint
	// ErrReadOnly is a write inside [DB.Read], or to a database that was opened read-only.
	ErrReadOnly = dberr.ErrReadOnly
	// ErrBusy is a wait that outlasted the busy timeout. The message names what was waited for.
	ErrBusy = dberr.ErrBusy
	// ErrNested is a write through the DB with the context of one of its own write callbacks.
	ErrNested = dberr.ErrNested
	// ErrAborted means that the transaction was rolled back through no fault of
	// the statement at hand. Nothing was written, and the call is safe to retry.
	ErrAborted = dberr.ErrAborted
	// ErrCommitUnknown is a storage fault so late in a commit that the write may have happened.
	// It is also a context that ended as a Query of [DB.SQL] committed its write.
	ErrCommitUnknown = dberr.ErrCommitUnknown
	// ErrClosed is a call on a closed DB, or on its [DB.SQL] handle.
	ErrClosed = dberr.ErrClosed
)
