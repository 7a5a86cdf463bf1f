// Package litepacedb makes a target of the Litepace library, through its public API.
package litepacedb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/stdlib"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
)

// Driver is a [target.Driver].
type Driver struct {
	// Options are those that no [target.Config] sets, such as the engine.
	Options litepace.Options
}

// Module implements [target.Driver].
func (Driver) Module() string { return "github.com/litepace/litepace" }

var modes = map[target.Mode]litepace.Mode{
	target.ReadOnly: litepace.ReadOnly, target.Immutable: litepace.Immutable, target.Memory: litepace.Memory,
}

// Open implements [target.Driver].
func (d Driver) Open(ctx context.Context, path string, config target.Config) (target.DB, error) {
	switch {
	case config.API == target.Stdlib && config.Mode != target.Memory:
		return sqldb.Open(ctx, path, config, sqldb.Source{Driver: &stdlib.Driver{Options: d.Options}})
	case config.API == target.Stdlib:
		return nil, target.Cannot("it does not copy a file into memory")
	case !config.Prepared && config.API != target.SQL && config.API != target.GORM:
		return nil, target.Cannot("it always reuses its statements")
	case config.Dedicated:
		return nil, target.Cannot("it shares its connections among all callers")
	case config.SharedCache:
		return nil, target.Cannot("it has no shared cache")
	case config.WritePool > 1:
		return nil, target.Cannot("it has one writer")
	}
	options := d.Options
	options.Mode, options.Readers = modes[config.Mode], config.Pool
	if config.ActualDurability() == target.Full {
		options.Durability = litepace.Full
	}
	if len(config.Pragmas) > 0 {
		options.OnConnect = func(ctx context.Context, c *litepace.Conn) error {
			for _, pragma := range config.Pragmas {
				if err := c.Exec(ctx, pragma.SQL()); err != nil {
					return target.Cannot("it refuses %s: %v", pragma.SQL(), err)
				}
			}
			return nil
		}
	}
	db, err := litepace.Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	return database{db, config}.through(), nil
}

// Classify implements [target.Driver].
func (Driver) Classify(err error) target.ErrorKind {
	switch {
	case errors.Is(err, litepace.ErrCommitUnknown):
		return target.CommitUnknown
	case errors.Is(err, litepace.ErrBusy):
		return target.Busy
	case errors.Is(err, litepace.ErrAborted):
		return target.Aborted
	}
	if failure, ok := errors.AsType[*litepace.Error](err); ok {
		return target.KindOfCode(failure.Code)
	}
	return target.Other
}

type database struct {
	*litepace.DB
	config target.Config
}

// Describe asks the writer, and as many connections as there are readers, all held at once.
// The library itself reads the settings of every connection back as it opens them.
func (db database) Describe(ctx context.Context) (description target.Description, err error) {
	readBack := func(ctx context.Context, tx *litepace.Tx) error {
		return description.ReadBack(db.config, func(query string) (string, error) {
			row, err := litepace.Get[[]any](ctx, tx, query)
			if errors.Is(err, sql.ErrNoRows) {
				return "", nil
			}
			return fmt.Sprint(row...), err
		})
	}
	if db.config.Mode.Writable() {
		if err := db.Write(ctx, readBack); err != nil {
			return description, err
		}
	}
	if db.config.Mode != "" {
		description.Note("mode", string(db.config.Mode)) // an option, which Open obeys or refuses
	}
	var hold func(ctx context.Context, readers int) error
	hold = func(ctx context.Context, readers int) error {
		if readers == 0 {
			return nil
		}
		return db.Read(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			return errors.Join(readBack(ctx, tx), hold(ctx, readers-1))
		})
	}
	err = hold(ctx, min(cmp.Or(db.config.Pool, runtime.GOMAXPROCS(0)), maxOpenReads))
	return description, err
}

// maxOpenReads is how many reads the library lets stay open.
const maxOpenReads = 256
