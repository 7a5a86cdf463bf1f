// Command litepace-worker-zombiezen runs zombiezen.com/go/sqlite for the litepace command.
package main

import (
	"context"

	"zombiezen.com/go/sqlite"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/direct"
	"github.com/litepace/litepace/tool/internal/bench/worker"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "zombiezen.com/go/sqlite" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	return direct.Open(ctx, path, config, direct.Source{Connect: func(uri string) (direct.Conn, error) {
		c, err := sqlite.OpenConn(uri, sqlite.OpenReadWrite, sqlite.OpenCreate, sqlite.OpenURI)
		return conn{c}, err
	}})
}

func (driver) Classify(err error) target.ErrorKind {
	return target.KindOfCode(int(sqlite.ErrCode(err)))
}

type conn struct{ *sqlite.Conn }

func (c conn) Watch(ctx context.Context) { c.SetInterrupt(ctx.Done()) }
func (c conn) Changes() int64            { return int64(c.Conn.Changes()) }
func (c conn) InTransaction() bool       { return !c.AutocommitEnabled() }

func (c conn) Prepare(sql string) (direct.Stmt, error) {
	s, _, err := c.PrepareTransient(sql)
	return stmt{s}, err
}

type stmt struct{ *sqlite.Stmt }

func (s stmt) Type(column int) sqlvalue.Type { return direct.TypeOfCode(int(s.ColumnType(column))) }

func (s stmt) Bind(param int, arg *sqlvalue.Value) error {
	direct.BindWith(s.Stmt, param, arg)
	return nil
}

func (s stmt) Blob(column int) []byte {
	blob := make([]byte, s.ColumnLen(column))
	return blob[:s.ColumnBytes(column, blob)]
}
