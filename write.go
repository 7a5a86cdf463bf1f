package litepace

import (
	"context"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/internal/writer"
)

// Result is what a call changed. Its fields are zero where the call changed or inserted nothing.
type Result struct {
	RowsAffected int64 // by the statements themselves, not by their triggers or foreign keys
	LastInsertID int64 // the rowid of the last row inserted
}

// fewArgs arguments are converted without allocating.
const fewArgs = 8

const readOnlyDatabase = "to a database that was opened read-only"

// Exec runs one statement, or several as one transaction, and returns once that is committed.
// Several statements take their positional arguments in turn.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (Result, error) {
	var room [fewArgs]value.Value
	converted, err := value.Convert(query, args, room[:])
	if err != nil {
		return Result{}, err
	}
	result, err := db.exec(ctx, query, &converted)
	return Result(result), err
}

func (db *DB) exec(ctx context.Context, query string, args *value.Args) (result conn.Result, err error) {
	span := db.startSpan(nil, "Exec", query)
	if db.writer != nil {
		result, err = db.writer.Exec(ctx, query, args, nil)
	} else {
		err = db.execReadOnly(ctx, query, args)
	}
	span.end(ctx, result.RowsAffected, err)
	return result, err
}

func (db *DB) execReadOnly(ctx context.Context, query string, args *value.Args) error {
	r, err := db.readers.Acquire(ctx)
	if err != nil {
		return err
	}
	defer r.Release()
	_, err = r.Conn().Exec(query, args)
	return conn.RefuseWrite(err, query, readOnlyDatabase)
}

// Write runs fn as one transaction, and returns once that is committed. An error from fn
// rolls the transaction back and is returned; a panic rolls it back and propagates.
//
// Fn runs at most once, on the caller's goroutine, and holds the only writer meanwhile,
// so it should do little else. If it keeps other callers' finished work waiting for the
// busy timeout, it is rolled back with [ErrAborted]; see [Alone]. Inside fn, write through tx.
func (db *DB) Write(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error {
	tx, err := db.beginWrite(ctx, caller.Callback("Write", fn), false)
	if err != nil {
		return err
	}
	return tx.run(tx.session.Mark(ctx), fn)
}

// Alone returns a context whose writes share no commit, for imports and other slow work.
// Such a write keeps nobody's finished work waiting, so it may take as long as it needs, and it
// never waits for others' work to commit. Writes that come meanwhile still wait for the writer,
// up to the busy timeout. It holds through [DB.SQL] too.
func Alone(ctx context.Context) context.Context { return writer.Alone(ctx) }

// beginWrite starts a transaction. One that is long starts a group, so that nobody's commit waits for it.
func (db *DB) beginWrite(ctx context.Context, call caller.Call, long bool) (*Tx, error) {
	if db.writer == nil {
		return nil, dberr.New(dberr.ReadOnly, "", "cannot write "+readOnlyDatabase)
	}
	tx := db.newTx(call)
	session, err := db.writer.Begin(ctx, call, long)
	if err != nil {
		tx.span.end(ctx, 0, err)
		return nil, err
	}
	tx.holder, tx.session = session.Root(), session
	return tx, nil
}
