package dataset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Try makes some calls of an operation that is one statement, and undoes them. It returns the first failure.
func (d *Dataset) Try(ctx context.Context, op workload.Operation, calls int) error {
	compiled, err := d.Compile(ctx, []plan.Group{{Clients: 1, Operations: []workload.Operation{op}}})
	if err != nil {
		return err
	}
	return withConn(ctx, d.path, func(conn *sqlite3.Conn) error {
		if err := conn.Exec("PRAGMA foreign_keys = on; BEGIN"); err != nil { // closing rolls it back
			return err
		}
		if err := tryCalls(conn, compiled.Job, calls); err != nil {
			return errors.New(userdb.Message(err))
		}
		violations, _, err := conn.Status(sqlite3.DBSTATUS_DEFERRED_FKS, false)
		if violations > 0 {
			return errors.New("FOREIGN KEY constraint failed")
		}
		return err
	})
}

func tryCalls(conn *sqlite3.Conn, job loadgen.Job, calls int) error {
	op, shared := job.Groups[0].Operations[0], &generate.Shared{Samples: job.Samples}
	var generators []generate.Generator
	for _, arg := range op.Args {
		generators = append(generators, generate.New(arg, shared))
	}
	stmt, _, err := conn.Prepare(op.Statement.SQL)
	if err != nil {
		return err
	}
	defer stmt.Close()
	source, args := generate.Source{Clients: 1, UnixMilli: time.Now().UnixMilli()}, make([]sqlvalue.Value, len(generators))
	source.Seed(job.Seed, 0, 0)
	for range calls {
		for i, generator := range generators {
			generator(&args[i], &source)
			if err := userdb.Bind(stmt, i+1, &args[i]); err != nil {
				return err
			}
		}
		var rows int64
		for stmt.Step() {
			rows++
		}
		if err := stmt.Reset(); err != nil {
			return err
		}
		if op.Check.Count && op.Statement.Columns > 0 && rows != op.Check.Want.Rows {
			return fmt.Errorf("a call got %d rows, not %d", rows, op.Check.Want.Rows)
		}
	}
	return nil
}
