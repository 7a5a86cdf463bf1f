package litepace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

const family = `
	CREATE TABLE parents(id INTEGER PRIMARY KEY, name TEXT);
	CREATE TABLE children(parent INTEGER REFERENCES parents ON DELETE CASCADE);
	INSERT INTO parents VALUES (1, 'a');
	INSERT INTO children VALUES (1), (1);`

const rebuild = `
	CREATE TABLE rebuilt(id INTEGER PRIMARY KEY, name TEXT NOT NULL, age INTEGER DEFAULT 7);
	INSERT INTO rebuilt(id, name) SELECT * FROM parents;
	DROP TABLE parents;
	ALTER TABLE rebuilt RENAME TO parents;`

func maintain(t *testing.T, db *DB, fn func(std *sql.DB) error) error {
	return db.Maintain(t.Context(), func(_ context.Context, std *sql.DB) error { return fn(std) })
}

func familyIsWhole(t *testing.T, db *DB) {
	t.Helper()
	equal(t, get[[]any](t, db, "SELECT count(*), (SELECT count(*) FROM children) FROM parents"), []any{int64(1), int64(2)})
	is(t, execs(db, "INSERT INTO children VALUES (99)")(), litepace.ErrForeignKey)
}

func TestARebuiltParentKeepsItsChildren(t *testing.T) {
	for name, migrate := range map[string]func(*sql.DB) error{
		"script": func(std *sql.DB) error { return errorOf(std.Exec(rebuild)) },
		"literal transaction": func(std *sql.DB) error {
			return errorOf(std.Exec("PRAGMA foreign_keys = ON; BEGIN;" + rebuild + "COMMIT; VACUUM"))
		},
		"literal transaction over several calls": func(std *sql.DB) error {
			return errors.Join(errorOf(std.Exec("BEGIN")), errorOf(std.Exec(rebuild)), errorOf(std.Exec("END")))
		},
		"BeginTx": func(std *sql.DB) error {
			tx := begin(t, std)
			return errors.Join(errorOf(tx.Exec(rebuild)), tx.Commit())
		},
	} {
		for _, path := range []string{tempPath(t), ":memory:"} {
			t.Run(name, func(t *testing.T) {
				db := openAt(t, path, litepace.Options{}, family)
				familyIsWhole(t, db)
				must(t, maintain(t, db, migrate))
				equal(t, get[int](t, db, "SELECT age FROM parents"), 7)
				familyIsWhole(t, db)
			})
		}
	}
}

func TestARebuildOutsideMaintainIsRefused(t *testing.T) {
	db := open(t, family)
	mentions(t, execs(db, rebuild)(), "children", "Maintain")
	tx := begin(t, db.SQL())
	mentions(t, errorOf(tx.Exec("DROP TABLE parents")), "Maintain")
	must(t, tx.Commit())
	familyIsWhole(t, db)
	exec(t, db, "DROP TABLE children; DROP TABLE parents")
}

func TestMaintainChecksForeignKeysBeforeEachCommit(t *testing.T) {
	db := open(t, family)
	must(t, maintain(t, db, func(std *sql.DB) error {
		const orphan = "DELETE FROM parents"
		for _, query := range []string{
			orphan, "DROP TABLE parents", "BEGIN;" + orphan + "; COMMIT", orphan + "; BEGIN; COMMIT", "SAVEPOINT s;" + orphan + "; RELEASE s",
		} {
			is(t, errorOf(std.Exec(query)), litepace.ErrForeignKey)
		}
		is(t, std.QueryRow(orphan+" RETURNING id").Err(), litepace.ErrForeignKey)
		mentions(t, errorOf(std.Exec("SAVEPOINT s")), "needs a transaction")

		stdExec(t, std, "BEGIN")
		stdExec(t, std, orphan)
		is(t, errorOf(std.Exec("COMMIT")), litepace.ErrForeignKey)

		tx := begin(t, std)
		stdExec(t, tx, orphan)
		mentions(t, tx.Commit(), "FOREIGN KEY", "children")
		return nil
	}))
	familyIsWhole(t, db)
}

func TestAMigrationThatFailsHalfwayLeavesNothing(t *testing.T) {
	db := open(t, family)
	halfway := func(std *sql.DB) { stdExec(t, std, "PRAGMA synchronous = OFF; BEGIN; DELETE FROM parents") }
	is(t, maintain(t, db, func(std *sql.DB) error { halfway(std); return errPlanted }), errPlanted)
	mentions(t, maintain(t, db, func(std *sql.DB) error { halfway(std); return nil }), "rolled back")
	func() {
		defer func() { equal(t, recover(), any(errPlanted)) }()
		_ = maintain(t, db, func(std *sql.DB) error { halfway(std); panic(errPlanted) })
	}()
	must(t, maintain(t, db, func(std *sql.DB) error {
		mentions(t, errorOf(std.Exec("BEGIN; DELETE FROM children; oops; COMMIT")), "syntax")
		tx := begin(t, std)
		mentions(t, errorOf(tx.Exec("DELETE FROM children; oops")), "syntax")
		must(t, tx.Commit())

		tx = begin(t, std)
		is(t, errorOf(tx.Exec("INSERT OR ROLLBACK INTO parents VALUES (1, 'b')")), litepace.ErrUnique)
		is(t, errorOf(tx.Exec("DELETE FROM children")), litepace.ErrAborted)
		is(t, tx.Commit(), litepace.ErrAborted)
		return nil
	}))
	familyIsWhole(t, db)
	must(t, db.Write(t.Context(), func(_ context.Context, tx *Tx) error {
		equal(t, get[int](t, tx, "PRAGMA synchronous"), 1)
		return nil
	}))
}

func TestMaintainServesAPinnedConnectionAndThePool(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{BusyTimeout: 200 * time.Millisecond}, items)
	var leaked *sql.DB
	must(t, db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		leaked = std
		pinned, err := std.Conn(ctx)
		must(t, err)
		defer pinned.Close()
		stdExec(t, std, "INSERT INTO items(name) VALUES ('a')")
		equal(t, names(t, db), "a")

		tx, err := pinned.BeginTx(ctx, nil)
		must(t, err)
		equal(t, stdGet[int](t, std, "SELECT count(*) FROM items"), 1)
		is(t, errorOf(std.Exec("INSERT INTO items(name) VALUES ('would be rolled back')")), litepace.ErrBusy)
		must(t, tx.Rollback())

		is(t, errorOf(db.Exec(ctx, "DELETE FROM items")), litepace.ErrNested)
		mentions(t, inserts(db, "b")(), "held by Maintain")
		return nil
	}))
	is(t, errorOf(leaked.Exec("DELETE FROM items")), litepace.ErrClosed)
	equal(t, names(t, db), "a")
}

func TestMaintainStopsWithItsContext(t *testing.T) {
	db := open(t, items)
	ctx, cancel := context.WithCancel(t.Context())
	is(t, db.Maintain(ctx, func(_ context.Context, std *sql.DB) error {
		time.AfterFunc(10*time.Millisecond, cancel)
		return errorOf(std.Exec(runaway + "INSERT INTO items(name) SELECT n FROM forever"))
	}), context.Canceled)
	equal(t, names(t, db), "")
}

func TestMaintainRefusesEachWayToOrphanARowAndNoOldOrphan(t *testing.T) {
	const schema = `CREATE TABLE parent(id INTEGER PRIMARY KEY, code TEXT COLLATE NOCASE, half, twice AS (half * 2) UNIQUE);
		CREATE UNIQUE INDEX codes ON parent(code);
		CREATE TABLE child(parent REFERENCES parent, code REFERENCES parent(code), twice REFERENCES parent(twice));
		CREATE TABLE pair(a TEXT, b INT, PRIMARY KEY (a COLLATE NOCASE, b)) WITHOUT ROWID;
		CREATE TABLE use(n PRIMARY KEY, a, b, FOREIGN KEY (a, b) REFERENCES pair) WITHOUT ROWID;
		CREATE TABLE log(n); CREATE TRIGGER purge AFTER INSERT ON log BEGIN DELETE FROM parent WHERE id = new.n; END;
		INSERT INTO parent VALUES (1, 'a', 1), (2, 'b', 2); INSERT INTO child VALUES (1, 'A', 2), (404, NULL, NULL);
		INSERT INTO pair VALUES ('x', 1); INSERT INTO use VALUES (1, 'X', '1'), (2, 'gone', 1)`
	const rebuild = "CREATE TABLE new(parent TEXT REFERENCES parent); INSERT INTO new SELECT parent FROM child %s; DROP TABLE child; ALTER TABLE new RENAME TO child"
	for script, refused := range map[string]bool{
		"CREATE TABLE other(x)":                                         false,
		"DELETE FROM parent WHERE id = 2":                               false,
		"INSERT INTO child VALUES ('1', 'B', NULL)":                     false,
		"INSERT INTO use VALUES (3, 'x', 1.0), (4, 'none', NULL)":       false,
		"UPDATE child SET parent = parent; UPDATE use SET a = a":        false,
		"ALTER TABLE parent RENAME TO p; ALTER TABLE use RENAME a TO c": false,
		fmt.Sprintf(rebuild, "ORDER BY 1 DESC"):                         false,
		fmt.Sprintf(rebuild, "UNION ALL SELECT 404"):                    true,
		"INSERT INTO child(parent) VALUES (404)":                        true,
		"UPDATE child SET parent = 405 WHERE parent = 404":              true,
		"INSERT INTO use VALUES (3, 'x', 2)":                            true,
		"DELETE FROM parent":                                            true,
		"INSERT INTO log VALUES (1)":                                    true,
		"REPLACE INTO parent VALUES (3, 'a', 1)":                        true,
		"UPDATE parent SET rowid = 7 WHERE id = 1":                      true,
		"UPDATE parent SET CODE = code || '!'":                          true,
		"UPDATE parent SET half = half + 10":                            true,
		"UPDATE pair SET b = 2":                                         true,
		"DROP TABLE pair":                                               true,
		"DROP INDEX codes":                                              true,
		"ALTER TABLE child ADD COLUMN c DEFAULT 9 REFERENCES parent":    true,

		"ALTER TABLE child DROP parent; ALTER TABLE child ADD parent DEFAULT 9 REFERENCES parent":                      true,
		"DROP TABLE child; CREATE TABLE c(n REFERENCES use); INSERT INTO c VALUES (404)":                               true,
		"CREATE TRIGGER t AFTER UPDATE ON use BEGIN REPLACE INTO parent VALUES (3, 'a', 1); END; UPDATE use SET n = n": true,
		strings.Replace(fmt.Sprintf(rebuild, ""), "TEXT", "REAL", 1):                                                   false,
		"PRAGMA legacy_alter_table = ON; ALTER TABLE pair RENAME TO old; CREATE TABLE pair(a, b, PRIMARY KEY (a, b))":  true,
	} {
		t.Run(script, func(t *testing.T) {
			db := openAt(t, tempPath(t), withSetUp(litepace.Options{}, "PRAGMA foreign_keys = OFF"), schema)
			if err := tryToMigrate(t, db, script); refused {
				mentions(t, fmt.Errorf("%s", strings.ToLower(fmt.Sprint(err))), "foreign key")
			} else {
				must(t, err)
			}
		})
	}
}
