// Package counter keeps exact row counts, which take constant time to read.
//
// Triggers in the database do the counting, so it covers every program that writes there,
// and rows that REPLACE deletes. The exception is a trigger of your own that inserts into
// the counted table in the middle of a REPLACE.
//
// Make a counter at every start, after migrations: that costs nothing if it is in place.
// If the table is rebuilt or its unique indexes change, then until the counter is made
// again its answers come from COUNT(*), which is as exact but slower.
package counter

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/litepace/litepace"
)

// Total counts all rows of a table.
type Total struct{ counter }

// New returns the counter of a table, and adds it to the database if need be.
// Rows that are there already are counted while reads and writes go on.
func New(ctx context.Context, db *litepace.DB, table string) (*Total, error) {
	c := &Total{}
	if err := c.init(ctx, db, table, ""); err != nil {
		return nil, err
	}
	return c, nil
}

// Count returns the number of rows. Inside a transaction, that includes its own changes.
func (c *Total) Count(ctx context.Context, q litepace.Querier) (int64, error) {
	return c.count(ctx, q, nil)
}

// ByKey counts the rows of a table for each value of one column.
type ByKey struct{ counter }

// NewByKey is [New] for the counts by the values of a column.
func NewByKey(ctx context.Context, db *litepace.DB, table, column string) (*ByKey, error) {
	if column == "" {
		return nil, errors.New("counter: the column's name is empty")
	}
	c := &ByKey{}
	if err := c.init(ctx, db, table, column); err != nil {
		return nil, err
	}
	return c, nil
}

// Count returns the number of rows whose column IS key, so nil counts the NULLs.
func (c *ByKey) Count(ctx context.Context, q litepace.Querier, key any) (int64, error) {
	return c.count(ctx, q, key)
}

type counter struct {
	names
	readSQL, scanSQL string
	soundAt          atomic.Int64 // a version of the schema in which the triggers were right
}

func (c *counter) init(ctx context.Context, db *litepace.DB, table, column string) error {
	c.names = newNames(table, column)
	c.readSQL = "SELECT n FROM " + c.counts + " WHERE key IS ?"
	c.scanSQL = "SELECT count(*) FROM " + c.table + " WHERE " + c.keyOf(c.table) + " IS ?"
	c.soundAt.Store(-1)
	if err := c.install(ctx, db); err != nil {
		return fmt.Errorf("counter on %s: %w", table, err)
	}
	return nil
}

// read returns the stored count, and then the schema's version. Versions only rise,
// so one that was known before the call is also the one that the count was read in.
func (c *counter) read(ctx context.Context, q litepace.Querier, key any) (n, version int64, err error) {
	if n, err = litepace.Get[int64](ctx, q, c.readSQL, key); err == nil || errors.Is(err, sql.ErrNoRows) {
		version, err = litepace.Get[int64](ctx, q, "PRAGMA schema_version")
	}
	return n, version, err
}

func (c *counter) count(ctx context.Context, q litepace.Querier, key any) (int64, error) {
	sound := c.soundAt.Load()
	n, version, err := c.read(ctx, q, key)
	if err == nil && version == sound {
		return n, nil
	}
	// By its methods, since q may be a struct that embeds a DB or a Tx.
	db, outside := q.(interface {
		Read(ctx context.Context, fn func(context.Context, *litepace.Tx) error) error
	})
	checkAndCount := func(ctx context.Context, tx litepace.Querier) error {
		s, err := c.inspect(ctx, tx)
		if err != nil {
			return err
		}
		if !s.installed || !s.Ready {
			n, err = litepace.Get[int64](ctx, tx, c.scanSQL, key)
			return err
		}
		if n, version, err = c.read(ctx, tx, key); err == nil && outside { // a transaction's version may be rolled back, and then used again
			c.soundAt.Store(version)
		}
		return err
	}
	if outside {
		err = db.Read(ctx, func(ctx context.Context, tx *litepace.Tx) error { return checkAndCount(ctx, tx) })
		return n, err
	}
	// A struct that embeds a Querier may hide a DB, whose calls share no snapshot.
	for {
		before, err := litepace.Get[int64](ctx, q, "PRAGMA schema_version")
		if err != nil {
			return 0, err
		}
		err = checkAndCount(ctx, q)
		if after, afterErr := litepace.Get[int64](ctx, q, "PRAGMA schema_version"); afterErr != nil || after == before {
			return n, cmp.Or(err, afterErr)
		}
	}
}

// Drop removes the counter from the database. Do so before dropping a column
// that it uses: its key, or one in a unique index.
func (c *counter) Drop(ctx context.Context, q litepace.Querier) error {
	_, err := q.Exec(ctx, c.dropSQL())
	return err
}
