package litepace

import (
	"context"
	"math/bits"

	"github.com/litepace/litepace/internal/bulk"
	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/scan"
	"github.com/litepace/litepace/internal/value"
)

// BulkOption changes what [InsertMany] or [UpdateMany] does.
type BulkOption struct{ apply func(*bulk.Options) }

// Key names the columns that identify a row. For [UpdateMany] the default is the primary key.
// For a conflict option the default is every unique index.
func Key(columns ...string) BulkOption {
	return BulkOption{func(o *bulk.Options) { o.Key = columns }}
}

// Columns names the only columns to insert or update. The default is one for each field.
func Columns(columns ...string) BulkOption {
	return BulkOption{func(o *bulk.Options) { o.Columns = columns }}
}

// OnConflictUpdate makes [InsertMany] update the row that a new one conflicts with:
// the named columns, or by default every inserted column that is not part of a key.
func OnConflictUpdate(columns ...string) BulkOption {
	return BulkOption{func(o *bulk.Options) { o.Update, o.Updated = true, columns }}
}

// OnConflictIgnore makes [InsertMany] skip rows that conflict with a unique index.
// Other constraints still fail the call.
func OnConflictIgnore() BulkOption {
	return BulkOption{func(o *bulk.Options) { o.Ignore = true }}
}

// InsertMany inserts all rows or none, and returns how many it inserted or updated.
// T is a struct or a pointer to one, and each of its fields needs a column.
// A zero in an INTEGER PRIMARY KEY lets SQLite choose the key.
func InsertMany[T any](ctx context.Context, q Querier, table string, rows []T, options ...BulkOption) (int64, error) {
	return writeMany(ctx, q, caller.Method("InsertMany"), (*bulk.Table).Insert, table, rows, options)
}

// UpdateMany updates, for each of rows, the row of the table with the same key. It updates
// all or none, and returns how many it found. T is as for [InsertMany].
func UpdateMany[T any](ctx context.Context, q Querier, table string, rows []T, options ...BulkOption) (int64, error) {
	return writeMany(ctx, q, caller.Method("UpdateMany"), (*bulk.Table).Update, table, rows, options)
}

type bulkBuilder func(*bulk.Table) (*bulk.Statement, error)

func writeMany[T any](ctx context.Context, q Querier, call caller.Call, build bulkBuilder, table string, rows []T, options []BulkOption) (int64, error) {
	refuse := func(err error) error {
		return dberr.New(dberr.Mismatch, "", "%s on table %s: %w", call.Name(), table, err)
	}
	sources, err := scan.Sources[T]()
	if err != nil {
		return 0, refuse(err)
	}
	var chosen bulk.Options
	for _, option := range options {
		if option.apply != nil {
			option.apply(&chosen)
		}
	}
	var affected int64
	work := func(ctx context.Context, tx *Tx) error {
		var columns []conn.TableColumn
		if err := tx.use(ctx, func(c *conn.Conn) (err error) {
			columns, err = c.TableColumns(table)
			return err
		}); err != nil {
			return err
		}
		matched, err := bulk.Match(table, columns, sources, chosen)
		if err != nil {
			return refuse(err)
		}
		statement, err := build(matched)
		if err != nil {
			return refuse(err)
		}
		span := tx.db.startSpan(tx, call.Name(), statement.SQL(1))
		affected, err = writeRows(ctx, tx, statement, rows)
		span.end(ctx, affected, err)
		return err
	}
	const manyRows = 1000
	if db, tx := q.target(); tx != nil {
		err = tx.Write(ctx, work)
	} else if tx, err = db.beginWrite(ctx, call, len(rows) > manyRows); err == nil {
		tx.span = nil // the statement's event stands for the call
		err = tx.run(ctx, work)
	}
	if err != nil {
		return 0, err
	}
	return affected, nil
}

func writeRows[T any](ctx context.Context, tx *Tx, statement *bulk.Statement, rows []T) (affected int64, err error) {
	args := value.Args{Values: make([]value.Value, 0, min(len(rows), statement.MaxRows)*len(statement.Columns))}
	query, queryRows := "", 0
	for next := 0; next < len(rows); next += queryRows {
		// Powers of two for what is left over, so that a few cached statements serve every length.
		if n := min(statement.MaxRows, 1<<(bits.Len(uint(len(rows)-next))-1)); n != queryRows {
			query, queryRows = statement.SQL(n), n
		}
		args.Values = args.Values[:0]
		for i := next; i < next+queryRows; i++ {
			if args.Values, err = bulk.AppendRow(args.Values, statement, &rows[i]); err != nil {
				return 0, dberr.New(dberr.Mismatch, statement.SQL(1), "rows[%d]: %w", i, err)
			}
		}
		if err := tx.use(ctx, func(c *conn.Conn) error {
			result, err := c.Exec(query, &args)
			affected += result.RowsAffected
			return err
		}); err != nil {
			return 0, err
		}
	}
	return affected, nil
}
