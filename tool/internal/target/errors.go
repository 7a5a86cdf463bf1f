package target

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
	Other         ErrorKind = "other"
)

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
