package model

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"

	"github.com/litepace/litepace"
)

// alone is litepace.Alone, or nil without alone_test.go, so that the test also builds on releases that lack it.
var alone func(context.Context) context.Context

// openStandIn is likewise nil without standin_test.go.
var openStandIn func(path string, options litepace.Options) (*sql.DB, *litepace.DB, error)

// call makes a call that is not part of another.
func (s *subject) call(ctx context.Context, c call) answer {
	if c.CancelAt > 0 || c.Dawdles {
		var cancel func()
		ctx, cancel = meddle(ctx, c)
		defer cancel()
	}
	if c.Alone {
		ctx = alone(ctx)
	}
	return s.timed(func() answer {
		if c.StandIn {
			return c.withoutCounters(s.onPool(ctx, s.standIn.std, s.standIn, c))
		}
		switch c.Via {
		case viaSQLExec, viaSQLQuery, viaBeginTx, viaBeginRead:
			return s.onPool(ctx, s.db.SQL(), s.prepared, c)
		case viaRead:
			return s.callback(ctx, s.db.Read, c)
		case viaMaintain:
			return s.maintain(ctx, c)
		case viaBackup:
			return s.backup(ctx)
		case viaClose:
			return s.closeAndLook()
		case viaProcess:
			return s.process.call(s.path, c)
		default:
			return s.onQuerier(ctx, s.db, c)
		}
	})
}

func (s *subject) onQuerier(ctx context.Context, q litepace.Querier, c call) answer {
	query, args := c.text()
	switch c.Via {
	case viaOuterDB:
		q = s.db
		fallthrough
	case viaExec:
		result, err := q.Exec(ctx, query, args...)
		return answer{Affected: result.RowsAffected, LastID: result.LastInsertID}.or(err)
	case viaGet:
		row, err := litepace.Get[[]any](ctx, q, query, args...)
		return answer{Rows: []string{formatRow(row)}}.or(err)
	case viaSelect:
		rows, err := litepace.Select[[]any](ctx, q, query, args...)
		return answer{Rows: formatRows(rows)}.or(err)
	case viaEach:
		var a answer
		for row, err := range litepace.Each[[]any](ctx, q, query, args...) {
			if err == nil && a.Rows == nil {
				a.Body, _ = c.runBody(func(step call) answer { return s.onQuerier(ctx, q, step) })
			}
			a.Rows = append(a.Rows, formatRow(row))
			if a = a.or(err); c.Breaks {
				break
			}
		}
		return a
	case viaInsertMany:
		n, err := litepace.InsertMany(ctx, q, c.Bulk.Table, c.Bulk.Rows, c.Bulk.options()...)
		return answer{Affected: n}.or(err)
	case viaUpdateMany:
		n, err := litepace.UpdateMany(ctx, q, c.Bulk.Table, c.Bulk.Rows)
		return answer{Affected: n}.or(err)
	case viaWrite:
		return s.callback(ctx, q.Write, c)
	case viaGoroutines:
		body := make([]answer, len(c.Body))
		var running sync.WaitGroup
		for i, step := range c.Body {
			running.Go(func() { body[i] = s.timed(func() answer { return s.onQuerier(ctx, q, step) }) })
		}
		running.Wait()
		return answer{Body: body}
	default:
		panic("a Querier has no " + c.Via)
	}
}

func (b *bulk) options() []litepace.BulkOption {
	switch {
	case b.Ignore:
		return []litepace.BulkOption{litepace.OnConflictIgnore()}
	case b.Update:
		return []litepace.BulkOption{litepace.Key("k"), litepace.OnConflictUpdate("v")}
	default:
		return nil
	}
}

// callback runs the body of c through Read or Write.
func (s *subject) callback(ctx context.Context, method func(context.Context, func(context.Context, *litepace.Tx) error) error, c call) (a answer) {
	defer func() {
		if cause := recover(); cause == class(panics) {
			a.Err = class(panics)
		} else if cause != nil {
			panic(cause)
		}
	}()
	err := method(ctx, func(ctx context.Context, tx *litepace.Tx) error {
		var end class
		a.Body, end = c.runBody(func(step call) answer {
			return s.timed(func() answer { return s.onQuerier(ctx, tx, step) })
		})
		switch {
		case end == success:
			return nil
		case end == class(panics):
			panic(end)
		default:
			return end
		}
	})
	return a.or(err)
}

func (s *subject) onPool(ctx context.Context, std *sql.DB, prepared *preparer, c call) answer {
	if c.Prepared {
		return onSQL(ctx, prepared, c)
	}
	if len(c.Script) > 0 {
		return onSQL(ctx, std, c)
	}
	tx, err := std.BeginTx(ctx, &sql.TxOptions{ReadOnly: c.isSnapshot()})
	if err != nil {
		return answer{}.or(err)
	}
	defer tx.Rollback()
	body, end := c.runBody(func(step call) answer {
		return s.timed(func() answer { return onSQL(ctx, tx, step) })
	})
	if end == success {
		return answer{Body: body}.or(blame(ctx, tx.Commit()))
	}
	// Only this can tell the caller that what it read was never committed.
	if err := tx.Rollback(); errors.Is(err, litepace.ErrAborted) {
		return answer{Body: body}.or(err)
	}
	return answer{Err: end, Body: body}
}

// blame names the cause when database/sql has rolled a transaction back for its context.
func blame(ctx context.Context, err error) error {
	if errors.Is(err, sql.ErrTxDone) && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// sqlQuerier is a *sql.DB, a *sql.Tx or a *preparer.
type sqlQuerier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func onSQL(ctx context.Context, q sqlQuerier, c call) answer {
	query, args := c.text()
	if c.isQuery() {
		rows, err := scanAll(q.QueryContext(ctx, query, args...))
		return answer{Rows: formatRows(rows)}.or(blame(ctx, err))
	}
	result, err := q.ExecContext(ctx, query, args...)
	if err != nil {
		return answer{}.or(blame(ctx, err))
	}
	affected, affectedErr := result.RowsAffected()
	id, idErr := result.LastInsertId()
	return answer{Affected: affected, LastID: id}.or(errors.Join(affectedErr, idErr))
}

func scanAll(rows *sql.Rows, err error) ([][]any, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all [][]any
	for rows.Next() {
		columns, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func (s *subject) maintain(ctx context.Context, c call) (a answer) {
	err := s.db.Maintain(ctx, func(ctx context.Context, std *sql.DB) error {
		a = s.onPool(ctx, std, s.prepared, c)
		return nil
	})
	return a.or(err)
}

func (s *subject) closeAndLook() answer {
	err := s.closer.Close()
	_, statErr := os.Stat(s.path + "-wal")
	return answer{leftWAL: statErr == nil}.or(err)
}

func (s *subject) backup(ctx context.Context) answer {
	path := s.backupPath()
	if err := s.db.Backup(ctx, path); err != nil {
		return answer{}.or(err)
	}
	return s.process.contents(path)
}
