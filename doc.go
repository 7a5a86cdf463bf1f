// Package litepace makes SQLite a server database with nothing to tune, and needs no cgo.
//
// [Open] a file once and share the [DB] between all goroutines. Read with [Get], [Select]
// and [Each]; write with [DB.Exec], [InsertMany] and [UpdateMany]; group statements with
// [DB.Write] and [DB.Read]. SQLite itself decides whether a statement goes to a reader
// or to the writer, and callers that wait for the writer share one commit.
// [Watch] repeats a query whenever its rows change.
//
// A write that returns nil is committed. Any error but [ErrCommitUnknown] means that
// nothing of that call was written. A read sees every commit that was acknowledged before
// it began, by this process or another.
//
// # Arguments
//
// Parameters are ?, ?NNN and $NNN by position, or :name, @name and $name with
// [database/sql.Named]. Too few or too many arguments are an error. An argument is nil,
// a number, a bool, a string, a byte slice or array, a [time.Time], a
// [database/sql/driver.Valuer], or a pointer to one of those.
//
// # Rows
//
// A row is read into a scalar, a [database/sql.Scanner], a []any, or a struct whose fields
// match the columns by `db` tag or by name, ignoring case and underscores. A column with no
// field is an error, and so is a value that does not fit its field exactly, NULL included.
package litepace
