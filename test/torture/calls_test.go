//go:build linux

package torture

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

var background = context.Background()

var (
	errRefused  = errors.New("the callback changed its mind")
	errPanicked = errors.New("the callback panicked")
)

// recovering runs fn, which may panic with errPanicked.
func recovering(fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause == any(errPanicked) {
			err = errPanicked
		} else if cause != nil {
			panic(cause)
		}
	}()
	return fn()
}

// sometimesShort returns a context that, one time in five, ends at about the time that a call takes.
func sometimesShort(random *rand.Rand) (context.Context, context.CancelFunc) {
	if random.IntN(5) > 0 {
		return background, func() {}
	}
	return context.WithTimeout(background, 10*time.Microsecond<<random.IntN(12))
}

// cancelled reports whether err is how a call ends with ctx.
// After that, database/sql rolls a transaction back by itself and says that it is done.
func cancelled(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, sql.ErrTxDone))
}

// inSQLTx runs fn in a transaction of database/sql.
func inSQLTx(ctx context.Context, std *sql.DB, options *sql.TxOptions, fn func(*sql.Tx) error) error {
	tx, err := std.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// parallel runs fn on n goroutines and returns their errors.
func parallel(n int, fn func(i int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = fn(i) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
