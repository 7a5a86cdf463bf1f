package userdb

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/ext/vec1"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

const (
	maxConnMemory = 4 << 30
	pagesPerStep  = 4096
)

// DropSamples removes the statistics that make SQLite compile a statement anew for each call.
// This build's ANALYZE gathers them, and those of Litepace and mattn do not.
const DropSamples = "DROP TABLE IF EXISTS sqlite_stat4; PRAGMA writable_schema = reset;"

// URI names the file at path, whatever characters that holds.
func URI(path, query string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + query
}

// With calls use with a connection that has the library's extensions, and that ctx interrupts.
func With(ctx context.Context, uri string, use func(*sqlite3.Conn) error) error {
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, maxConnMemory), uri)
	if err != nil {
		return err
	}
	conn.SetInterrupt(ctx)
	// Most builds of SQLite let views and triggers use virtual tables, and read "text" as a string where no column has that name.
	for _, option := range []sqlite3.DBConfig{sqlite3.DBCONFIG_TRUSTED_SCHEMA, sqlite3.DBCONFIG_DQS_DDL, sqlite3.DBCONFIG_DQS_DML} {
		_, optionErr := conn.Config(option, true)
		err = errors.Join(err, optionErr)
	}
	if err = errors.Join(err, fts5.Register(conn), rtree.Register(conn), vec1.Register(conn)); err == nil {
		err = use(conn)
	}
	return errors.Join(err, conn.Close())
}

// Copy writes one snapshot of conn's database to path, page for page.
func Copy(conn *sqlite3.Conn, path string) error {
	// Without an open read, each commit elsewhere would restart the copy.
	if err := conn.Exec("SAVEPOINT copy; PRAGMA schema_version"); err != nil {
		return err
	}
	backup, err := conn.BackupInit("main", URI(path, "_pragma=synchronous(off)"))
	for done := false; err == nil && !done; {
		done, err = backup.Step(pagesPerStep)
	}
	return errors.Join(err, backup.Close(), conn.Exec("RELEASE copy"))
}

// EachRow runs query with text arguments.
func EachRow(conn *sqlite3.Conn, query string, visit func(row *sqlite3.Stmt) error, args ...string) error {
	stmt, _, err := conn.Prepare(query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for i, arg := range args {
		if err := stmt.BindText(i+1, arg); err != nil {
			return err
		}
	}
	for stmt.Step() {
		if err := visit(stmt); err != nil {
			return err
		}
	}
	return stmt.Err()
}

// Integer runs a query whose answer is one number, or 0 without rows.
func Integer(conn *sqlite3.Conn, query string, args ...string) (n int64, err error) {
	err = EachRow(conn, query, func(row *sqlite3.Stmt) error {
		n = row.ColumnInt64(0)
		return nil
	}, args...)
	return n, err
}

// Message is SQLite's own text for err, without the driver's prefixes.
func Message(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
}

// Bind gives a parameter, counted from 1, its value.
func Bind(stmt *sqlite3.Stmt, param int, arg *sqlvalue.Value) error {
	switch arg.Type {
	case sqlvalue.Integer:
		return stmt.BindInt64(param, arg.Integer)
	case sqlvalue.Real:
		return stmt.BindFloat(param, arg.Real)
	case sqlvalue.Text:
		return stmt.BindText(param, arg.Text)
	case sqlvalue.Blob:
		return stmt.BindBlob(param, arg.Blob)
	default:
		return stmt.BindNull(param)
	}
}
