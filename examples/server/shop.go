package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/counter"
	"github.com/litepace/litepace/events"
	"github.com/litepace/litepace/tenants"
)

const (
	mainSchema = `
		CREATE TABLE IF NOT EXISTS orders(
			id     TEXT PRIMARY KEY,
			item   TEXT NOT NULL CHECK (item <> ''),
			cents  INTEGER NOT NULL CHECK (cents > 0),
			status TEXT NOT NULL DEFAULT 'new',
			placed TEXT NOT NULL
		) STRICT;
		CREATE INDEX IF NOT EXISTS unshipped ON orders(id) WHERE status = 'new'`
	jobsSchema = `
		CREATE TABLE IF NOT EXISTS jobs(order_id TEXT PRIMARY KEY, due INTEGER NOT NULL DEFAULT 0) STRICT;
		CREATE INDEX IF NOT EXISTS next_job ON jobs(due)`
	eventsSchema = `
		CREATE TABLE IF NOT EXISTS requests(at INTEGER NOT NULL, route TEXT NOT NULL, status INTEGER NOT NULL) STRICT`
)

type order struct {
	ID     string    `json:"id"`
	Item   string    `json:"item"`
	Cents  int64     `json:"cents"`
	Status string    `json:"status"`
	Placed time.Time `json:"placed"`
}

type request struct {
	At     litepace.UnixMilli
	Route  string
	Status int
}

type shop struct {
	main, jobs *litepace.DB
	byStatus   *counter.ByKey
	requests   *events.Buffer[request]
	lists      *tenants.Set
	running    context.Context
	closers    []func() error
}

func (s *shop) open(ctx context.Context, dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if s.main, err = s.openDB(ctx, filepath.Join(dir, "main.db"), mainSchema); err != nil {
		return err
	}
	if s.jobs, err = s.openDB(ctx, filepath.Join(dir, "jobs.db"), jobsSchema); err != nil {
		return err
	}
	log, err := s.openDB(ctx, filepath.Join(dir, "events.db"), eventsSchema)
	if err != nil {
		return err
	}
	if s.byStatus, err = counter.NewByKey(ctx, s.main, "orders", "status"); err != nil {
		return err
	}
	if s.requests, err = events.New[request](ctx, log, "requests", events.Options{}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.requests.Close)
	if s.lists, err = tenants.Open(filepath.Join(dir, "lists"), tenants.Options{Setup: setUpList}); err != nil {
		return err
	}
	s.closers, s.running = append(s.closers, s.lists.Close), ctx
	return s.requeue(ctx)
}

func (s *shop) openDB(ctx context.Context, path, schema string) (*litepace.DB, error) {
	db, err := litepace.Open(ctx, path, litepace.Options{})
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, db.Close)
	_, err = db.Exec(ctx, schema)
	return db, err
}

func (s *shop) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
