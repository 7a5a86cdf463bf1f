// Command litepace-worker-glebarez runs glebarez/go-sqlite, plain or under GORM, for the litepace command.
package main

import (
	"context"
	"database/sql"
	"errors"

	sqlite "github.com/glebarez/go-sqlite"
	dialect "github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/gormdb"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "github.com/glebarez/go-sqlite" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	db, err := sqldb.Open(ctx, path, config, sqldb.Source{Driver: &sqlite.Driver{}, Mutex: true})
	if err != nil || config.API != target.GORM {
		return db, err
	}
	return gormdb.Wrap(db, config, func(pool *sql.DB) gorm.Dialector { return &dialect.Dialector{Conn: pool} }), nil
}

func (driver) Classify(err error) target.ErrorKind {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return target.KindOfCode(failure.Code())
	}
	return target.Other
}
