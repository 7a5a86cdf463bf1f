//go:build linux

package torture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/litepace/litepace"
)

// The ledger is the workload of the crash and disk tests. Each call adds the three entries
// of its number, so the file shows which calls took effect, in which order, and whether whole.
const ledgerSchema = `
	CREATE TABLE entries(id INTEGER PRIMARY KEY, call INTEGER, part INTEGER, text TEXT, UNIQUE(call, part));
	CREATE TABLE total(entries INTEGER);
	INSERT INTO total VALUES (0);
	CREATE TRIGGER counted AFTER INSERT ON entries BEGIN UPDATE total SET entries = entries + 1; END;
	CREATE TABLE ballast(data BLOB);
	INSERT INTO ballast VALUES (NULL)`

const (
	parts    = 3
	addEntry = "INSERT INTO entries(call, part, text) VALUES (?, ?, ?)"
	// addBallast makes the WAL grow, but not the database.
	addBallast = "UPDATE ballast SET data = randomblob(?)"
)

type entry struct {
	Call, Part int
	Text       string
}

// entryOf is mostly short, and sometimes longer than a page.
func entryOf(call, part int) entry {
	repeats := 1 + (call*7+part)%16
	if (call+part)%11 == 0 {
		repeats = 900
	}
	return entry{call, part, strings.Repeat(strconv.Itoa(call)+"/"+strconv.Itoa(part)+" ", repeats)}
}

func argsOf(call int, parts ...int) (args []any) {
	for _, part := range parts {
		args = append(args, call, part, entryOf(call, part).Text)
	}
	return args
}

func addEntries(ctx context.Context, q litepace.Querier, call int, parts ...int) error {
	return errorOf(q.Exec(ctx, strings.Repeat(addEntry+";", len(parts)), argsOf(call, parts...)...))
}

// waysToBook are the kinds of call. The last three always fail, with part of their work done.
var waysToBook = []func(ctx context.Context, db *litepace.DB, call int) error{
	func(ctx context.Context, db *litepace.DB, call int) error { return addEntries(ctx, db, call, 0, 1, 2) },
	func(ctx context.Context, db *litepace.DB, call int) error {
		return errorOf(litepace.InsertMany(ctx, db, "entries", []entry{entryOf(call, 0), entryOf(call, 1), entryOf(call, 2)}))
	},
	func(ctx context.Context, db *litepace.DB, call int) error {
		return errorOf(litepace.Get[int](ctx, db, addEntry+", (?, ?, ?), (?, ?, ?) RETURNING id", argsOf(call, 0, 1, 2)...))
	},
	func(ctx context.Context, db *litepace.DB, call int) error {
		return inSQLTx(ctx, db.SQL(), nil, func(tx *sql.Tx) (err error) {
			for part := 0; part < parts && err == nil; part++ {
				_, err = tx.ExecContext(ctx, addEntry, argsOf(call, part)...)
			}
			return err
		})
	},
	func(ctx context.Context, db *litepace.DB, call int) error {
		return db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			if err := addEntries(ctx, tx, call, 0); err != nil {
				return err
			}
			// Whatever becomes of the nested write, the call must stay whole.
			_ = tx.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
				return errors.Join(addEntries(ctx, tx, call, parts), errRefused)
			})
			return addEntries(ctx, tx, call, 1, 2)
		})
	},
	func(ctx context.Context, db *litepace.DB, call int) error { return addEntries(ctx, db, call, 0, 1, 1) },
	func(ctx context.Context, db *litepace.DB, call int) error {
		return db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			return errors.Join(addEntries(ctx, tx, call, 0, 1), errRefused)
		})
	},
	func(ctx context.Context, db *litepace.DB, call int) error {
		return db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			if err := addEntries(ctx, tx, call, 0); err != nil {
				return err
			}
			panic(errPanicked)
		})
	},
}

// book makes a call in one of the ways.
func book(ctx context.Context, db *litepace.DB, random *rand.Rand, call int) error {
	return recovering(func() error { return pick(random, waysToBook...)(ctx, db, call) })
}

// intended reports whether err is one that a call of book brings on itself.
func intended(ctx context.Context, err error) bool {
	return errors.Is(err, errRefused) || errors.Is(err, errPanicked) || errors.Is(err, litepace.ErrUnique) || cancelled(ctx, err)
}

// promises says of each call whether it must be in the file, or must not. A call that is not listed may be either.
type promises map[int]bool

// note records what the result of a call promises.
func (p promises) note(call int, err error) {
	if !errors.Is(err, litepace.ErrCommitUnknown) {
		p[call] = err == nil
	}
}

// audit checks the file against the promises, and returns its calls in the order of their commits.
func audit(db *litepace.DB, promised promises) (calls []int, err error) {
	if err := checkIntegrity(db); err != nil {
		return nil, err
	}
	entries, err := litepace.Select[entry](background, db, "SELECT call, part, text FROM entries ORDER BY id")
	if err != nil {
		return nil, err
	}
	unseen := maps.Clone(promised)
	for i, e := range entries {
		call := entries[i-i%parts].Call
		if e != entryOf(call, i%parts) || len(entries)-(i-i%parts) < parts {
			return nil, fmt.Errorf("call %d is not whole: entry %d is part %d of call %d", call, i, e.Part, e.Call)
		}
		if wanted, known := promised[call]; known && !wanted {
			return nil, fmt.Errorf("call %d returned an error, but was written", call)
		}
		if delete(unseen, call); e.Part == 0 {
			calls = append(calls, call)
		}
	}
	for call, wanted := range unseen {
		if wanted {
			return nil, fmt.Errorf("call %d was acknowledged, but is lost", call)
		}
	}
	total, err := litepace.Get[int](background, db, "SELECT entries FROM total")
	if err == nil && total != len(entries) {
		err = fmt.Errorf("the trigger counted %d entries, but there are %d", total, len(entries))
	}
	return calls, err
}

// auditFile is audit for a file that is not open.
func auditFile(path string, mode litepace.Mode, promised promises) ([]int, error) {
	db, err := openQuietly(path, litepace.Options{Mode: mode})
	if err != nil {
		return nil, err
	}
	calls, err := audit(db, promised)
	return calls, errors.Join(err, db.Close())
}
