package sqldb

import (
	"context"
	"database/sql"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Borrowed runs calls on a *sql.DB that its owner has opened, and leaves the rest to the owner.
type Borrowed struct {
	*DB
	owner target.DB
}

// Borrow returns a target that reads and writes through pool.
func Borrow(pool *sql.DB, owner target.DB, config target.Config) Borrowed {
	d := newDB(config)
	d.read, d.write = pool, pool
	return Borrowed{d, owner}
}

// Describe implements [target.DB].
func (b Borrowed) Describe(ctx context.Context) (target.Description, error) {
	return b.owner.Describe(ctx)
}

// Close implements [target.DB].
func (b Borrowed) Close() error { return b.owner.Close() }
