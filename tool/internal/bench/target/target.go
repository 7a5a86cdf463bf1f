// Package target defines what is measured: a driver, opened in one particular
// way. A worker implements [Driver]; a [Config] says how to open it.
package target

import (
	"context"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Driver is the part of a worker that knows one database package.
type Driver interface {
	// Module returns the path of the Go module under test.
	Module() string
	// Open opens the database file at path. Open, Bind and a Call all say
	// what the driver cannot do with an error from [Cannot].
	Open(ctx context.Context, path string, config Config) (DB, error)
	// Classify says what kind of failure a [Call] returned.
	Classify(err error) ErrorKind
}

// DB is an open database.
type DB interface {
	// Bind returns a call for the client of that number, which runs one call at a time.
	// Bind itself is never called concurrently.
	Bind(client int, statement Statement) (Call, error)
	// Describe reads the version and the settings back from every connection, once all calls are bound.
	Describe(ctx context.Context) (Description, error)
	Close() error
}

// A Call runs one operation. It must not keep args.
type Call func(ctx context.Context, args []sqlvalue.Value) (Answer, error)

// Answer is what a call got back, in a form that is cheap to check.
type Answer struct {
	// Rows counts the rows returned or, if the statement has no result, changed.
	Rows int64
	// Sum adds up the digests of the rows returned.
	Sum uint64
}

// Kind is the way in which an application would run a statement.
type Kind string

// The kinds of statement. Batch, Bulk, Repeat and Arrays get the arguments of all their
// repetitions, one after another.
const (
	Lookup Kind = "lookup" // scan the first row; none is an answer, not an error
	Query  Kind = "query"  // scan every row into a slice
	Exec   Kind = "exec"   // no result
	Batch  Kind = "batch"  // Exec, repeated in one transaction
	Bulk   Kind = "bulk"   // a Batch of row structs written to Table, by a bulk API if there is one
	Repeat Kind = "repeat" // a Batch in which each repetition is sent as a lone Exec would be
	Arrays Kind = "arrays" // one Exec, with an array of all repetitions' values for each parameter

	// Transaction runs the Steps in one transaction. Its SQL is only for display.
	Transaction Kind = "transaction"
)

// Statement is an operation's SQL, with what SQLite says about it.
type Statement struct {
	// Name is that of the operation.
	Name    string
	Kind    Kind
	SQL     string
	Params  int
	Columns int
	Writes  bool
	// Table is the table that the statement inserts into, if any, or that a Bulk updates.
	Table string
	// Updates says that a Bulk updates rows by their primary key, and inserts none.
	Updates bool
	// Row names one of [rowtypes.Shapes], or is empty for []any.
	Row string
	// Digest selects the columns that go into [Answer.Sum].
	Digest rowtypes.Column
	// AfterCopy does an Arrays statement's work on PostgreSQL, from the temporary table args.
	AfterCopy string
	// Model names what the statement does, for an ORM that writes its own SQL.
	Model string
	// Work is how many steps of its own the caller computes before each call.
	Work  int64
	Steps []Step
}

// Caller is the part of one client's state for one statement that all drivers have.
type Caller struct {
	Statement
	// Boxed has room for the arguments of one row.
	Boxed []any
	// Result gathers the rows, each of which is scanned into Fields.
	Result rowtypes.Collector
	Fields []any
}

// NewCaller returns the state for one client's calls of a statement.
func NewCaller(statement Statement) Caller {
	result := rowtypes.NewCollector(statement.Row, statement.Columns)
	return Caller{statement, make([]any, statement.Params), result, result.Fields()}
}
