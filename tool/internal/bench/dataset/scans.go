package dataset

import (
	"context"
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// largeTableRows is where a scan takes some twenty times as long as a search.
const largeTableRows = 1000

// LargeScans returns, by their names, the rows of the large tables that a statement reads from end to end.
func (d *Dataset) LargeScans(ctx context.Context, statement target.Statement) (scans map[string]int64, err error) {
	statements := []target.Statement{statement}
	if statement.Kind == target.Transaction {
		statements = nil
		for i, step := range statement.Steps {
			if i == 0 || step.Number != statement.Steps[i-1].Number {
				statements = append(statements, step.Statement)
			}
		}
	}
	err = withConn(ctx, d.path, func(conn *sqlite3.Conn) (err error) {
		if d.schema == nil {
			if d.schema, err = schema.Load(conn); err != nil {
				return err
			}
		}
		for _, s := range statements {
			tables, err := scannedBy(conn, d.schema, s)
			for _, table := range tables {
				if _, known := d.tableRows[table]; !known && err == nil {
					d.tableRows[table], err = countRows(conn, table)
				}
				if rows := d.tableRows[table]; rows >= largeTableRows {
					if scans == nil {
						scans = map[string]int64{}
					}
					scans[table] = rows
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return scans, err
}

func scannedBy(conn *sqlite3.Conn, s *schema.Schema, statement target.Statement) ([]string, error) {
	// Text for every argument lets LIKE use an index where it has one.
	q := queryplan.Query{SQL: statement.SQL, Args: slices.Repeat([]sqlvalue.Value{sqlvalue.Of("a")}, statement.Params)}
	plan, planErr := queryplan.Explain(conn, s, q)
	access, err := queryplan.AccessOf(conn, q)
	if len(plan.Scans) == 0 && !statement.Writes { // the loop ends early, as for max or LIMIT
		access.Scans = nil
	}
	return access.Scans, errors.Join(planErr, err)
}
