//go:build cgo

// Command litepace-worker-crawshaw runs crawshaw.io/sqlite for the litepace command.
package main

import (
	"context"
	"errors"
	"strings"

	"crawshaw.io/sqlite"

	"github.com/litepace/litepace/tool/internal/target"
	"github.com/litepace/litepace/tool/internal/target/direct"
	"github.com/litepace/litepace/tool/internal/value"
	"github.com/litepace/litepace/tool/internal/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "crawshaw.io/sqlite" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	const flags = sqlite.SQLITE_OPEN_READWRITE | sqlite.SQLITE_OPEN_CREATE | sqlite.SQLITE_OPEN_URI | sqlite.SQLITE_OPEN_NOMUTEX
	return direct.Open(ctx, path, config, direct.Source{Connect: func(uri string) (direct.Conn, error) {
		c, err := sqlite.OpenConn(uri, flags)
		return conn{c}, err
	}})
}

func (driver) Classify(err error) target.ErrorKind {
	if failure, ok := errors.AsType[sqlite.Error](err); ok {
		return target.KindOfCode(int(failure.Code))
	}
	return target.Other
}

type conn struct{ *sqlite.Conn }

func (c conn) Watch(ctx context.Context) { c.SetInterrupt(ctx.Done()) }
func (c conn) Changes() int64            { return int64(c.Conn.Changes()) }
func (c conn) InTransaction() bool       { return !c.GetAutocommit() }

func (c conn) Prepare(sql string) (direct.Stmt, error) {
	s, _, err := c.PrepareTransient(sql)
	if failure, ok := errors.AsType[sqlite.Error](err); ok && strings.Contains(failure.Msg, "malformed database schema") {
		return nil, target.Cannot("its SQLite, 3.32, is too old for the schema: %s", failure.Msg)
	}
	return stmt{s}, err
}

type stmt struct{ *sqlite.Stmt }

func (s stmt) Type(column int) value.Type { return direct.TypeOfCode(int(s.ColumnType(column))) }

func (s stmt) Bind(param int, arg *value.Value) error {
	if arg.Type == value.Blob {
		return target.Cannot("it binds bytes as TEXT, which equals no BLOB")
	}
	direct.BindWith(s.Stmt, param, arg)
	return nil
}

func (s stmt) Blob(column int) []byte {
	blob := make([]byte, s.ColumnLen(column))
	return blob[:s.ColumnBytes(column, blob)]
}
