// Package stdlib is a database/sql driver that stands in for github.com/mattn/go-sqlite3.
//
//	import _ "github.com/litepace/litepace/stdlib"
//
//	std, err := sql.Open("litepace", "file:app.db?_journal=WAL&_busy_timeout=5000&_fk=1")
//
// It reads that driver's connection strings and modernc's _pragma, and has its defaults, values and
// error texts. A program that works on it works here and stores the same values; docs/migrating.md
// lists the few exceptions. All opens of one file share a writer, so that writes queue and share commits.
package stdlib

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"sync"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/dberr"
)

func init() { sql.Register("litepace", &Driver{}) }

// Driver is registered as "litepace". Register another for the C engine, Go functions or tracing:
//
//	sql.Register("app", &stdlib.Driver{Options: litepace.Options{Engine: native.Engine()}})
type Driver struct {
	// Options apply beside those of the connection string, and must not contradict it.
	// Those that belong to the whole database, such as Trace, are taken from a file's first open.
	Options litepace.Options
}

// Open opens one connection.
func (d *Driver) Open(name string) (driver.Conn, error) {
	c := &connector{driver: d, name: name}
	defer c.Close() // the connection keeps the file open
	return c.Connect(context.Background())
}

// OpenConnector leaves every error to the first use, as [sql.Open] does for mattn.
func (d *Driver) OpenConnector(name string) (driver.Connector, error) {
	return &connector{driver: d, name: name}, nil
}

// DB returns the database beneath std, for [litepace.Get], [litepace.DB.Write] and the rest. It has the
// settings of the file's first open, and the library's own rules for values. Close std, and not the DB.
func DB(std *sql.DB) (db *litepace.DB, err error) {
	held, err := std.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	defer held.Close()
	err = held.Raw(func(raw any) error {
		c, ok := raw.(*connection)
		if !ok {
			return errors.New("litepace: this sql.DB does not come from package stdlib, or a wrapper hides its connections")
		}
		db = c.file.db
		c.connector.keep(c.file)
		return nil
	})
	return db, err
}

// connector lets a file close with its last connection, after which a program may copy or replace it.
type connector struct {
	driver *Driver
	name   string

	mu     sync.Mutex
	kept   []*file
	closed bool
}

func (c *connector) Driver() driver.Driver { return c.driver }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	source, err := parse(c.name, c.driver)
	if err != nil {
		return nil, err
	}
	f, err := openFile(ctx, source)
	if err != nil {
		return nil, dberr.Bare(err)
	}
	if source.path == inMemory && !source.private {
		c.keep(f)
	}
	return newConnection(c, f, source), nil
}

// keep holds f open until Close, even while database/sql has no connection to it.
func (c *connector) keep(f *file) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed && !slices.Contains(c.kept, f) {
		c.kept = append(c.kept, f.retain())
	}
}

func (c *connector) Close() (err error) {
	c.mu.Lock()
	kept := c.kept
	c.kept, c.closed = nil, true
	c.mu.Unlock()
	for _, f := range kept {
		err = errors.Join(err, f.release())
	}
	return err
}
