package litepace

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/litepace/litepace/internal/value"
)

// optimizeSQL looks at every table (0x10000), since the writer never sees the readers' queries,
// and samples large ones (0x10). https://sqlite.org/pragma.html#pragma_optimize
const optimizeSQL = "PRAGMA main.optimize=0x10012"

const (
	firstOptimize   = time.Minute
	optimizeEvery   = time.Hour
	optimizeTimeout = time.Second
)

// optimizer keeps the query planner's statistics fresh: on a timer, and at Close.
type optimizer struct {
	db *DB

	mu      sync.Mutex
	timer   *time.Timer // nil once stopped
	commits int64       // the writer's count after the last run
}

func (o *optimizer) start(db *DB) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.db = db
	o.timer = time.AfterFunc(firstOptimize, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.timer != nil {
			o.run()
			o.timer.Reset(optimizeEvery)
		}
	})
}

func (o *optimizer) stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer == nil {
		return
	}
	o.timer.Stop()
	o.timer = nil
	if o.db.writer.Idle() { // or Close would wait for the same write twice
		o.run()
	}
}

// run does nothing unless there were writes, and gives way if the writer is not soon to be had.
func (o *optimizer) run() {
	w := o.db.writer
	if w.Stats().Commits == o.commits {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), min(optimizeTimeout, o.db.file.BusyTimeout))
	defer cancel()
	_, err := w.Exec(ctx, optimizeSQL, &value.Args{}, nil)
	if err == nil {
		o.commits = w.Stats().Commits
	} else if ctx.Err() == nil && !errors.Is(err, ErrBusy) {
		o.db.log.Warn("litepace: PRAGMA optimize failed", "database", o.db.file.Path, "error", err)
	}
}
