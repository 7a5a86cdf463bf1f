package direct

import (
	"context"
	"slices"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// caller is one client's state for one statement.
type caller struct {
	target.Caller
	prepared bool
}

func (d *db) newCaller(statement target.Statement) *caller {
	return &caller{Caller: target.NewCaller(statement), prepared: d.config.Prepared}
}

func (d *db) Bind(client int, statement target.Statement) (target.Call, error) {
	if statement.Kind == target.Transaction {
		return d.bindTransaction(client, statement)
	}
	p, err := d.poolFor(client, statement)
	if err != nil {
		return nil, err
	}
	c := d.newCaller(statement)

	var run func(*conn, []sqlvalue.Value) (target.Answer, error)
	if statement.Kind == target.Repeat && c.prepared {
		statement.Kind = target.Batch
	}
	switch statement.Kind {
	case target.Lookup, target.Query, target.Exec:
		run = c.single
	case target.Batch, target.Bulk:
		run = func(conn *conn, args []sqlvalue.Value) (target.Answer, error) {
			return c.batch(conn, d.config.Begin(), args)
		}
	default:
		return nil, target.Cannot("it has no call for a %s statement", statement.Kind)
	}
	return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
		conn, err := p.take(ctx)
		if err != nil {
			return target.Answer{}, err
		}
		answer, err := run(conn, args)
		p <- conn
		return answer, err
	}, nil
}

func (c *caller) single(conn *conn, args []sqlvalue.Value) (answer target.Answer, err error) {
	err = conn.use(c.SQL, c.prepared, func(stmt Stmt) error {
		if err := bind(stmt, args); err != nil {
			return err
		}
		switch c.Kind {
		case target.Lookup:
			answer, err = c.lookup(stmt)
		case target.Query:
			answer, err = c.query(stmt)
		default:
			err = stepOnce(stmt)
			answer.Rows = conn.Changes()
		}
		return err
	})
	return answer, err
}

func (c *caller) lookup(stmt Stmt) (target.Answer, error) {
	if row, err := stmt.Step(); !row {
		return target.Answer{}, err
	}
	c.scan(stmt)
	return target.Answer{Rows: 1, Sum: c.Result.Digest(c.Digest)}, nil
}

func (c *caller) query(stmt Stmt) (target.Answer, error) {
	for {
		if row, err := stmt.Step(); !row {
			count, sum := c.Result.Take(c.Digest)
			return target.Answer{Rows: count, Sum: sum}, err
		}
		c.scan(stmt)
		c.Result.Keep()
	}
}

func (c *caller) batch(conn *conn, begin string, args []sqlvalue.Value) (answer target.Answer, err error) {
	err = conn.transact(begin, func() error {
		return conn.use(c.SQL, c.prepared, func(stmt Stmt) error {
			for row := range slices.Chunk(args, c.Params) {
				if err := bind(stmt, row); err != nil {
					return err
				}
				if err := stepOnce(stmt); err != nil {
					return err
				}
				answer.Rows += conn.Changes()
				if err := stmt.Reset(); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return answer, err
}

func bind(stmt Stmt, args []sqlvalue.Value) error {
	for i := range args {
		if err := stmt.Bind(i+1, &args[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *caller) scan(stmt Stmt) {
	for column, field := range c.Fields {
		switch field := field.(type) {
		case *int64:
			*field = stmt.ColumnInt64(column)
		case *string:
			*field = stmt.ColumnText(column)
		case *[]byte:
			*field = stmt.Blob(column)
		case *any:
			*field = columnValue(stmt, column)
		}
	}
}

func columnValue(stmt Stmt, column int) any {
	switch stmt.Type(column) {
	case sqlvalue.Integer:
		return stmt.ColumnInt64(column)
	case sqlvalue.Real:
		return stmt.ColumnFloat(column)
	case sqlvalue.Text:
		return stmt.ColumnText(column)
	case sqlvalue.Blob:
		return stmt.Blob(column)
	default:
		return nil
	}
}

// TypeOfCode converts one of https://sqlite.org/c3ref/c_blob.html, which run from 1 to 5 with NULL last.
func TypeOfCode(code int) sqlvalue.Type { return sqlvalue.Type(code % 5) }

// Binder is how crawshaw's statements bind, and those of its descendant zombiezen: Step reports any error.
type Binder interface {
	BindInt64(param int, v int64)
	BindFloat(param int, v float64)
	BindText(param int, v string)
	BindBytes(param int, v []byte)
	BindNull(param int)
}

// BindWith binds arg through a [Binder].
func BindWith(stmt Binder, param int, arg *sqlvalue.Value) {
	switch arg.Type {
	case sqlvalue.Integer:
		stmt.BindInt64(param, arg.Integer)
	case sqlvalue.Real:
		stmt.BindFloat(param, arg.Real)
	case sqlvalue.Text:
		stmt.BindText(param, arg.Text)
	case sqlvalue.Blob:
		stmt.BindBytes(param, arg.Blob)
	default:
		stmt.BindNull(param)
	}
}
