// Package session lets each connection of package stdlib behave like one of plain SQLite.
//
// A session has no connection of its own. Its ordinary statements go to the readers and the writer
// that all sessions share. For a transaction, or any other statement, it borrows a plain connection,
// and takes the writer's turn whenever that writes. It keeps the connection only while that has state.
package session

import (
	"context"
	"sync/atomic"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/readers"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/sqldriver"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// Host is the parts of an open database that sessions use.
type Host struct {
	File    *conn.Database
	Writer  *writer.Writer // nil if the database is read-only
	Readers *readers.Pool
	// Query runs on a reader, or on the writer if the statement writes.
	Query func(ctx context.Context, query string, args *value.Args, stream *rows.Stream) error
	// Trace returns backend with the database's trace function around it, if there is one.
	Trace func(backend sqldriver.Backend) sqldriver.Backend

	statements atomic.Int32 // that could have been shared, up to shareAfter
}

// shareAfter statements, opening the shared connections pays. A short-lived database opens only one.
const shareAfter = 64

func (h *Host) busy() bool {
	return h.statements.Load() >= shareAfter || h.statements.Add(1) > shareAfter
}

// Opening travels in the context of litepace.Open, which has no other way in for what users must not see.
// Options is litepace.Options.
type Opening[Options any] struct {
	Pragmas []conn.Pragma

	// Open sets these.
	Host      *Host
	First     *conn.Conn // a plain connection, and the only one that is open
	ProfileOf func(Options) conn.Profile
}

type openingKey struct{}

// In returns a context that holds o.
func (o *Opening[Options]) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, openingKey{}, o)
}

// OpeningOf returns what ctx holds, unless an outer Open has taken that.
func OpeningOf[Options any](ctx context.Context) *Opening[Options] {
	if o, ok := ctx.Value(openingKey{}).(*Opening[Options]); ok && o.Host == nil {
		return o
	}
	return nil
}
