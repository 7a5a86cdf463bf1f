// Package sqldriver puts database/sql in front of a [Backend]. Its connections own
// nothing but their open transaction, so there may be any number of them.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"reflect"
	"strings"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
)

// Runner runs statements.
type Runner interface {
	// Check compiles the first statement of query without running it.
	Check(ctx context.Context, query string) error
	Exec(ctx context.Context, query string, args *value.Args) (conn.Result, error)
	// Query opens stream. If the statement writes, it has completed by then.
	Query(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error
}

// Backend is a database.
type Backend interface {
	Runner
	Begin(ctx context.Context, readOnly bool) (Tx, error)
}

// Tx is a transaction, which either of its own methods ends.
type Tx interface {
	Runner
	Commit() error
	Rollback() error
}

// Open returns a handle whose calls all go to backend, which is the database at path.
func Open(backend Backend, path string) *sql.DB {
	std := sql.OpenDB(connector{backend, path})
	std.SetMaxIdleConns(math.MaxInt)
	return std
}

// Retire frees what a handle holds, but lets its calls reach the backend, which has an error of its own for them.
// Close would give them the one error that all closed handles of the process share.
func Retire(std *sql.DB) {
	std.SetMaxIdleConns(0)
	// That goroutine opens connections only for a pool with a limit. It is all that is left.
	stopOpener := (*func())(reflect.ValueOf(std).Elem().FieldByName("stop").Addr().UnsafePointer())
	std.SetMaxOpenConns(0)
	(*stopOpener)()
}

type connector struct {
	backend Backend
	path    string
}

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.Open("") }
func (c connector) Driver() driver.Driver                        { return c }

func (c connector) Open(name string) (driver.Conn, error) {
	file, _, _ := strings.Cut(strings.TrimPrefix(name, "file:"), "?")
	if file != "" && file != c.path && !conn.SameFile(file, c.path) {
		return nil, dberr.New(dberr.Misuse, "", "this driver belongs to the open database %s, and cannot open %s; "+
			"for a driver that opens any file, import github.com/litepace/litepace/stdlib", c.path, file)
	}
	return NewConn(c.backend, ownDialect{}), nil
}

// NewConn returns a connection to backend.
func NewConn(backend Backend, dialect Dialect) *Conn {
	return &Conn{backend: backend, dialect: dialect}
}

// Conn has one user at a time.
type Conn struct {
	backend Backend
	dialect Dialect
	tx      Tx

	plain     []any // these are reused from call to call
	converted value.Args
}

// Without SessionResetter and Validator, database/sql closes a sql.Conn whose transaction was cancelled.
var _ interface {
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
} = (*Conn)(nil)

func (c *Conn) ResetSession(context.Context) error { return nil }
func (c *Conn) IsValid() bool                      { return true }
func (c *Conn) Close() error                       { return c.Rollback() }
func (c *Conn) Ping(ctx context.Context) error     { return c.final(c.runner().Check(ctx, "SELECT 1")) }

// CheckNamedValue lets every argument through, to be converted as the library's own are.
func (c *Conn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (c *Conn) runner() Runner {
	if c.tx != nil {
		return c.tx
	}
	return c.backend
}

func (c *Conn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

// BeginTx accepts every isolation level, because SQLite's is the strictest.
func (c *Conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if c.tx != nil {
		return nil, dberr.New(dberr.Misuse, "", "this sql.Conn is in a transaction already")
	}
	tx, err := c.backend.Begin(ctx, options.ReadOnly)
	if err != nil {
		return nil, c.final(err)
	}
	c.tx = tx
	return c, nil
}

func (c *Conn) Commit() error {
	tx := c.tx
	if c.tx = nil; tx == nil {
		return sql.ErrTxDone
	}
	return c.final(tx.Commit())
}

func (c *Conn) Rollback() error {
	if tx := c.tx; tx != nil {
		c.tx = nil
		return c.final(tx.Rollback())
	}
	return nil
}

func (c *Conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	defer c.forgetArgs()
	if err := c.convert(query, args); err != nil {
		return nil, c.final(err)
	}
	changed, err := c.runner().Exec(ctx, query, &c.converted)
	if err != nil {
		return nil, c.final(err)
	}
	return result{changed}, nil
}

func (c *Conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	defer c.forgetArgs()
	if err := c.convert(query, args); err != nil {
		return nil, c.final(err)
	}
	r := &resultRows{c: c, ctx: ctx}
	if err := c.runner().Query(ctx, query, &c.converted, &r.stream); err != nil {
		return nil, c.final(err)
	}
	return r, nil
}

func (c *Conn) convert(query string, args []driver.NamedValue) (err error) {
	for _, arg := range args {
		if arg.Value = c.dialect.Argument(arg.Value); arg.Name != "" {
			arg.Value = sql.Named(arg.Name, arg.Value)
		}
		c.plain = append(c.plain, arg.Value)
	}
	c.converted, err = value.Convert(query, c.plain, c.converted.Values)
	return err
}

func (c *Conn) forgetArgs() {
	const worthKeeping = 64
	clear(c.plain)
	clear(c.converted.Values)
	c.plain, c.converted = c.plain[:0], value.Args{Values: c.converted.Values[:0]}
	if cap(c.plain) > worthKeeping {
		c.plain, c.converted = nil, value.Args{}
	}
}

// final hides [driver.ErrBadConn], which a Valuer or an SQL function could
// pass on from another database: database/sql would run the statement again.
func (c *Conn) final(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, driver.ErrBadConn):
		return dberr.New(dberr.CodeOf(err), "", "%s", dberr.Reason(err))
	default:
		return c.dialect.Error(err)
	}
}

type result struct{ changed conn.Result }

func (r result) LastInsertId() (int64, error) { return r.changed.LastInsertID, nil }
func (r result) RowsAffected() (int64, error) { return r.changed.RowsAffected, nil }
