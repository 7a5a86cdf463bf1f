package litepace_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/testengine"
	"github.com/litepace/litepace/internal/value"
)

// pauser is an engine that calls after once SQLite has run a statement, before the library knows.
type pauser struct {
	engine.Engine
	after func(sql string)
}

type pauserConn struct {
	engine.Conn
	pauser *pauser
}

type pauserStmt struct {
	engine.Stmt
	after func()
}

func (p *pauser) Open(ctx context.Context, config engine.Config) (engine.Conn, error) {
	c, err := p.Engine.Open(ctx, config)
	return pauserConn{c, p}, err
}

func (c pauserConn) Prepare(sql string, authorize engine.Authorizer) (engine.Stmt, string, error) {
	stmt, tail, err := c.Conn.Prepare(sql, authorize)
	if stmt != nil {
		stmt = pauserStmt{stmt, func() { c.pauser.after(sql) }}
	}
	return stmt, tail, err
}

func (s pauserStmt) Run(args *value.Args) error {
	defer s.after()
	return s.Stmt.Run(args)
}

func (s pauserStmt) Change(args *value.Args, readsID bool) (engine.Effect, error) {
	defer s.after()
	return s.Stmt.Change(args, readsID)
}

// A new snapshot shows a commit before its caller hears of it. A later read must not go back to an old one.
func TestNoSnapshotInMemoryIsReusedPastACommit(t *testing.T) {
	const insert = "INSERT INTO items(name) VALUES ('a')"
	for name, write := range map[string]func(context.Context, *DB) error{
		"Exec": func(ctx context.Context, db *DB) error {
			_, err := db.Exec(ctx, insert)
			return err
		},
		"Maintain": func(ctx context.Context, db *DB) error {
			return db.Maintain(ctx, func(ctx context.Context, std *sql.DB) error {
				_, err := std.ExecContext(ctx, "BEGIN;"+insert+";COMMIT")
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &pauser{Engine: testengine.Engine, after: func(string) {}}
				db := openAt(t, ":memory:", litepace.Options{Readers: 1, Engine: engine.Seal(p)}, items)
				count := func() int { return get[int](t, db, "SELECT count(*) FROM items") }
				inserted, seen := false, -1
				p.after = func(sql string) {
					switch {
					case strings.HasPrefix(sql, insert):
						equal(t, count(), 0)
						inserted = true
					case inserted && sql == "COMMIT":
						inserted = false
						seen = count()
					}
				}
				must(t, write(t.Context(), db))
				equal(t, seen, 1)
			})
		})
	}
}

func TestReadsInMemoryShareASnapshotAgainAfterACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begun := 0
		p := &pauser{Engine: testengine.Engine, after: func(sql string) {
			if sql == "BEGIN" {
				begun++
			}
		}}
		db := openAt(t, ":memory:", litepace.Options{Readers: 1, Engine: engine.Seal(p)}, items)
		must(t, inserts(db, "a")())
		must(t, db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
			_, err := std.ExecContext(ctx, "DELETE FROM items")
			return err
		}))
		begun = 0
		for range 100 {
			equal(t, get[int](t, db, "SELECT count(*) FROM items"), 0)
		}
		equal(t, begun, 1)
	})
}
