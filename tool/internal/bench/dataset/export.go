package dataset

import (
	"context"
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Columns names the columns of a table, or none if there is no such table.
func (d *Dataset) Columns(ctx context.Context, table string) (columns []string, err error) {
	err = withConn(ctx, d.path, func(conn *sqlite3.Conn) error {
		return userdb.EachRow(conn, "SELECT name FROM pragma_table_xinfo("+sqlite3.Quote(table)+")", func(row *sqlite3.Stmt) error {
			columns = append(columns, row.ColumnText(0))
			return nil
		})
	})
	return columns, err
}

// EachRow visits a table's values of those columns.
func (d *Dataset) EachRow(ctx context.Context, table string, columns []string, visit func([]any) error) error {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = sqlite3.QuoteIdentifier(column)
	}
	values := make([]any, len(columns))
	return withConn(ctx, d.path, func(conn *sqlite3.Conn) error {
		return userdb.EachRow(conn, "SELECT "+strings.Join(quoted, ", ")+" FROM "+sqlite3.QuoteIdentifier(table), func(row *sqlite3.Stmt) error {
			clear(values)
			if err := row.Columns(values...); err != nil {
				return err
			}
			return visit(values)
		})
	})
}

// RestoreTo puts the data back into a copy that an idle worker has open, and empties its WAL.
func (d *Dataset) RestoreTo(ctx context.Context, path string) error {
	return withConn(ctx, path, func(conn *sqlite3.Conn) error {
		if err := conn.Restore("main", userdb.URI(d.path, "mode=ro")); err != nil {
			return err
		}
		return conn.Exec("PRAGMA wal_checkpoint(RESTART)")
	})
}

// Count runs a query whose answer is one integer, on the data.
func (d *Dataset) Count(ctx context.Context, query string) (int64, error) {
	return Count(ctx, d.path, query)
}

// Count runs a query whose answer is one integer, on the database at path.
func Count(ctx context.Context, path, query string) (count int64, err error) {
	err = withConn(ctx, path, func(conn *sqlite3.Conn) error {
		if err := conn.Exec("PRAGMA query_only = on"); err != nil {
			return err
		}
		answers := 0
		err := userdb.EachRow(conn, query, func(row *sqlite3.Stmt) error {
			if answers++; answers > 1 || row.ColumnCount() != 1 || row.ColumnType(0) != sqlite3.INTEGER {
				return errNotACount
			}
			count = row.ColumnInt64(0)
			return nil
		})
		if err == nil && answers == 0 {
			return errNotACount
		}
		return err
	})
	return count, err
}

var errNotACount = errors.New("it must return one integer, as SELECT count(*) does")
