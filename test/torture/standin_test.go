//go:build linux

package torture

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/stdlib"
)

func openStandIn(path string, durability litepace.Durability) (*sql.DB, *litepace.DB, error) {
	options := litepace.Options{BusyTimeout: patience, Durability: durability, Logger: slog.New(slog.DiscardHandler)}
	connector, err := (&stdlib.Driver{Options: options}).OpenConnector(path)
	if err != nil {
		return nil, nil, err
	}
	std := sql.OpenDB(connector)
	db, err := stdlib.DB(std)
	return std, db, err
}

// waysToBookThroughStdlib is waysToBook for a program that was written for mattn. The last two always fail.
var waysToBookThroughStdlib = []func(ctx context.Context, std *sql.DB, call int) error{
	func(ctx context.Context, std *sql.DB, call int) error {
		return errorOf(std.ExecContext(ctx, addEntry+", (?, ?, ?), (?, ?, ?)", argsOf(call, 0, 1, 2)...))
	},
	func(ctx context.Context, std *sql.DB, call int) error {
		return inSQLTx(ctx, std, nil, func(tx *sql.Tx) error {
			return errorOf(tx.ExecContext(ctx, strings.Repeat(addEntry+";", parts), argsOf(call, 0, 1, 2)...))
		})
	},
	func(ctx context.Context, std *sql.DB, call int) error {
		held, err := std.Conn(ctx)
		if err != nil {
			return err
		}
		defer held.Close()
		_, err = held.ExecContext(ctx, "BEGIN;"+strings.Repeat(addEntry+";", parts)+"COMMIT", argsOf(call, 0, 1, 2)...)
		if err != nil {
			_, _ = held.ExecContext(background, "ROLLBACK") // there may be nothing to roll back
		}
		return err
	},
	func(ctx context.Context, std *sql.DB, call int) error {
		return errorOf(std.ExecContext(ctx, addEntry+", (?, ?, ?), (?, ?, ?)", argsOf(call, 0, 1, 1)...))
	},
	func(ctx context.Context, std *sql.DB, call int) error {
		return inSQLTx(ctx, std, nil, func(tx *sql.Tx) error {
			return errors.Join(errorOf(tx.ExecContext(ctx, addEntry, argsOf(call, 0)...)), errRefused)
		})
	},
}

func TestCancelledCallsThroughStdlibWriteNothing(t *testing.T) {
	path, counts := tempPath(t), newTally(t)
	std, db, err := openStandIn(path, litepace.Normal)
	must(t, err)
	must(t, errorOf(std.Exec(ledgerSchema)))
	const writers = 16
	each := sized(60, 5000)
	results := make([]error, writers*each)
	must(t, parallel(writers, func(writer int) error {
		random := newRandom(writer)
		for call := writer * each; call < (writer+1)*each; call++ {
			ctx, cancel := context.WithTimeout(background, 10*time.Microsecond<<random.IntN(20))
			results[call] = pick(random, waysToBookThroughStdlib...)(ctx, std, call)
			if results[call] == nil {
				counts.add("calls acknowledged", 1)
			} else if cancelled(ctx, results[call]) {
				counts.add("calls cancelled", 1)
			} else if !intended(ctx, results[call]) {
				cancel()
				return results[call]
			}
			cancel()
		}
		return nil
	}))
	promised := promises{}
	for call, err := range results {
		promised.note(call, err)
	}
	must(t, errorOf(audit(db, promised)))
	must(t, std.Close())
	counts.require(t, "calls acknowledged", "calls cancelled")
}
