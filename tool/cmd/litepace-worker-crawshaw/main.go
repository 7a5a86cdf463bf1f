//go:build cgo

// Command litepace-worker-crawshaw runs crawshaw.io/sqlite for the litepace command.
package main

import (
	"context"
	"errors"

	"crawshaw.io/sqlite"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/direct"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "crawshaw.io/sqlite" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	const flags = sqlite.SQLITE_OPEN_READWRITE | sqlite.SQLITE_OPEN_CREATE | sqlite.SQLITE_OPEN_URI | sqlite.SQLITE_OPEN_NOMUTEX
	return direct.Open(ctx, path, config, direct.Source{Connect: func(uri string) (direct.Conn, error) {
		c, err := sqlite.OpenConn(uri, flags)
		return &conn{c, map[string]query{}}, err
	}})
}

func (driver) Classify(err error) target.ErrorKind {
	if failure, ok := errors.AsType[sqlite.Error](err); ok {
		return target.KindOfCode(int(failure.Code))
	}
	return target.Other
}

type conn struct {
	*sqlite.Conn
	// learned holds statements with their casts written in, by the SQL without them.
	learned map[string]query
}

func (c *conn) Watch(ctx context.Context) { c.SetInterrupt(ctx.Done()) }
func (c *conn) Changes() int64            { return int64(c.Conn.Changes()) }
func (c *conn) InTransaction() bool       { return !c.GetAutocommit() }
