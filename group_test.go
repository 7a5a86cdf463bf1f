package litepace_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/writer"
)

func TestMembersFailAlone(t *testing.T) {
	db := open(t, items+`; CREATE TABLE deferred(item REFERENCES items DEFERRABLE INITIALLY DEFERRED); CREATE TABLE child(item REFERENCES items)`)
	commits := db.Stats().Commits
	cancelled, cancel := context.WithCancel(t.Context())
	defer cancel()
	errs := inOneGroup(t, db,
		inserts(db, "first"),
		execs(db, "INSERT OR FAIL INTO items(name) VALUES ('partial'), ('first')"),
		execs(db, "not SQL"),
		writes(db, func(_ context.Context, tx *Tx) error {
			exec(t, tx, "INSERT INTO items(name) VALUES ('panicked')")
			panic("boom")
		}),
		func() error {
			return db.Write(cancelled, func(_ context.Context, tx *Tx) error {
				exec(t, tx, "INSERT INTO items(name) VALUES ('cancelled')")
				cancel()
				return nil
			})
		},
		execs(db, "INSERT INTO deferred VALUES (404)"),
		execs(db, "PRAGMA defer_foreign_keys = ON; INSERT INTO child VALUES (404)"),
		execs(db, "PRAGMA defer_foreign_keys = ON; INSERT INTO child VALUES (50); INSERT INTO items VALUES (50, 'parent')"),
		writes(db, func(ctx context.Context, tx *Tx) error {
			equal(t, get[int](t, tx, "SELECT last_insert_rowid()"), 0)
			is(t, errorOf(tx.Exec(ctx, "INSERT INTO child VALUES (404)")), litepace.ErrForeignKey)
			equal(t, exec(t, tx, "INSERT OR IGNORE INTO items(name) VALUES ('first')"), litepace.Result{})
			return nil
		}),
		inserts(db, "last"),
	)
	is(t, errs[1], litepace.ErrUnique)
	mentions(t, errs[2], "syntax error")
	mentions(t, errs[3], "boom")
	is(t, errs[4], context.Canceled)
	is(t, errs[5], litepace.ErrForeignKey)
	is(t, errs[6], litepace.ErrForeignKey)
	must(t, errors.Join(errs[0], errs[7], errs[8], errs[9]))
	equal(t, db.Stats().Commits, commits+1)
	equal(t, names(t, db), "first last parent")
}

func TestADroppedTransactionAbortsTheOthers(t *testing.T) {
	for _, dropper := range []string{"INSERT OR ROLLBACK INTO items(name) VALUES ('first')", "INSERT INTO items(name) VALUES ('raise')"} {
		db := open(t, items+"; CREATE TRIGGER t BEFORE INSERT ON items WHEN new.name = 'raise' BEGIN SELECT raise(ROLLBACK, 'no'); END")
		errs := inOneGroup(t, db,
			inserts(db, "first"),
			inserts(db, "first"), // its conflict rests on a row that never commits
			writes(db, func(ctx context.Context, tx *Tx) error {
				is(t, errorOf(tx.Exec(ctx, dropper)), litepace.ErrConstraint)
				is(t, errorOf(tx.Exec(ctx, "INSERT INTO items(name) VALUES ('autocommitted')")), litepace.ErrAborted)
				return nil
			}),
			inserts(db, "next-group"),
			execs(db, "INSERT OR ROLLBACK INTO items(name) VALUES ('twice'), ('twice')"),
			inserts(db, "survivor"),
		)
		for _, err := range errs[:4] {
			is(t, err, litepace.ErrAborted)
			equal(t, errors.Is(err, litepace.ErrConstraint), false)
		}
		is(t, errs[4], litepace.ErrUnique)
		must(t, errs[5])
		equal(t, names(t, db), "survivor")
	}
}

func TestNoResultLeavesBeforeTheCommit(t *testing.T) {
	db := open(t, items)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var returned atomic.Int32
	counted := func(query string) func() error {
		return func() error {
			defer returned.Add(1)
			return errorOf(db.Exec(ctx, query))
		}
	}
	errs := inOneGroup(t, db,
		counted("INSERT INTO items(name) VALUES ('a')"),
		counted("INSERT INTO items(name) VALUES ('a')"),
		writes(db, func(context.Context, *Tx) error {
			cancel() // too late for those whose work is done
			time.Sleep(50 * time.Millisecond)
			if returned.Load() != 0 {
				return errPlanted
			}
			return nil
		}),
	)
	must(t, errors.Join(errs[0], errs[2]))
	is(t, errs[1], litepace.ErrUnique)
	equal(t, names(t, db), "a")
}

func TestCancellationInterruptsOnlyALoneWrite(t *testing.T) {
	var cancel context.CancelFunc
	var calls atomic.Int64
	db := openAt(t, tempPath(t), litepace.Options{OnConnect: func(_ context.Context, c *litepace.Conn) error {
		return c.Define(litepace.Function{Name: "cancel", Call: func([]any) (any, error) {
			cancel()
			return calls.Add(1), nil
		}})
	}}, items)
	cancelling := func(query string) func() error {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		return func() error { return errorOf(db.Exec(ctx, query)) }
	}
	is(t, cancelling(runaway+"INSERT INTO items(name) SELECT cancel() FROM forever")(), context.Canceled)

	calls.Store(0)
	errs := inOneGroup(t, db, inserts(db, "bystander"), cancelling("INSERT INTO items(name) SELECT cancel() FROM generate_series(1, 2000)"))
	must(t, errs[0])
	is(t, errs[1], context.Canceled)
	equal(t, calls.Load(), 2000)
	equal(t, names(t, db), "bystander")
}

func TestAnIdleCallbackIsRolledBackAlone(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: time.Second}, items)
	memberDone := make(chan struct{})
	errs := inOneGroup(t, db,
		func() error {
			defer close(memberDone)
			return inserts(db, "member")()
		},
		writes(db, func(ctx context.Context, tx *Tx) error {
			exec(t, tx, "INSERT INTO items(name) VALUES ('idle'), ('idler')")
			var last error
			for _, last = range litepace.Each[string](ctx, tx, "SELECT name FROM items") {
				<-memberDone
			}
			is(t, last, litepace.ErrAborted)
			must(t, inserts(db, "next")())
			is(t, errorOf(tx.Exec(ctx, "INSERT INTO items(name) VALUES ('late')")), litepace.ErrAborted)
			return nil
		}),
	)
	must(t, errs[0])
	is(t, errs[1], litepace.ErrAborted)
	equal(t, names(t, db), "member next")
}

func TestALoneCallbackMayOutlastTheBusyTimeout(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: 20 * time.Millisecond}, items)
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		is(t, inserts(db, "waiter")(), litepace.ErrBusy)
		time.Sleep(50 * time.Millisecond)
		return errorOf(tx.Exec(ctx, "INSERT INTO items(name) VALUES ('slow')"))
	}))
	equal(t, names(t, db), "slow")
}

func TestARunawayWriteAbortsItsGroup(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: 500 * time.Millisecond}, items)
	const query = runaway + "INSERT INTO items(name) SELECT count(*) FROM forever"
	for _, call := range []func() error{
		execs(db, query),
		writes(db, func(ctx context.Context, tx *Tx) error { return errorOf(tx.Exec(ctx, query)) }),
	} {
		for _, err := range inOneGroup(t, db, inserts(db, "member"), call) {
			is(t, err, litepace.ErrAborted)
		}
	}
	must(t, inserts(db, "afterwards")())
	equal(t, names(t, db), "afterwards")
}

func TestGroupsAreBounded(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: patience}, items)
	slow := writes(db, func(context.Context, *Tx) error {
		time.Sleep(2 * writer.MaxGroupAge)
		return nil
	})
	parallel(t, 10, func(int) error { return slow() })
	if size := db.Stats().LargestGroup; size > 2 {
		t.Fatalf("a group of %d slow members", size)
	}

	var calls []func() error
	for i := range 600 {
		calls = append(calls, inserts(db, fmt.Sprint(i)))
	}
	must(t, errors.Join(inOneGroup(t, db, calls...)...))
	equal(t, db.Stats().LargestGroup, 512)
}

func TestSchemaChangesDoNotKeepMembersWaiting(t *testing.T) {
	db := open(t, items)
	commits := db.Stats().Commits
	must(t, errors.Join(inOneGroup(t, db, inserts(db, "a"), execs(db, "CREATE INDEX by_length ON items(length(name))"))...))
	equal(t, db.Stats().Commits, commits+2)
}

func TestConcurrentTransactionsNeverSeeBusy(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: patience}, "CREATE TABLE t(n); INSERT INTO t VALUES (0)")
	increment := writes(db, func(ctx context.Context, tx *Tx) error {
		n, err := litepace.Get[int](ctx, tx, "SELECT n FROM t")
		if err != nil {
			return err
		}
		return errorOf(tx.Exec(ctx, "UPDATE t SET n = ?", n+1))
	})
	parallel(t, 64, func(int) (err error) {
		for range 10 {
			err = errors.Join(err, increment(), execs(db, "UPDATE t SET n = n + 1")())
		}
		return err
	})
	equal(t, get[int](t, db, "SELECT n FROM t"), 64*20)
}

// A statement that has run often may go without a savepoint, until the schema gives it a reason for one.
func TestHotStatementsStillFailWhole(t *testing.T) {
	const insert = "INSERT INTO hot(name, item) VALUES (?, ?)"
	const failLate = " late AFTER INSERT ON hot WHEN new.name = 'bad' BEGIN SELECT raise(FAIL, 'late'); END"
	for name, change := range map[string]string{
		"a trigger":          "CREATE TRIGGER" + failLate,
		"a deferred key":     "DROP TABLE hot; CREATE TABLE hot(name UNIQUE, item REFERENCES items DEFERRABLE INITIALLY DEFERRED)",
		"a key":              "DROP TABLE hot; CREATE TABLE hot(name UNIQUE, item REFERENCES items)",
		"FAIL after REPLACE": "DROP TABLE hot; CREATE TABLE hot(name UNIQUE ON CONFLICT REPLACE, item UNIQUE ON CONFLICT FAIL); INSERT INTO hot VALUES ('other', 404)",
	} {
		for _, elsewhere := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", from elsewhere: ", elsewhere), func(t *testing.T) {
				path := tempPath(t)
				db := openAt(t, path, litepace.Options{}, items+"; CREATE TABLE hot(name UNIQUE, item)")
				var calls []func() error
				for i := range 50 {
					calls = append(calls, execs(db, insert, i%49, nil))
				}
				errs := inOneGroup(t, db, calls...)
				must(t, errors.Join(errs[:49]...))
				is(t, errs[49], litepace.ErrUnique)
				equal(t, get[int](t, db, "SELECT count(*) FROM hot"), 49)

				changeHere := writes(db, func(ctx context.Context, tx *Tx) error { return errorOf(tx.Exec(ctx, change)) })
				if elsewhere {
					exec(t, openAt(t, path, litepace.Options{}, ""), change)
					changeHere = inserts(db, "unrelated")
				}
				errs = inOneGroup(t, db, inserts(db, "first"), execs(db, insert, "before", nil), changeHere,
					execs(db, insert, "bad", 404), execs(db, insert, "good", nil))
				is(t, errs[3], litepace.ErrConstraint)
				must(t, errors.Join(errs[0], errs[1], errs[2], errs[4]))
				equal(t, get[string](t, db, "SELECT group_concat(name) FROM hot WHERE name IN ('bad', 'good')"), "good")
			})
		}
	}
}

func TestAHotStatementThatCallsOutCanStillBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelOn := litepace.Function{Name: "cancel_on", Args: 1, Call: func(args []any) (any, error) {
		if args[0] == "last" {
			cancel()
		}
		return args[0], nil
	}}
	options := litepace.Options{OnConnect: func(_ context.Context, c *litepace.Conn) error { return c.Define(cancelOn) }}
	db := openAt(t, tempPath(t), options, items)
	const insert = "INSERT INTO items(name) VALUES (cancel_on(?))"
	var calls []func() error
	for i := range 50 {
		calls = append(calls, execs(db, insert, i))
	}
	errs := inOneGroup(t, db, append(calls, func() error { return errorOf(db.Exec(ctx, insert, "last")) })...)
	is(t, errs[50], context.Canceled)
	equal(t, get[int](t, db, "SELECT count(*) FROM items"), 50)
}

func TestAWriteThatIgnoresItsInterruptStillEndsWithTheContextsError(t *testing.T) {
	db := open(t, items)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := db.Write(ctx, func(ctx context.Context, tx *Tx) error {
		time.AfterFunc(20*time.Millisecond, cancel)
		is(t, errorOf(tx.Exec(ctx, runaway+"INSERT INTO items(name) SELECT n FROM forever")), context.Canceled)
		return errorOf(tx.Exec(ctx, "INSERT INTO items(name) VALUES ('later')"))
	})
	is(t, err, context.Canceled)
	equal(t, names(t, db), "")
}
