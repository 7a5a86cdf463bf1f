package sqldriver

import (
	"context"
	"database/sql/driver"

	"github.com/litepace/litepace/internal/dberr"
)

// statement is only its text: the connections behind the backend cache what they compile.
type statement struct {
	c     *connection
	query string
}

func (c *connection) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *connection) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.runner().Check(ctx, query); err != nil {
		return nil, final(err)
	}
	return statement{c, query}, nil
}

func (s statement) Close() error { return nil }

// NumInput leaves the count to the backend, which knows of names and scripts.
func (s statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.c.ExecContext(ctx, s.query, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.c.QueryContext(ctx, s.query, args)
}

// The interface demands these two, but database/sql calls the ones above.

func (s statement) Exec([]driver.Value) (driver.Result, error) {
	return nil, dberr.New(dberr.Misuse, s.query, "use ExecContext")
}

func (s statement) Query([]driver.Value) (driver.Rows, error) {
	return nil, dberr.New(dberr.Misuse, s.query, "use QueryContext")
}
