package litepace

import (
	"context"
	"math"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/readers"
	"github.com/litepace/litepace/internal/rows"
	"github.com/litepace/litepace/internal/value"
)

// A stream reads much further ahead when connections are scarce, so that nested loops do not wait for each other.
const longReadAheadBytes = 4 << 20

// streamer is a call whose rows the caller takes at its own pace.
type streamer struct {
	method string
	ahead  int  // rows to read before it returns
	writes bool // inside a transaction, it runs a statement that writes to its end
}

var (
	eachStreamer = streamer{"Each", 1, false}
	sqlStreamer  = streamer{"Query", rows.AheadRows, true}
)

// open starts a query. It returns [conn.ErrWrites], having done nothing, for a write that it does not run.
func (how streamer) open(ctx context.Context, db *DB, tx *Tx, stream *rows.Stream, query string, args *value.Args) error {
	if tx != nil {
		return how.inTx(ctx, tx, stream, nil, query, args)
	}
	if opened, err := how.onReader(ctx, db, stream, query, args); opened || err != nil {
		return err
	}
	// Nothing was handed out yet, so the query can start again once a lease is free.
	*stream = rows.Stream{}
	lease, err := db.readers.Lease(ctx, caller.Method(how.method), db.insideRead(ctx))
	if err != nil {
		return err
	}
	return how.inTx(ctx, &Tx{db: db, holder: lease, lease: lease}, stream, lease.Release, query, args)
}

func (how streamer) onReader(ctx context.Context, db *DB, stream *rows.Stream, query string, args *value.Args) (opened bool, err error) {
	r, err := db.readers.Acquire(ctx)
	if err != nil {
		return false, err
	}
	var lease *readers.Lease
	defer func() {
		if lease == nil {
			r.Release()
		}
	}()
	s, err := r.Conn().Query(query, args)
	if err != nil {
		return false, err
	}
	if left, err := stream.ReadAhead(s, how.ahead, rows.AheadBytes); !left {
		return true, err
	}
	if lease = r.TryDetach(caller.Method(how.method)); lease != nil {
		stream.Continue(s, lease, lease.Release)
		return true, nil
	}
	left, err := stream.ReadAhead(s, math.MaxInt, longReadAheadBytes)
	return !left, err
}

// inTx calls release, if that is not nil, once the stream no longer needs the transaction.
func (how streamer) inTx(ctx context.Context, tx *Tx, stream *rows.Stream, release func(), query string, args *value.Args) error {
	left := false
	err := tx.use(ctx, func(c *conn.Conn) error {
		s, err := c.Query(query, args)
		switch {
		case err != nil:
			return err
		case s.Writes() && how.writes: // its failure must not wait for a row that nobody reads
			return stream.ReadAll(s)
		case s.Writes():
			return rows.Finish(s, conn.ErrWrites)
		}
		if left, err = stream.ReadAhead(s, how.ahead, rows.AheadBytes); left {
			stream.Continue(s, tx.streamHolder(), release)
		}
		return err
	})
	if !left && release != nil {
		release()
	}
	return err
}

// streamFromWriter runs and commits a statement that writes, and leaves all its rows in stream.
func (db *DB) streamFromWriter(ctx context.Context, stream *rows.Stream, query string, args *value.Args) error {
	if db.writer == nil {
		return conn.RefuseWrite(conn.ErrWrites, query, readOnlyDatabase)
	}
	_, err := db.writer.Exec(ctx, query, args, stream)
	return err
}
