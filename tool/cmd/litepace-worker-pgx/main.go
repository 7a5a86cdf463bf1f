// Command litepace-worker-pgx runs jackc/pgx for the litepace command: as it
// comes, with pipelines, with COPY, or as a sender of plain SQL text.
package main

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/pgdb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

func main() { worker.Main(driver{}) }

type driver struct{}

func (driver) Module() string { return "github.com/jackc/pgx/v5" }

func (driver) Classify(err error) target.ErrorKind { return pgdb.Classify(err) }

type database struct {
	pgdb.Meter
	pool *pgxpool.Pool
}

func (driver) Open(ctx context.Context, _ string, config target.Config) (target.DB, error) {
	if err := pgdb.Refuse(config); err != nil {
		return nil, err
	}
	options, err := pgxpool.ParseConfig(config.Endpoint.URL)
	if err != nil { // which may quote the URL
		return nil, errors.New("pgx does not accept an option in the PostgreSQL URL")
	}
	db := &database{}
	db.Meter = pgdb.Meter{Config: config, Pool: db, Dialer: &pgdb.Dialer{Proxy: config.Endpoint.Proxy}}
	options.MaxConns = int32(cmp.Or(config.Pool, target.DefaultPool()))
	options.ConnConfig.DialFunc = db.Dialer.DialContext
	maps.Copy(options.ConnConfig.RuntimeParams, pgdb.Parameters(config))
	if config.API == target.Text {
		options.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	} else if !config.Prepared {
		options.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	db.pool, err = pgxpool.NewWithConfig(ctx, options)
	return db, err
}

// EachConn holds all connections at once, so that it sees each.
func (db *database) EachConn(ctx context.Context, visit func(pgdb.Query) error) error {
	for range db.pool.Stat().MaxConns() {
		conn, err := db.pool.Acquire(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		err = visit(func(sql string, dest ...any) error {
			return conn.QueryRow(ctx, sql, pgx.QueryExecModeSimpleProtocol).Scan(dest...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (db *database) Close() error {
	db.pool.Close()
	return nil
}
