package litepacedb

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"regexp"
	"slices"

	"gorm.io/driver/sqlite"
	"gorm.io/gorm"

	"github.com/litepace/litepace/counter"
	"github.com/litepace/litepace/events"
	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/target/gormdb"
	"github.com/litepace/litepace/tool/internal/bench/target/sqldb"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// through returns the database behind the interface that its configuration names.
func (db database) through() target.DB {
	switch db.config.API {
	case target.SQL:
		return sqldb.Borrow(db.SQL(), db, db.config)
	case target.GORM:
		return gormdb.Wrap(sqldb.Borrow(db.SQL(), db, db.config), db.config,
			func(pool *sql.DB) gorm.Dialector { return &sqlite.Dialector{Conn: pool} })
	case target.Events:
		return &buffered{database: db, buffers: map[string]io.Closer{}}
	case target.Counter:
		return counted{db}
	default:
		return db
	}
}

// counted answers counts of a whole table from a counter, and runs other statements as they are.
type counted struct{ database }

var countOfTable = regexp.MustCompile(`(?i)^\s*SELECT\s+count\(\s*\*\s*\)\s+FROM\s+(\w+)\s*;?\s*$`)

func (db counted) Bind(client int, statement target.Statement) (target.Call, error) {
	match := countOfTable.FindStringSubmatch(statement.SQL)
	if match == nil {
		return db.database.Bind(client, statement)
	}
	total, err := counter.New(context.Background(), db.DB, match[1])
	return func(ctx context.Context, _ []sqlvalue.Value) (target.Answer, error) {
		count, err := total.Count(ctx, db.DB)
		return target.Answer{Rows: 1, Sum: rowtypes.DigestAny([]any{count}, statement.Digest)}, err
	}, err
}

// buffered sends batches of inserts through event buffers, and runs other statements as they are.
type buffered struct {
	database
	buffers map[string]io.Closer // by operation; its clients share one
}

var bufferBinders = map[string]func(*buffered, target.Statement) (target.Call, error){
	"test":    bindBuffer[rowtypes.Test],
	"monster": bindBuffer[rowtypes.Monster],
	"folder":  bindBuffer[rowtypes.Folder],
	"foo":     bindBuffer[rowtypes.Foo],
	"product": bindBuffer[rowtypes.Product],
}

func (db *buffered) Bind(client int, statement target.Statement) (target.Call, error) {
	if bind, ok := bufferBinders[statement.Row]; ok && statement.Kind == target.Bulk && !statement.Updates {
		return bind(db, statement)
	}
	return db.database.Bind(client, statement)
}

// bindBuffer adds the rows one by one and then flushes, so that a call that has returned is as safe as any other's.
func bindBuffer[T any, P rowtypes.Row[T]](db *buffered, statement target.Statement) (_ target.Call, err error) {
	buffer, ok := db.buffers[statement.Name].(*events.Buffer[T])
	if !ok {
		options := events.Options{OnError: func(*events.Error) {}} // Flush reports them
		if buffer, err = events.New[T](context.Background(), db.DB, statement.Table, options); err != nil {
			return nil, err
		}
		db.buffers[statement.Name] = buffer
	}
	var event T
	return func(ctx context.Context, args []sqlvalue.Value) (answer target.Answer, _ error) {
		for row := range slices.Chunk(args, statement.Params) {
			P(&event).Set(row)
			if err := buffer.Add(ctx, event); err != nil {
				return answer, target.Partly(err)
			}
			answer.Rows++
		}
		if err := buffer.Flush(ctx); err != nil {
			return answer, target.Partly(err)
		}
		return answer, nil
	}, nil
}

func (db *buffered) Close() (err error) {
	for _, buffer := range db.buffers {
		err = errors.Join(err, buffer.Close())
	}
	return errors.Join(err, db.database.Close())
}
