package stdlib

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/session"
	"github.com/litepace/litepace/internal/sqldriver"
)

// connection is that of db.SQL(), with a session behind it and mattn's dialect in front.
type connection struct {
	*sqldriver.Conn
	session   *session.Session
	file      *file
	connector *connector
	once      sync.Once
}

func newConnection(from *connector, f *file, source *source) *connection {
	s := f.pool(source).New(source.begin)
	return &connection{Conn: sqldriver.NewConn(f.host.Trace(s), dialect{source.location}), session: s, file: f, connector: from}
}

func (c *connection) IsValid() bool { return c.session.Usable() }

func (c *connection) Close() (err error) {
	c.once.Do(func() { err = errors.Join(c.session.Close(), c.file.release()) })
	return err
}

func (c *connection) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// PrepareContext keeps only the first statement of a script, as mattn does.
func (c *connection) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	first, inputs, err := c.session.Describe(ctx, query)
	if err != nil {
		return nil, dberr.Bare(err)
	}
	return c.Statement(first, inputs), nil
}
