package litepace

import (
	"context"
	"time"

	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/sqltext"
)

// TraceEvent describes a statement or transaction that has ended. It never holds argument values.
type TraceEvent struct {
	// Call is Exec, Get, Select, Each, Watch, Query, InsertMany or UpdateMany for a statement,
	// and Write, Read, BeginTx or Maintain for a transaction.
	Call string
	// SQL is empty for a transaction.
	SQL string
	// Transaction is the same for a transaction and its statements, and 0 outside one.
	Transaction uint64
	Start       time.Time
	// Duration includes the waits for a connection and for the commit.
	Duration time.Duration
	// Rows were returned or changed.
	Rows int64
	Err  error
}

// span is an event in the making. Without a trace function it is nil, and does nothing.
type span struct {
	trace func(context.Context, TraceEvent)
	event TraceEvent
}

func (db *DB) startSpan(tx *Tx, call, query string) *span {
	if db.trace == nil {
		return nil
	}
	return db.newSpan(tx, call, query)
}

func (db *DB) newSpan(tx *Tx, call, query string) *span {
	s := &span{db.trace, TraceEvent{Call: call, SQL: sqltext.WithoutKeys(query), Start: time.Now()}}
	if tx != nil && tx.span != nil {
		s.event.Transaction = tx.span.event.Transaction
	}
	return s
}

func (s *span) end(ctx context.Context, rows int64, err error) {
	if s != nil {
		s.emit(ctx, rows, err)
	}
}

// endWith returns err. Unless that is set, the span ends when the stream's reader closes it.
func (s *span) endWith(ctx context.Context, stream *rows.Stream, err error) error {
	if s != nil && err == nil {
		stream.Closed = func(err error) { s.emit(ctx, stream.Count, err) }
	} else {
		s.end(ctx, 0, err)
	}
	return err
}

func (s *span) emit(ctx context.Context, rows int64, err error) {
	s.event.Duration, s.event.Rows, s.event.Err = time.Since(s.event.Start), rows, err
	s.trace(ctx, s.event)
}
