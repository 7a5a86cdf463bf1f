// Package dataset builds the database that targets get copies of, and learns
// from it what a case needs: samples, right answers and row counts. It uses its
// own SQLite connection, never a target's.
package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Dataset is a finished database file, which nothing writes to.
type Dataset struct {
	Bytes int64
	// Rows is the value that :rows had in the setup, if any.
	Rows int64

	path    string
	seed    uint64
	samples map[string]*generate.Sample
	// These are filled when first needed.
	schema    *schema.Schema
	tableRows map[string]int64
}

// Build makes the database that data describes at path.
func Build(ctx context.Context, path string, data plan.Data, seed uint64) (*Dataset, error) {
	if data.Database != "" {
		err := userdb.Read(ctx, data.Database, func(conn *sqlite3.Conn, _ userdb.File) error { return userdb.Copy(conn, path) })
		if err != nil {
			return nil, data.Place.Key("database").Wrap(fmt.Errorf("database %s: %w", data.Database, err))
		}
	}
	err := withConn(ctx, path, func(conn *sqlite3.Conn) error {
		if err := setUp(conn, data, seed); err != nil {
			return err
		}
		// WAL mode stays with a file. Choosing it is up to each target.
		return conn.Exec("PRAGMA journal_mode = delete")
	})
	if err != nil {
		return nil, err
	}
	return finished(path, data.Rows, seed)
}

func finished(path string, rows int64, seed uint64) (*Dataset, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return &Dataset{Bytes: info.Size(), Rows: rows, path: path, seed: seed, samples: map[string]*generate.Sample{}, tableRows: map[string]int64{}}, Sync(path)
}

func withConn(ctx context.Context, path string, use func(*sqlite3.Conn) error) error {
	return userdb.With(ctx, userdb.URI(path, ""), use)
}

func setUp(conn *sqlite3.Conn, data plan.Data, seed uint64) error {
	if err := errors.Join(seedRandom(conn, seed), conn.Exec("PRAGMA synchronous = off")); err != nil {
		return err
	}
	place := data.Place.Key("setup").Named("setup")
	for script := data.Setup; !sqltext.Empty(script); {
		stmt, rest, err := conn.Prepare(script)
		if err == nil && stmt == nil {
			err = errors.New("it has a NUL character")
		}
		if err == nil {
			err = cmp.Or(runSetupStatement(stmt, data.Rows), stmt.Close())
		}
		if err != nil {
			return explainSQL(conn, place, data.Setup, len(data.Setup)-len(script), err)
		}
		script = rest
	}
	if !conn.GetAutocommit() {
		return place.Wrap(errors.New("a transaction is left open; end it with COMMIT"))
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

func countRows(conn *sqlite3.Conn, table string) (int64, error) {
	return userdb.Integer(conn, "SELECT count(*) FROM "+sqlite3.QuoteIdentifier(table))
}
