// Command litepace-worker-modernc runs modernc.org/sqlite for the litepace command.
package main

import (
	"context"
	"errors"

	"modernc.org/sqlite"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "modernc.org/sqlite" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	return sqldb.Open(ctx, path, config, sqldb.Source{Driver: &sqlite.Driver{}})
}

func (driver) Classify(err error) target.ErrorKind {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return target.KindOfCode(failure.Code())
	}
	return target.Other
}
