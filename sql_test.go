package litepace_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

type stdQuerier interface {
	Exec(query string, args ...any) (sql.Result, error)
	QueryRow(query string, args ...any) *sql.Row
}

func stdExec(t testing.TB, q stdQuerier, query string, args ...any) sql.Result {
	t.Helper()
	result, err := q.Exec(query, args...)
	must(t, err)
	return result
}

func stdGet[T any](t testing.TB, q stdQuerier, query string, args ...any) (v T) {
	t.Helper()
	must(t, q.QueryRow(query, args...).Scan(&v))
	return v
}

func begin(t testing.TB, std *sql.DB) *sql.Tx {
	t.Helper()
	tx, err := std.BeginTx(t.Context(), nil)
	must(t, err)
	return tx
}

func TestSQLRunsStatements(t *testing.T) {
	db := open(t, items)
	std := db.SQL()
	must(t, std.Ping())
	result := stdExec(t, std, "INSERT INTO items(name) VALUES (?), (:second)", "a", sql.Named("second", "b"))
	id, _ := result.LastInsertId()
	changed, _ := result.RowsAffected()
	equal(t, []int64{id, changed}, []int64{2, 2})
	equal(t, stdGet[int](t, std, "SELECT count(*) FROM items WHERE id IN (?)", litepace.List([]int{1, 2, 3})), 2)
	equal(t, stdGet[[]byte](t, std, "SELECT ?", []byte{}), []byte{})
	mentions(t, errorOf(std.Exec("INSERT INTO items(name) VALUES (?)")), "takes 1 arguments")
	mentions(t, std.QueryRow("SELECT 1; SELECT 2").Err(), "one statement")

	_, err := std.Exec("INSERT INTO items(name) VALUES ('a')")
	is(t, err, litepace.ErrUnique)
	equal(t, fmt.Sprintf("%T", err), fmt.Sprintf("%T", &litepace.Error{}))

	mentions(t, errorOf(std.Prepare("SELEC")), "syntax error")
	insert, err := std.Prepare("INSERT INTO items(name) VALUES (?) RETURNING id")
	must(t, err)
	defer insert.Close()
	parallel(t, 20, func(i int) error { return insert.QueryRow(fmt.Sprint(i)).Scan(new(int)) })
	equal(t, get[int](t, db, "SELECT count(*) FROM items"), 22)
}

func TestSQLReturningIsCommittedThoughUnread(t *testing.T) {
	db := open(t, items)
	rows, err := db.SQL().Query("INSERT INTO items(name) VALUES ('a'), ('b') RETURNING id")
	must(t, err)
	defer rows.Close()
	must(t, rows.Err())
	equal(t, names(t, db), "a b")
	must(t, inserts(db, "c")())

	tx := begin(t, db.SQL())
	is(t, tx.QueryRow("INSERT INTO items(name) VALUES ('d'), ('a') RETURNING id").Err(), litepace.ErrUnique)
	equal(t, stdGet[int](t, tx, "INSERT INTO items(name) VALUES ('e'), ('f') RETURNING id"), 4)
	must(t, tx.Commit())
	equal(t, names(t, db), "a b c e f")
}

func TestSQLTransactionsShareACommitAndFailAlone(t *testing.T) {
	db := open(t, items+"; CREATE TABLE tags(item REFERENCES items DEFERRABLE INITIALLY DEFERRED)")
	transaction := func(query string, end func(*sql.Tx) error) func() error {
		return func() error {
			tx, err := db.SQL().Begin()
			if err != nil {
				return err
			}
			return errors.Join(errorOf(tx.Exec(query)), end(tx))
		}
	}
	before := db.Stats().Commits
	errs := inOneGroup(t, db,
		transaction("INSERT INTO items(name) VALUES ('a')", (*sql.Tx).Commit),
		transaction("INSERT INTO items(name) VALUES ('b')", (*sql.Tx).Rollback),
		transaction("INSERT INTO tags VALUES (99)", (*sql.Tx).Commit),
		transaction("INSERT INTO items(name) VALUES ('c')", (*sql.Tx).Commit))
	must(t, errors.Join(errs[0], errs[1], errs[3]))
	is(t, errs[2], litepace.ErrForeignKey)
	equal(t, names(t, db), "a c")
	equal(t, db.Stats().Commits-before, 1)
}

func TestASavepointLeftOpenIsOutOfOthersReach(t *testing.T) {
	db := open(t, items)
	errs := inOneGroup(t, db,
		execs(db, "SAVEPOINT mine; INSERT INTO items(name) VALUES ('a')"),
		execs(db, "SAVEPOINT mine; INSERT INTO items(name) VALUES ('b')"),
		execs(db, "SELECT 1; ROLLBACK TO mine"))
	must(t, errors.Join(errs[:2]...))
	mentions(t, errs[2], "no such savepoint")
	equal(t, names(t, db), "a b")
}

func TestSQLReadOnlyTransactionIsASnapshot(t *testing.T) {
	db := open(t, items)
	tx, err := db.SQL().BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	must(t, err)
	must(t, inserts(db, "a")())
	equal(t, stdGet[int](t, tx, "SELECT count(*) FROM items"), 0)
	is(t, errorOf(tx.Exec("DELETE FROM items")), litepace.ErrReadOnly)
	is(t, tx.QueryRow("DELETE FROM items RETURNING id").Err(), litepace.ErrReadOnly)
	must(t, tx.Commit())
	equal(t, db.Stats().OpenReads, 0)
}

func TestSQLCancelledTransactionFreesTheWriter(t *testing.T) {
	db := open(t, items)
	pinned, err := db.SQL().Conn(t.Context())
	must(t, err)
	defer pinned.Close()
	ctx, cancel := context.WithCancel(t.Context())
	tx, err := pinned.BeginTx(ctx, nil)
	must(t, err)
	stdExec(t, tx, "INSERT INTO items(name) VALUES ('a')")
	cancel()
	must(t, inserts(db, "b")())
	if tx.Commit() == nil {
		t.Fatal("a cancelled transaction committed")
	}
	must(t, errorOf(pinned.ExecContext(t.Context(), "INSERT INTO items(name) VALUES ('c')")))
	equal(t, names(t, db), "b c")
}

func TestSQLRefusesWhatWouldPinAConnection(t *testing.T) {
	std := open(t, items).SQL()
	for query, pointer := range map[string]string{
		"BEGIN": "Maintain", "COMMIT": "Maintain", "ATTACH ':memory:' AS other": "OnConnect", "PRAGMA foreign_keys = OFF": "Maintain",
	} {
		mentions(t, errorOf(std.Exec(query)), pointer)
		mentions(t, std.QueryRow(query).Err(), pointer)
		tx := begin(t, std)
		mentions(t, errorOf(tx.Exec(query)), pointer)
		must(t, tx.Rollback())
	}
	equal(t, stdGet[int](t, std, "PRAGMA foreign_keys"), 1)
}

func TestSQLNeverRunsAStatementTwice(t *testing.T) {
	var calls atomic.Int32
	db := openAt(t, tempPath(t), litepace.Options{OnConnect: func(_ context.Context, c *litepace.Conn) error {
		return c.Define(litepace.Function{Name: "remote", Call: func([]any) (any, error) {
			calls.Add(1)
			return nil, driver.ErrBadConn
		}})
	}}, items)
	mentions(t, errorOf(db.SQL().Exec("INSERT INTO items(name) VALUES (remote())")), "bad connection")
	equal(t, calls.Load(), 1)
}

func TestSQLTimes(t *testing.T) {
	std := open(t, "CREATE TABLE log(a DATE, b datetime, c TIMESTAMP, d TEXT)").SQL()
	at := time.Date(2024, 2, 29, 23, 4, 5, 6000, time.FixedZone("", 3600))
	equal(t, stdGet[time.Time](t, std, "INSERT INTO log VALUES (?1, ?1, ?1, ?1) RETURNING b", at), at.UTC())
	for _, column := range []string{"a", "b", "c", "max(b)"} {
		equal(t, stdGet[time.Time](t, std, "SELECT "+column+" FROM log"), at.UTC())
	}
	equal(t, stdGet[any](t, std, "SELECT d FROM log"), any("2024-02-29 22:04:05.000006000Z"))
	stdExec(t, std, "UPDATE log SET a = 'soon', b = 1700000000")
	equal(t, stdGet[any](t, std, "SELECT a FROM log"), any("soon"))
	equal(t, stdGet[any](t, std, "SELECT b FROM log"), any(int64(1700000000)))
}

func TestSQLLongResultsStreamWhileOthersWork(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, items)
	exec(t, db, "INSERT INTO items SELECT value, 'n' || value FROM generate_series(1, 600)")
	parallel(t, 8, func(int) error {
		rows, err := db.SQL().Query("SELECT id, name FROM items WHERE id <= 600")
		if err != nil {
			return err
		}
		defer rows.Close()
		var all []string
		for rows.Next() {
			var id int
			var name string
			if err := errors.Join(rows.Scan(&id, &name), db.SQL().QueryRow("SELECT ?", id).Scan(&id)); err != nil {
				return err
			}
			all = append(all, name)
		}
		if len(all) != 600 || all[0] != "n1" || all[400] != "n401" {
			return fmt.Errorf("got %v", all)
		}
		return rows.Err()
	})
	equal(t, stdGet[int](t, db.SQL(), runaway+"SELECT n FROM forever"), 1)
	equal(t, db.Stats().OpenReads, 0)
}

func TestSQLClosesWithTheDB(t *testing.T) {
	db := open(t, items)
	must(t, db.Close())
	is(t, errorOf(db.SQL().Exec("DELETE FROM items")), litepace.ErrClosed)
	is(t, db.Backup(t.Context(), tempPath(t)), litepace.ErrClosed)
	is(t, db.Maintain(t.Context(), nil), litepace.ErrClosed)
}
