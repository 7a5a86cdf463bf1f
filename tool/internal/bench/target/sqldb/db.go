// Package sqldb makes a target of any database/sql driver for SQLite.
package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Source is a driver, with what is particular to it.
type Source struct {
	Driver driver.Driver
	// Params go into the connection string.
	Params url.Values
	// Mutex says that the driver will open connections with SQLITE_OPEN_FULLMUTEX.
	Mutex bool
}

// DB is pools of connections, set up as a [target.Config] says.
type DB struct {
	config    target.Config
	mutex     bool
	connector connector
	// keeper keeps a database in memory alive, whatever the pools close.
	keeper driver.Conn

	pools      []*sql.DB
	read       *sql.DB
	write      *sql.DB         // the same as read unless config.WritePool is set
	dedicated  map[int]*sql.DB // by client, each of one connection
	compiled   map[string]bool
	statements map[statementKey]*sql.Stmt
}

type statementKey struct {
	pool *sql.DB
	sql  string
}

// Open opens the database at path.
func Open(ctx context.Context, path string, config target.Config, source Source) (_ *DB, err error) {
	params := url.Values{"_txlock": {"deferred"}} // all the drivers spell this alike
	if config.Immediate && config.Mode.Writable() {
		params.Set("_txlock", "immediate")
	}
	maps.Copy(params, source.Params)
	d := newDB(config)
	d.mutex = source.Mutex
	d.connector = connector{driver: source.Driver, dsn: config.URI(path, params)}
	if config.Mode == target.Memory {
		if err := d.load(ctx, path); err != nil {
			return nil, fmt.Errorf("copy the database into memory: %w", err)
		}
	}
	for _, pragma := range config.Settings() {
		d.connector.setup = append(d.connector.setup, pragma.SQL())
	}
	if config.Dedicated {
		return d, nil
	}
	if config.WritePool > 0 && config.Mode.Writable() {
		d.write = d.openPool(config.WritePool)
		params.Set("_txlock", "deferred") // or transactions that only read would queue for the write lock
		d.connector.dsn = config.URI(path, params)
	}
	d.read = d.openPool(config.Pool)
	d.write = cmp.Or(d.write, d.read)
	return d, nil
}

func newDB(config target.Config) *DB {
	return &DB{
		config: config, dedicated: map[int]*sql.DB{}, compiled: map[string]bool{}, statements: map[statementKey]*sql.Stmt{},
	}
}

func (d *DB) load(ctx context.Context, path string) (err error) {
	if d.keeper, err = d.connector.Connect(ctx); err != nil {
		return err
	}
	file := connector{d.connector.driver, target.Config{}.URI(path, nil), []string{target.LoadSQL(d.connector.dsn)}}
	conn, err := file.Connect(ctx)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (d *DB) openPool(size int) *sql.DB {
	pool := sql.OpenDB(d.connector)
	if size > 0 {
		pool.SetMaxOpenConns(size)
		pool.SetMaxIdleConns(size) // the default of 2 would reopen connections all the time
	}
	d.pools = append(d.pools, pool)
	return pool
}

// PoolFor returns the pool on which a client runs a statement, or says why the driver cannot run it.
func (d *DB) PoolFor(client int, statement target.Statement) (*sql.DB, error) {
	pool := d.read
	if d.config.Dedicated {
		if d.dedicated[client] == nil {
			d.dedicated[client] = d.openPool(1)
		}
		pool = d.dedicated[client]
	} else if statement.Writes {
		pool = d.write
	}
	if d.compiled[statement.SQL] {
		return pool, nil
	}
	if err := pool.Ping(); err != nil {
		return nil, err
	}
	// Some drivers compile nothing in Prepare. EXPLAIN makes them, and runs nothing.
	if _, err := pool.Exec("EXPLAIN "+statement.SQL, make([]any, statement.Params)...); err != nil {
		return nil, target.CannotCompile(err)
	}
	d.compiled[statement.SQL] = true
	return pool, nil
}

// prepare returns the one statement that all clients of a pool share, as in an application.
func (d *DB) prepare(pool *sql.DB, query string) (stmt *sql.Stmt, err error) {
	key := statementKey{pool, query}
	if d.statements[key] == nil {
		d.statements[key], err = pool.Prepare(query)
	}
	return d.statements[key], err
}

// Close implements [target.DB].
func (d *DB) Close() (err error) {
	for _, pool := range d.pools {
		err = errors.Join(err, pool.Close())
	}
	if d.keeper != nil {
		err = errors.Join(err, d.keeper.Close())
	}
	return err
}

// Describe holds all connections of a pool at once, so that it sees each.
func (d *DB) Describe(ctx context.Context) (description target.Description, err error) {
	for _, pool := range d.pools {
		for range max(pool.Stats().MaxOpenConnections, 1) {
			conn, err := pool.Conn(ctx)
			if err != nil {
				return description, err
			}
			defer conn.Close()
			ask := func(query string) (answer string, err error) {
				if err = conn.QueryRowContext(ctx, query).Scan(&answer); errors.Is(err, sql.ErrNoRows) {
					return "", nil
				}
				return answer, err
			}
			if err := errors.Join(description.ReadBack(d.config, ask), description.ProbeOpening(d.config, ask)); err != nil {
				return description, err
			}
		}
	}
	description.Note("mutex", map[bool]string{false: "none", true: "full"}[d.mutex])
	if size := d.config.StatementCache; size > 0 {
		description.Note("stmt_cache_size", strconv.Itoa(size))
	}
	if d.write != d.read {
		description.Note("write_pool", strconv.Itoa(d.write.Stats().MaxOpenConnections))
	}
	return description, nil
}

// connector runs the PRAGMAs itself, on each connection. Drivers silently
// ignore connection-string keys that they do not know.
type connector struct {
	driver driver.Driver
	dsn    string
	setup  []string
}

func (c connector) Driver() driver.Driver { return c.driver }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.driver.Open(c.dsn)
	if err != nil {
		return nil, err
	}
	execer, ok := conn.(driver.ExecerContext)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%T has no ExecContext", conn), conn.Close())
	}
	for _, statement := range c.setup {
		if _, err := execer.ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", statement, err), conn.Close())
		}
	}
	return conn, nil
}
