// Package dataset builds the database that targets get copies of, and learns
// from it what a case needs: samples, right answers and row counts. It uses its
// own SQLite connection, never a target's.
package dataset

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/litepace/litepace/tool/internal/generate"
	"github.com/litepace/litepace/tool/internal/plan"
)

const maxConnMemory = 4 << 30

// Dataset is a finished database file, which nothing writes to.
type Dataset struct {
	Bytes int64
	// Rows is the value that :rows had in the setup, if any.
	Rows int64

	path    string
	seed    uint64
	samples map[string]*generate.Sample
}

// Build makes the database that data describes at path.
func Build(ctx context.Context, path string, data plan.Data, seed uint64) (*Dataset, error) {
	err := withConn(ctx, path, func(conn *sqlite3.Conn) error {
		if data.Database != "" {
			if err := restore(conn, data.Database); err != nil {
				return fmt.Errorf("copy %s: %w", data.Database, err)
			}
		}
		if err := setUp(conn, data, seed); err != nil {
			return fmt.Errorf("setup: %w", err)
		}
		// WAL mode stays with a file. Choosing it is up to each target.
		return conn.Exec("PRAGMA journal_mode = delete")
	})
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return &Dataset{Bytes: info.Size(), Rows: data.Rows, path: path, seed: seed, samples: map[string]*generate.Sample{}}, Sync(path)
}

func withConn(ctx context.Context, path string, use func(*sqlite3.Conn) error) error {
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, maxConnMemory), fileURI(path, ""))
	if err != nil {
		return err
	}
	conn.SetInterrupt(ctx)
	if err = fts5.Register(conn); err == nil {
		err = use(conn)
	}
	return errors.Join(err, conn.Close())
}

func fileURI(absolutePath, query string) string {
	return (&url.URL{Scheme: "file", Path: absolutePath, RawQuery: query}).String()
}

// restore uses SQLite's backup API, which sees commits that are still in the
// WAL and gives one snapshot of a database that is in use.
func restore(conn *sqlite3.Conn, original string) error {
	original, err := filepath.Abs(original)
	if err != nil {
		return err
	}
	return conn.Restore("main", fileURI(original, "mode=ro&_pragma=busy_timeout(5000)"))
}

func setUp(conn *sqlite3.Conn, data plan.Data, seed uint64) error {
	if err := errors.Join(seedRandom(conn, seed), conn.Exec("PRAGMA synchronous = off")); err != nil {
		return err
	}
	for script := data.Setup; script != ""; {
		stmt, rest, err := conn.Prepare(script)
		if err != nil {
			return err
		}
		if stmt == nil { // only comments were left
			break
		}
		if err := errors.Join(runSetupStatement(stmt, data.Rows), stmt.Close()); err != nil {
			return err
		}
		script = rest
	}
	if !conn.GetAutocommit() {
		return errors.New("a transaction is left open; end it with COMMIT")
	}
	return nil
}

func runSetupStatement(stmt *sqlite3.Stmt, rows int64) error {
	for i := 1; i <= stmt.BindCount(); i++ {
		if stmt.BindName(i) != ":rows" || rows == 0 {
			return errors.New("the only parameter is :rows, and it needs rows to be set")
		}
		if err := stmt.BindInt64(i, rows); err != nil {
			return err
		}
	}
	return stmt.Exec()
}

// seedRandom replaces SQLite's random functions, so that a seed fixes the data.
func seedRandom(conn *sqlite3.Conn, seed uint64) error {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	source := rand.NewChaCha8(key)
	longest := int64(conn.Limit(sqlite3.LIMIT_LENGTH, -1))
	return errors.Join(
		conn.CreateFunction("random", 0, sqlite3.INNOCUOUS, func(call sqlite3.Context, _ ...sqlite3.Value) {
			call.ResultInt64(int64(source.Uint64()))
		}),
		conn.CreateFunction("randomblob", 1, sqlite3.INNOCUOUS, func(call sqlite3.Context, args ...sqlite3.Value) {
			if args[0].Int64() > longest {
				call.ResultError(sqlite3.TOOBIG)
				return
			}
			blob := make([]byte, max(args[0].Int64(), 1))
			_, _ = source.Read(blob) // never fails
			call.ResultBlob(blob)
		}),
	)
}

// CountRows counts the rows of a table in the database at path.
func CountRows(ctx context.Context, path, table string) (count int64, err error) {
	err = withConn(ctx, path, func(conn *sqlite3.Conn) error {
		count, err = countRows(conn, table)
		return err
	})
	return count, err
}

func countRows(conn *sqlite3.Conn, table string) (count int64, err error) {
	err = eachRow(conn, "SELECT count(*) FROM "+sqlite3.QuoteIdentifier(table), func(row *sqlite3.Stmt) error {
		count = row.ColumnInt64(0)
		return nil
	})
	return count, err
}

func eachRow(conn *sqlite3.Conn, query string, visit func(row *sqlite3.Stmt) error) error {
	stmt, _, err := conn.Prepare(query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for stmt.Step() {
		if err := visit(stmt); err != nil {
			return err
		}
	}
	return stmt.Err()
}
