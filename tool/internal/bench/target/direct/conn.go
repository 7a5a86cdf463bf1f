package direct

import (
	"context"
	"errors"
)

// conn is a connection with the statements that it keeps.
type conn struct {
	Conn
	statements map[string]Stmt
	watched    <-chan struct{}
}

// take waits for a connection, which the caller must send back.
func (p pool) take(ctx context.Context) (c *conn, err error) {
	select {
	case c = <-p:
	default:
		select {
		case c = <-p:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.watch(ctx)
	return c, nil
}

// watch spares a connection that stays with one caller the goroutine that some drivers start.
func (c *conn) watch(ctx context.Context) {
	if done := ctx.Done(); done != c.watched {
		c.Watch(ctx)
		c.watched = done
	}
}

// use runs fn on the compiled SQL. With keep, it is compiled once for this connection.
func (c *conn) use(sql string, keep bool, fn func(Stmt) error) (err error) {
	stmt, kept := c.statements[sql]
	if !kept {
		if stmt, err = c.Prepare(sql); err != nil {
			return err
		}
		if keep {
			c.statements[sql], kept = stmt, true
		}
	}
	err = fn(stmt)
	var endErr error
	if kept {
		endErr = stmt.Reset()
	} else {
		endErr = stmt.Finalize()
	}
	if err != nil {
		return err // ending a statement only repeats it
	}
	return endErr
}

// ask implements [target.Ask].
func (c *conn) ask(sql string) (answer string, err error) {
	err = c.use(sql, false, func(stmt Stmt) error {
		row, err := stmt.Step()
		if row {
			answer = stmt.ColumnText(0)
		}
		return err
	})
	return answer, err
}

// transact runs fn between begin and COMMIT, and rolls back after an error.
func (c *conn) transact(begin string, fn func() error) error {
	if err := c.use(begin, true, stepOnce); err != nil {
		return err
	}
	err := fn()
	if err == nil {
		err = c.use("COMMIT", true, stepOnce)
	}
	if err != nil && c.InTransaction() {
		c.watch(context.Background())
		return errors.Join(err, c.use("ROLLBACK", true, stepOnce))
	}
	return err
}

func stepOnce(stmt Stmt) error {
	_, err := stmt.Step()
	return err
}

func (c *conn) close() (err error) {
	c.watch(context.Background())
	for _, stmt := range c.statements {
		err = errors.Join(err, stmt.Finalize())
	}
	return errors.Join(err, c.Close())
}
