// Package direct makes a target of a driver whose API follows SQLite's own:
// prepare, bind, step and reset on a connection, without database/sql.
package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Source is a driver, with what is particular to it.
type Source struct {
	// Connect opens a URI for reading and writing, without a mutex.
	Connect func(uri string) (Conn, error)
	// Params go into the URI.
	Params url.Values
}

// Conn is a driver's connection.
type Conn interface {
	// Prepare compiles a statement that no cache of the driver's holds.
	Prepare(sql string) (Stmt, error)
	// Watch makes the end of ctx interrupt the connection, until the next Watch.
	Watch(ctx context.Context)
	Changes() int64
	InTransaction() bool
	Close() error
}

// Stmt is a driver's statement. Parameters count from 1, and columns from 0.
type Stmt interface {
	Bind(param int, arg *sqlvalue.Value) error
	Step() (row bool, err error)
	Type(column int) sqlvalue.Type
	ColumnInt64(column int) int64
	ColumnFloat(column int) float64
	ColumnText(column int) string
	Blob(column int) []byte
	Reset() error
	Finalize() error
}

// pool holds idle connections in a channel, as the pools of crawshaw and zombiezen do.
type pool chan *conn

type db struct {
	config      target.Config
	source      Source
	uri         string
	conns       []*conn
	keeper      *conn // has loaded a database into memory
	read, write pool  // the same unless config.WritePool is set
	dedicated   map[int]pool
	compiled    map[string]bool
}

// Open opens the database at path as config says.
func Open(_ context.Context, path string, config target.Config, source Source) (_ target.DB, err error) {
	d := &db{
		config: config, source: source, uri: config.URI(path, source.Params),
		dedicated: map[int]pool{}, compiled: map[string]bool{},
	}
	defer func() {
		if err != nil {
			d.Close() // crawshaw panics if a connection is collected while open
		}
	}()
	if config.Mode == target.Memory {
		if err := d.load(path); err != nil {
			return nil, fmt.Errorf("copy the database into memory: %w", err)
		}
	}
	if config.Dedicated {
		return d, nil
	}
	if d.read, err = d.openPool(cmp.Or(config.Pool, target.DefaultPool())); err != nil {
		return nil, err
	}
	d.write = d.read
	if config.WritePool > 0 && config.Mode.Writable() {
		d.write, err = d.openPool(config.WritePool)
	}
	return d, err
}

func (d *db) connect(uri string) (*conn, error) {
	opened, err := d.source.Connect(uri)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: opened, statements: map[string]Stmt{}}, nil
}

func (d *db) load(path string) (err error) {
	if d.keeper, err = d.connect(d.uri); err != nil {
		return err
	}
	file, err := d.connect(target.Config{}.URI(path, nil))
	if err != nil {
		return err
	}
	_, err = file.ask(target.LoadSQL(d.uri))
	return errors.Join(err, file.close())
}

func (d *db) openPool(size int) (pool, error) {
	p := make(pool, size)
	for range size {
		c, err := d.connect(d.uri)
		if err != nil {
			return nil, err
		}
		d.conns = append(d.conns, c)
		for _, pragma := range d.config.Settings() {
			if _, err := c.ask(pragma.SQL()); err != nil {
				return nil, fmt.Errorf("%s: %w", pragma.SQL(), err)
			}
		}
		p <- c
	}
	return p, nil
}

// poolFor returns the pool on which a client runs a statement, or says why the driver cannot run it.
func (d *db) poolFor(client int, statement target.Statement) (_ pool, err error) {
	var p pool
	switch {
	case d.config.Dedicated:
		if d.dedicated[client] == nil {
			if d.dedicated[client], err = d.openPool(1); err != nil {
				return nil, err
			}
		}
		p = d.dedicated[client]
	case statement.Writes:
		p = d.write
	default:
		p = d.read
	}
	if d.compiled[statement.SQL] {
		return p, nil
	}
	c := <-p
	defer func() { p <- c }()
	stmt, err := c.Prepare(statement.SQL)
	if err != nil {
		return nil, target.CannotCompile(err)
	}
	d.compiled[statement.SQL] = true
	return p, stmt.Finalize()
}

func (d *db) Describe(context.Context) (description target.Description, err error) {
	for _, c := range d.conns {
		if err := errors.Join(description.ReadBack(d.config, c.ask), description.ProbeOpening(d.config, c.ask)); err != nil {
			return description, err
		}
	}
	description.Note("mutex", "none")
	if d.write != d.read {
		description.Note("write_pool", strconv.Itoa(cap(d.write)))
	}
	return description, nil
}

func (d *db) Close() (err error) {
	for _, c := range d.conns {
		err = errors.Join(err, c.close())
	}
	if d.keeper != nil {
		err = errors.Join(err, d.keeper.close())
	}
	return err
}
