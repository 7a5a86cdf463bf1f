// Package sqldb makes a target of any database/sql driver for SQLite.
package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/litepace/litepace/tool/internal/target"
)

type db struct {
	config      target.Config
	read, write *sql.DB // the same pool unless config.WritePool is set
}

// Open returns pools of connections to dsn, set up as config says. Only
// config.Immediate is left to dsn, since each driver spells it differently.
func Open(drv driver.Driver, dsn string, config target.Config) target.DB {
	source := connector{driver: drv, dsn: dsn, pragmas: config.Settings()}
	d := &db{config: config, read: openPool(source, config.Pool)}
	d.write = d.read
	if config.WritePool > 0 {
		d.write = openPool(source, config.WritePool)
	}
	return d
}

func openPool(source driver.Connector, size int) *sql.DB {
	pool := sql.OpenDB(source)
	if size > 0 {
		pool.SetMaxOpenConns(size)
		pool.SetMaxIdleConns(size) // the default of 2 would reopen connections all the time
	}
	return pool
}

func (d *db) Close() error { return errors.Join(d.read.Close(), d.write.Close()) }

// Describe holds every connection of the pools at once, so that it sees each.
func (d *db) Describe(ctx context.Context) (target.Description, error) {
	var description target.Description
	pools := slices.Repeat([]*sql.DB{d.write}, d.config.WritePool)
	pools = append(pools, slices.Repeat([]*sql.DB{d.read}, max(d.config.Pool, 1))...)
	for i, pool := range pools {
		conn, err := pool.Conn(ctx)
		if err != nil {
			return description, err
		}
		defer conn.Close()
		next, err := d.describeConn(ctx, conn)
		if err != nil {
			return description, err
		}
		if i > 0 && !maps.Equal(next.Settings, description.Settings) {
			return description, fmt.Errorf("connections differ in their settings: %v and %v", description.Settings, next.Settings)
		}
		description = next
	}
	description.Settings["pool"] = strconv.Itoa(d.read.Stats().MaxOpenConnections)
	if d.write != d.read {
		description.Settings["write_pool"] = strconv.Itoa(d.write.Stats().MaxOpenConnections)
	}
	return description, nil
}

func (d *db) describeConn(ctx context.Context, conn *sql.Conn) (target.Description, error) {
	description := target.Description{Settings: map[string]string{}}
	names := slices.Clone(target.ReportedSettings)
	for _, pragma := range d.config.Pragmas {
		names = append(names, pragma.Name)
	}
	for _, name := range names {
		var setting string
		if err := conn.QueryRowContext(ctx, "PRAGMA "+name).Scan(&setting); err != nil {
			return description, fmt.Errorf("read PRAGMA %s back: %w", name, err)
		}
		description.Settings[name] = setting
	}
	err := conn.QueryRowContext(ctx, "SELECT sqlite_version()").Scan(&description.SQLiteVersion)
	return description, err
}

// connector runs the PRAGMAs itself, on each connection. Drivers silently
// ignore connection-string keys that they do not know.
type connector struct {
	driver  driver.Driver
	dsn     string
	pragmas []target.Pragma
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
	for _, pragma := range c.pragmas {
		if _, err := execer.ExecContext(ctx, "PRAGMA "+pragma.Name+" = "+pragma.Value, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}
