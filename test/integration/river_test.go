package integration

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

type note struct{ Number int }

func (note) Kind() string { return "note" }

func TestRiverWorksEachJobOnce(t *testing.T) {
	db, ctx := open(t), t.Context()
	must(t, db.Maintain(ctx, func(ctx context.Context, std *sql.DB) error {
		migrator, err := rivermigrate.New(riversqlite.New(std), nil)
		must(t, err)
		return errors.Join(
			errorOf(migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)),
			errorOf(std.Exec("CREATE TABLE notes(number INTEGER PRIMARY KEY)")))
	}))

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[note]) error {
		if job.Args.Number == 7 && job.Attempt == 1 {
			return errors.New("try again")
		}
		return errorOf(db.Exec(ctx, "INSERT INTO notes VALUES (?)", job.Args.Number))
	}))
	client, err := river.NewClient(riversqlite.New(db.SQL()), &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 20}}, Workers: workers,
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond,
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	must(t, err)
	must(t, client.Start(ctx))
	defer func() { must(t, client.Stop(ctx)) }()

	for number := range 100 {
		tx, err := db.SQL().BeginTx(ctx, nil)
		must(t, err)
		must(t, errorOf(client.InsertTx(ctx, tx, note{number}, nil)))
		if number%2 == 0 {
			must(t, tx.Rollback())
		} else {
			must(t, tx.Commit())
		}
	}
	must(t, errorOf(client.Insert(ctx, note{1000}, &river.InsertOpts{ScheduledAt: time.Now().Add(time.Hour)})))
	for deadline := time.Now().Add(time.Minute); get[int](t, db, "SELECT count(*) FROM river_job WHERE state = 'completed'") < 50; {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal(get[string](t, db, "SELECT group_concat(state) FROM river_job"))
		}
	}
	equal(t, get[int](t, db, "SELECT sum(number) FROM notes"), 50*50)
	equal(t, get[int](t, db, "SELECT sum(attempt) FROM river_job"), 51)
}
