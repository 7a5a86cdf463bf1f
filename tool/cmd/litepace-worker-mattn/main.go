//go:build cgo

// Command litepace-worker-mattn runs mattn/go-sqlite3 for the litepace command.
package main

import (
	"context"
	"errors"
	"net/url"

	"github.com/mattn/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/target"
	"github.com/litepace/litepace/tool/internal/target/sqldb"
	"github.com/litepace/litepace/tool/internal/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "github.com/mattn/go-sqlite3" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	source := sqldb.Source{Driver: &sqlite3.SQLiteDriver{}, Mutex: !config.NoMutex}
	if config.NoMutex {
		source.Params = url.Values{"_mutex": {"no"}}
	}
	return sqldb.Open(ctx, path, config, source)
}

func (driver) Classify(err error) target.ErrorKind {
	if failure, ok := errors.AsType[sqlite3.Error](err); ok {
		return target.KindOfCode(int(failure.Code))
	}
	return target.Other
}
