//go:build cgo

// Command litepace-worker-mattn runs mattn/go-sqlite3 for the litepace command.
package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strconv"

	"github.com/mattn/go-sqlite3"
	"gorm.io/driver/sqlite"
	"gorm.io/gorm"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/gormdb"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "github.com/mattn/go-sqlite3" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	source := sqldb.Source{Driver: &sqlite3.SQLiteDriver{}, Params: url.Values{}, Mutex: !config.NoMutex}
	if config.NoMutex {
		source.Params.Set("_mutex", "no")
	}
	if config.StatementCache > 0 {
		source.Params.Set("_stmt_cache_size", strconv.Itoa(config.StatementCache))
	}
	db, err := sqldb.Open(ctx, path, config, source)
	if err != nil || config.API != target.GORM {
		return db, err
	}
	return gormdb.Wrap(db, config, func(pool *sql.DB) gorm.Dialector { return &sqlite.Dialector{Conn: pool} }), nil
}

func (driver) Classify(err error) target.ErrorKind {
	if failure, ok := errors.AsType[sqlite3.Error](err); ok {
		return target.KindOfCode(int(failure.Code))
	}
	return target.Other
}
