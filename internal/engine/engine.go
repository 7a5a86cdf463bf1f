// Package engine says what a build of SQLite must do for the library. Package pure is the one
// that needs no cgo, package c the other, and package enginetest holds both to this contract.
//
// A call into C is dear, so the interface is shaped for few of them: one call binds,
// steps and resets, rows come in batches, and what is asked often is known without a call.
//
// A Conn and its statements have one user at a time. Their callbacks run on that user's goroutine.
package engine

import (
	"context"
	"math"
	"time"

	"github.com/litepace/litepace/internal/value"
)

// Engine is one build of SQLite.
type Engine interface {
	// Name is for messages. Two engines of one name may open the same file in one process.
	Name() string
	// Open returns a connection on which double quotes may hold text, the schema may use SQLite's own features,
	// nothing checkpoints by itself, and no bound value is looked up in the samples of ANALYZE.
	Open(ctx context.Context, config Config) (Conn, error)
	// NewMemory returns an empty database in memory, whose readers do not block its writer.
	NewMemory() (Memory, error)
	// MapBytes is how much of a file may be mapped though the user has not asked for that.
	MapBytes() int
	// Hold takes the lock that every connection has on a file in WAL mode, without the memory of one.
	// Others then see that the file is in use, and leave its WAL in place. It may fail with [errors.ErrUnsupported].
	Hold(path string) (release func(), err error)
}

// Memory is a database without a file.
type Memory interface {
	// Free gives the memory back, once its connections have closed.
	Free()
}

// Location is where a database is: in Memory unless that is nil, or else at an absolute Path.
type Location struct {
	Path   string
	Memory Memory
}

// Config says how to open a connection.
type Config struct {
	Location
	ReadOnly, Create, Immutable bool
	// BusyTimeout is the wait for a lock, until PRAGMA busy_timeout sets another.
	BusyTimeout time.Duration
	// Bare leaves out the extensions, for a connection that runs no queries.
	Bare bool
	// SpillTo is the last directory that temporary files try. It may be empty.
	SpillTo string
	// MemoryBytes is the most that the connection may allocate, beside [Engine.MapBytes] if it is ReadOnly.
	MemoryBytes int64
	// Admit, unless it is nil, may refuse a file before an engine opens it whose Close would drop the locks of another.
	Admit func(path string) error
	// Stopped is asked before and during a statement, and while it waits for a lock.
	// If it says so, the statement fails as interrupted or busy.
	Stopped func() bool
}

// Conn is one connection. After an [Error] that is Fatal, only Abandon may be called.
type Conn interface {
	// Prepare compiles the first statement of sql, and returns the text behind it.
	// The Stmt is nil if there is no statement. Authorize may be nil.
	Prepare(sql string, authorize Authorizer) (stmt Stmt, tail string, err error)
	// CopyTo writes one snapshot into an empty database. No transaction may be open.
	CopyTo(target Location) error
	Define(f Function) error
	// DefineCollation's compare must not keep its strings. If it panics, nothing commits and the error is Fatal.
	DefineCollation(name string, compare func(a, b string) int) error
	// WatchRows has note told of each row that is inserted or updated in a table with rowids.
	WatchRows(note func(table string, rowID int64))
	Set(flag Flag, on bool) error

	InTransaction() bool
	// Writable reports whether the operating system lets the connection write its file.
	Writable() bool
	// ViolatesDeferredKeys reports whether a COMMIT would fail for a foreign key.
	ViolatesDeferredKeys() bool
	// Changes returns what SQL's changes() and total_changes() would.
	Changes() (last, total int64)
	LastInsertID() int64
	SetLastInsertID(id int64)
	CacheMisses() int
	// Cramped is 0, unless a lack of address space has left the connection with only so many bytes in all.
	Cramped() int64
	// Trim gives back memory that a large statement has left unused. It reports false if only Close can.
	Trim() bool

	// FindWAL must come before the four methods below, once the database has been read in WAL mode.
	FindWAL() error
	// WALIndex returns the header of the WAL index, which other processes write too, or nil.
	// It must be read atomically, and not after Close: https://sqlite.org/walformat.html#the_wal_index_header
	WALIndex() *[6]uint64
	// SharePages lets a ReadOnly connection use one cache of that size with the file's others, which
	// outlasts commits. It is how an engine that maps nothing reads without system calls.
	SharePages(bytes int64, pageBytes int)
	// JoinWALWrites is on for the length of a COMMIT, whose writes to the WAL then become few.
	JoinWALWrites(on bool)
	// WALExtent is how far into the WAL the connection has written since the previous call.
	WALExtent() int64
	// Checkpoint counts frames, which are negative if another process is running a checkpoint.
	// It waits up to wait for each lock, and so does the connection from then on.
	Checkpoint(mode CheckpointMode, wait time.Duration) (used, copied int, err error)

	// Close closes the statements too, and rolls back. Unless it succeeds, Abandon must follow.
	Close() error
	// Abandon frees the connection's locks and memory, whatever state it is in.
	Abandon()
}

// Stmt is a compiled statement. Its args have a value for each parameter, and are not kept.
type Stmt interface {
	ReadOnly() bool
	// Params returns each parameter's name with its prefix, which is empty for a plain "?".
	Params() []string
	// Compiles is how often SQLite has compiled the statement again.
	Compiles() int
	// Columns can change with Compiles.
	Columns() []value.Column

	// Run steps the statement to its end.
	Run(args *value.Args) error
	// Change is Run for an INSERT, UPDATE or DELETE. With readsID the statement sees the
	// connection's last inserted rowid, which is then the InsertID if it inserts nothing.
	Change(args *value.Args, readsID bool) (Effect, error)
	// Fetch returns the next rows, and starts with args unless the statement is running.
	// It steps for at most limit rows. With last, no more will be asked for once it has found those.
	// An error comes after the rows that are returned with it.
	Fetch(args *value.Args, limit int, last bool) (Batch, error)
	// Reset must follow the last Fetch. It reports the failure of a write whose rows were not all read.
	Reset() error
	Close() error
}

// Effect is what a statement did. InsertID is 0 if it inserted no row that has a rowid.
type Effect struct{ Changes, InsertID int64 }

// Batch is rows, end to end. They may be in C's memory, so they must not be written to,
// and last until the next Fetch, Run, Change or Reset on their connection.
type Batch struct {
	Cells []value.Value
	Rows  int
	Done  bool // SQLite has said that there are no more
}

// NoInsertID is the last inserted rowid while [Stmt.Change] waits to see one. SQLite keeps
// the previous rowid when a statement inserts nothing, and 0 is a rowid that people use.
const NoInsertID = math.MinInt64 + 0x5eed_1ace

// FrameHeaderBytes precedes each page in the WAL: https://sqlite.org/fileformat.html#walformat
const FrameHeaderBytes = 24

// SlackBytes is how much more than it needs a connection may keep after [Conn.Trim].
const SlackBytes = 8 << 20

// ListTable is a table-valued function over a bound list. With it one
// statement serves lists of every length, beyond SQLite's limit on parameters.
const ListTable = "litepace_list"

// Flag is an option of a connection: https://sqlite.org/c3ref/c_dbconfig_defensive.html
type Flag int

// These have SQLite's numbers.
const (
	NoCheckpointOnClose Flag = 1006
	AttachForWriting    Flag = 1021
)

// CheckpointMode is how much a checkpoint does: https://sqlite.org/c3ref/wal_checkpoint_v2.html
type CheckpointMode int

// These have SQLite's numbers.
const (
	Passive  CheckpointMode = 0
	Restart  CheckpointMode = 2
	Truncate CheckpointMode = 3
)
