// Package pqdb makes a target of lib/pq, for its own worker and for bob's.
package pqdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"net"
	"time"

	"github.com/lib/pq"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/pgdb"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Driver implements [target.Driver].
type Driver struct{}

// Module implements [target.Driver].
func (Driver) Module() string { return "github.com/lib/pq" }

// Open implements [target.Driver].
func (Driver) Open(_ context.Context, _ string, config target.Config) (target.DB, error) {
	return Open(config)
}

// Classify implements [target.Driver].
func (Driver) Classify(err error) target.ErrorKind { return pgdb.Classify(err) }

// DB is a pool of connections.
type DB struct {
	pgdb.Meter
	SQL        *sql.DB
	statements map[string]*sql.Stmt
}

// Open makes a pool for the config's endpoint.
func Open(config target.Config) (*DB, error) {
	if err := pgdb.Refuse(config); err != nil {
		return nil, err
	}
	options, err := pq.NewConfig(config.Endpoint.URL)
	if err != nil { // which may quote the URL
		return nil, errors.New("lib/pq does not accept an option in the PostgreSQL URL, or a PG* environment variable")
	}
	options.SSLMode = cmp.Or(options.SSLMode, pq.SSLModePrefer) // the default of libpq and pgx
	options.ApplicationName = config.Endpoint.Schema
	parameters := map[string]string{}
	maps.Copy(parameters, options.Runtime)
	maps.Copy(parameters, pgdb.Parameters(config))
	options.Runtime = parameters
	connector, err := pq.NewConnectorConfig(options)
	if err != nil {
		return nil, err
	}
	db := &DB{SQL: sql.OpenDB(connector), statements: map[string]*sql.Stmt{}}
	db.Meter = pgdb.Meter{Config: config, Pool: db, Dialer: &pgdb.Dialer{Proxy: config.Endpoint.Proxy}}
	connector.Dialer(dialer{db.Dialer})
	size := cmp.Or(config.Pool, target.DefaultPool())
	db.SQL.SetMaxOpenConns(size)
	db.SQL.SetMaxIdleConns(size)
	return db, nil
}

// dialer adds the methods that lib/pq requires, and does not call when there is DialContext.
type dialer struct{ *pgdb.Dialer }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d dialer) DialTimeout(network, address string, _ time.Duration) (net.Conn, error) {
	return d.Dial(network, address)
}

// Bind implements [target.DB].
func (db *DB) Bind(_ int, statement target.Statement) (_ target.Call, err error) {
	if statement.Kind == target.Arrays {
		return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
			return db.execArrays(ctx, statement, args)
		}, nil
	}
	if statement.Kind == target.Transaction {
		return sqldb.NewTransaction(statement, nil, db.poolAndStmt)
	}
	pool, stmt, err := db.poolAndStmt(statement)
	if err != nil {
		return nil, err
	}
	return sqldb.NewCall(pool, stmt, statement)
}

func (db *DB) poolAndStmt(statement target.Statement) (_ *sql.DB, stmt *sql.Stmt, err error) {
	if db.Config.Prepared {
		stmt, err = db.prepare(statement.SQL)
	}
	return db.SQL, stmt, err
}

func (db *DB) prepare(query string) (_ *sql.Stmt, err error) {
	if db.statements[query] == nil {
		db.statements[query], err = db.SQL.Prepare(query)
	}
	return db.statements[query], err
}

func (db *DB) execArrays(ctx context.Context, statement target.Statement, args []sqlvalue.Value) (answer target.Answer, err error) {
	arrays := sqlvalue.Columns(args, statement.Params)
	for i, array := range arrays {
		arrays[i] = pq.Array(array)
	}
	result, err := db.SQL.ExecContext(ctx, statement.SQL, arrays...)
	if err == nil {
		answer.Rows, err = result.RowsAffected()
	}
	return answer, err
}

// EachConn implements [pgdb.Pool]. It holds all connections at once, so that it sees each.
func (db *DB) EachConn(ctx context.Context, visit func(pgdb.Query) error) error {
	for range db.SQL.Stats().MaxOpenConnections {
		conn, err := db.SQL.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := visit(func(sql string, dest ...any) error { return conn.QueryRowContext(ctx, sql).Scan(dest...) }); err != nil {
			return err
		}
	}
	return nil
}

// Close implements [target.DB].
func (db *DB) Close() error { return db.SQL.Close() }
