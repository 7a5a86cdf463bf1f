// Package rows hands out the rows of a query while its caller does other work.
package rows

import (
	"context"
	"math"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/value"
)

// A query through database/sql reads this far ahead, since a result that ends there needs no connection any more.
const (
	AheadRows  = 256
	AheadBytes = 64 << 10
)

// Holder lends out the connection of a transaction, one use at a time.
type Holder interface {
	Lock(ctx context.Context) (*conn.Conn, error)
	Unlock(outcome error) (result error)
}

// Stream is rows that were read ahead, followed by those that an open statement has left.
type Stream struct {
	Columns *value.Columns
	Count   int64       // rows handed out so far
	Closed  func(error) // if set, its reader calls this at the end

	buffer  value.Buffer
	wrote   bool  // so after a failure its rows mean nothing
	failure error // comes after the buffered rows
	stmt    *conn.Stmt
	holder  Holder
	release func()
}

// ReadAhead buffers at least one row of stmt, and more until it has maxRows or maxBytes.
// Unless rows are left, it finishes stmt.
func (s *Stream) ReadAhead(stmt *conn.Stmt, maxRows, maxBytes int) (left bool, err error) {
	s.wrote = stmt.Writes()
	_, err = stmt.Visit(conn.Want{Rows: maxRows}, func(columns *value.Columns, row []value.Value) (more bool, err error) {
		if s.Columns = columns; row == nil {
			left = false
			return false, nil
		}
		s.buffer.Add(row)
		left = true
		return s.buffer.Size < maxBytes, nil
	})
	if left && err == nil {
		return true, nil
	}
	return false, Finish(stmt, err)
}

// ReadAll buffers every row of stmt and finishes it.
func (s *Stream) ReadAll(stmt *conn.Stmt) error {
	_, err := s.ReadAhead(stmt, math.MaxInt, math.MaxInt)
	return err
}

// Postpone returns the failure of reading ahead, unless rows came before it. Those are then handed out first.
func (s *Stream) Postpone(failure error) error {
	if s.buffer.Rows == 0 || s.wrote {
		return failure
	}
	s.failure = failure
	return nil
}

// Continue takes the rows after the buffered ones from stmt, which runs on holder's
// connection. Release, if it is not nil, is called when stmt is no longer needed.
func (s *Stream) Continue(stmt *conn.Stmt, holder Holder, release func()) {
	s.stmt, s.holder, s.release = stmt, holder, release
}

// NextBuffered returns the next row that was read ahead, which is the caller's to keep, or nil.
func (s *Stream) NextBuffered() []value.Value {
	row := s.buffer.Next()
	if row != nil {
		s.Count++
	}
	return row
}

// Replay shows visit the rows of a stream that has read them all.
func (s *Stream) Replay(visit conn.Visitor) (count int64, err error) {
	for more := true; more && err == nil; {
		more, err = visit(s.Columns, s.NextBuffered())
	}
	return s.Count, err
}

// Live reports whether more may come than the rows that were read ahead.
func (s *Stream) Live() bool { return s.stmt != nil || s.failure != nil }

// Next passes the next row to use, which must not keep it, and reports whether there was one.
func (s *Stream) Next(ctx context.Context, use func([]value.Value) error) (found bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if row := s.NextBuffered(); row != nil {
		return true, use(row)
	}
	if s.stmt == nil {
		return false, s.failure
	}
	if found, err = s.step(ctx, use); !found {
		s.Close()
	}
	return found, err
}

func (s *Stream) step(ctx context.Context, use func([]value.Value) error) (found bool, err error) {
	if _, err := s.holder.Lock(ctx); err != nil {
		return false, err
	}
	defer func() { err = s.holder.Unlock(err) }()
	count, err := s.stmt.Visit(conn.Want{Rows: 1}, func(_ *value.Columns, row []value.Value) (more bool, err error) {
		if row == nil {
			return false, nil
		}
		return false, use(row)
	})
	s.Count += count
	return count > 0, err
}

// Close ends the stream. Closing twice does nothing.
func (s *Stream) Close() {
	if s.stmt == nil {
		return
	}
	// Without the lock the transaction has ended or soon will, which finishes its statements.
	if _, err := s.holder.Lock(context.Background()); err == nil {
		_ = s.holder.Unlock(s.stmt.Finish()) // it only read
	}
	if s.stmt = nil; s.release != nil {
		s.release()
	}
}

// Finish finishes stmt, whose use ended with err, and returns the first of their errors.
func Finish(stmt *conn.Stmt, err error) error {
	if finishErr := stmt.Finish(); err == nil {
		return finishErr
	}
	return err
}
