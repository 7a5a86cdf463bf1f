package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/litepace/litepace"
)

// claimTime is how long a job stays hidden from other workers. If its worker dies, it is then due again.
const claimTime = 30 * time.Second

type job struct{ OrderID string }

func (s *shop) enqueue(ctx context.Context, jobs ...job) error {
	_, err := litepace.InsertMany(ctx, s.jobs, "jobs", jobs, litepace.OnConflictIgnore())
	return err
}

// requeue makes up for a crash between an order's commit and its job's, as no transaction
// spans two databases. So main.db is also the only one that needs replicating.
func (s *shop) requeue(ctx context.Context) error {
	jobs, err := litepace.Select[job](ctx, s.main, "SELECT id AS order_id FROM orders WHERE status = 'new'")
	if err != nil {
		return err
	}
	return s.enqueue(ctx, jobs...)
}

func (s *shop) work(ctx context.Context) {
	for ctx.Err() == nil {
		err := s.shipOne(context.WithoutCancel(ctx))
		if errors.Is(err, sql.ErrNoRows) {
			err = s.awaitJob(ctx)
		}
		if err != nil {
			slog.Error("shipping failed", "error", err)
			time.Sleep(time.Second)
		}
	}
}

// awaitJob returns once any process has queued a job. A claim runs out without a commit, so the wait has a limit.
func (s *shop) awaitJob(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, claimTime)
	defer cancel()
	for due, err := range litepace.Watch[job](ctx, s.jobs, "SELECT order_id FROM jobs WHERE due <= ? LIMIT 1", litepace.UnixMilli(time.Now())) {
		if len(due) > 0 || err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (s *shop) shipOne(ctx context.Context) error {
	now := time.Now()
	claimed, err := litepace.Get[job](ctx, s.jobs, `
		UPDATE jobs SET due = ?
		WHERE order_id = (SELECT order_id FROM jobs WHERE due <= ? ORDER BY due LIMIT 1)
		RETURNING order_id`, litepace.UnixMilli(now.Add(claimTime)), litepace.UnixMilli(now))
	if err != nil {
		return err
	}
	if _, err := s.main.Exec(ctx, "UPDATE orders SET status = 'shipped' WHERE id = ?", claimed.OrderID); err != nil {
		return err
	}
	_, err = s.jobs.Exec(ctx, "DELETE FROM jobs WHERE order_id = ?", claimed.OrderID)
	return err
}
