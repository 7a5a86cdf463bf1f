package sqldriver

import (
	"context"
	"database/sql/driver"
)

// statement is only its text: the connections behind the backend cache what they compile.
type statement struct {
	c      *Conn
	query  string
	inputs int
}

func (c *Conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *Conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.runner().Check(ctx, query); err != nil {
		return nil, c.final(err)
	}
	// The backend knows of names and scripts, so the count is left to it.
	return c.Statement(query, -1), nil
}

// Statement returns query as a prepared statement that takes so many arguments.
func (c *Conn) Statement(query string, inputs int) driver.Stmt { return statement{c, query, inputs} }

func (s statement) Close() error { return nil }

func (s statement) NumInput() int { return s.inputs }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.c.ExecContext(ctx, s.query, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.c.QueryContext(ctx, s.query, args)
}

// The interface demands these two, and wrappers of drivers may call them.

func (s statement) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), inOrder(args))
}

func (s statement) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), inOrder(args))
}

// Exec is for a wrapper that knows only [driver.Execer]. It would otherwise prepare a script, and lose all but its start.
func (c *Conn) Exec(query string, args []driver.Value) (driver.Result, error) {
	return c.ExecContext(context.Background(), query, inOrder(args))
}

// Query is for one that knows only [driver.Queryer].
func (c *Conn) Query(query string, args []driver.Value) (driver.Rows, error) {
	return c.QueryContext(context.Background(), query, inOrder(args))
}

func inOrder(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}
