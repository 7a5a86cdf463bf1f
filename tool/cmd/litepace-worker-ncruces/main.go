// Command litepace-worker-ncruces runs ncruces/go-sqlite3 for the litepace
// command, through database/sql or through its own statements.
package main

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"net/url"

	"github.com/ncruces/go-sqlite3"
	ncruces "github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	_ "github.com/ncruces/go-sqlite3/vfs/memdb"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/direct"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

// roomy lets a connection fill the recipe's cache. Past its default of 256 MiB, the driver panics.
var roomy = sqlite3.WithMaxMemory(context.Background(), 2<<30)

func main() {
	sqlite3.AutoExtension(fts5.Register)
	sqlite3.AutoExtension(rtree.Register)
	worker.Main(driver{})
}

type driver struct{}

func (driver) Module() string { return "github.com/ncruces/go-sqlite3" }

func (driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	if config.SharedCache {
		return nil, target.Cannot("each connection is an SQLite of its own, so none can share a cache")
	}
	var params url.Values
	if config.Mode == target.Memory {
		params = url.Values{"vfs": {"memdb"}}
	}
	if config.API == target.Direct {
		return direct.Open(ctx, path, config, direct.Source{Connect: connect, Params: params})
	}
	return sqldb.Open(ctx, path, config, sqldb.Source{Driver: roomyDriver{}, Params: params})
}

func (driver) Classify(err error) target.ErrorKind {
	if code, ok := errors.AsType[sqlite3.ErrorCode](err); ok {
		return target.KindOfCode(int(code))
	}
	return target.Other
}

type roomyDriver struct{}

func (roomyDriver) Open(dsn string) (sqldriver.Conn, error) {
	connector, err := new(ncruces.SQLite).OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	return connector.Connect(roomy)
}
