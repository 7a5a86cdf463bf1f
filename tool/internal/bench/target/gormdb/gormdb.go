// Package gormdb makes a target of GORM, on top of a database/sql target.
package gormdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Pools is a target that is made of database/sql pools.
type Pools interface {
	target.DB
	// PoolFor returns the pool on which a client runs a statement.
	PoolFor(client int, statement target.Statement) (*sql.DB, error)
}

type db struct {
	Pools
	prepared  bool
	dialector func(*sql.DB) gorm.Dialector
	handles   map[handleKey]*gorm.DB
}

// handleKey gives each operation its own cache of statements. In a shared one, a call that waits for
// a connection to prepare on can lock out the transaction that holds the last, and neither ends.
type handleKey struct {
	pool      *sql.DB
	operation string
}

// Wrap returns a target that runs every statement through GORM.
func Wrap(pools Pools, config target.Config, dialector func(*sql.DB) gorm.Dialector) target.DB {
	return &db{Pools: pools, prepared: config.Prepared, dialector: dialector, handles: map[handleKey]*gorm.DB{}}
}

func (d *db) handleFor(client int, statement target.Statement) (*gorm.DB, error) {
	pool, err := d.PoolFor(client, statement)
	key := handleKey{pool, statement.Name}
	if err == nil && d.handles[key] == nil {
		// These follow https://gorm.io/docs/performance.html.
		config := &gorm.Config{PrepareStmt: d.prepared, SkipDefaultTransaction: true, Logger: logger.Discard}
		d.handles[key], err = gorm.Open(d.dialector(pool), config)
	}
	return d.handles[key], err
}

// caller is one client's state for one statement.
type caller struct{ target.Caller }

func newCaller(statement target.Statement) *caller { return &caller{target.NewCaller(statement)} }

func (d *db) Bind(client int, statement target.Statement) (target.Call, error) {
	if statement.Kind == target.Transaction {
		return d.bindTransaction(client, statement)
	}
	handle, err := d.handleFor(client, statement)
	if err != nil {
		return nil, err
	}
	c := newCaller(statement)

	var run func(*gorm.DB, []sqlvalue.Value) (target.Answer, error)
	switch statement.Kind {
	case target.Lookup, target.Query:
		run = c.queryValues
		if statement.Row != "" {
			run = c.queryStructs
		}
	case target.Exec:
		run = c.exec
	case target.Batch, target.Bulk:
		run = c.batch
	default:
		return nil, target.Cannot("it has no call for a %s statement", statement.Kind)
	}
	if model := c.modelCall(); model != nil {
		run = model
	}
	return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
		return run(handle.WithContext(ctx), args)
	}, nil
}

// blob keeps GORM from taking bytes that follow a parenthesis for a list.
type blob struct{ bytes []byte }

func (b blob) Value() (driver.Value, error) { return b.bytes, nil }

func (c *caller) box(args []sqlvalue.Value) []any {
	for i := range c.Boxed {
		if args[i].Type == sqlvalue.Blob {
			c.Boxed[i] = blob{args[i].Blob}
		} else {
			c.Boxed[i] = args[i].Any()
		}
	}
	return c.Boxed
}

func (c *caller) queryStructs(handle *gorm.DB, args []sqlvalue.Value) (answer target.Answer, err error) {
	structs, query := c.Result.(rowtypes.StructCollector), handle.Raw(c.SQL, c.box(args)...)
	if c.Kind == target.Lookup {
		done := query.Find(structs.Row())
		if done.RowsAffected > 0 {
			answer = target.Answer{Rows: 1, Sum: structs.Digest(c.Digest)}
		}
		return answer, done.Error
	}
	err = query.Find(structs.List()).Error
	answer.Rows, answer.Sum = structs.Take(c.Digest)
	return answer, err
}

func (c *caller) queryValues(handle *gorm.DB, args []sqlvalue.Value) (answer target.Answer, err error) {
	cursor, err := handle.Raw(c.SQL, c.box(args)...).Rows()
	if err != nil {
		return answer, err
	}
	defer cursor.Close()
	for err == nil && cursor.Next() {
		if err = cursor.Scan(c.Fields...); c.Kind == target.Lookup {
			return target.Answer{Rows: 1, Sum: c.Result.Digest(c.Digest)}, err
		}
		c.Result.Keep()
	}
	answer.Rows, answer.Sum = c.Result.Take(c.Digest)
	if err != nil {
		return answer, err
	}
	return answer, cursor.Err()
}

func (c *caller) exec(handle *gorm.DB, args []sqlvalue.Value) (target.Answer, error) {
	done := handle.Exec(c.SQL, c.box(args)...)
	return target.Answer{Rows: done.RowsAffected}, done.Error
}

func (c *caller) batch(handle *gorm.DB, args []sqlvalue.Value) (total target.Answer, err error) {
	err = handle.Transaction(func(tx *gorm.DB) error {
		for row := range slices.Chunk(args, c.Params) {
			answer, err := c.exec(tx, row)
			if err != nil {
				return err
			}
			total.Rows += answer.Rows
		}
		return nil
	})
	return total, err
}
