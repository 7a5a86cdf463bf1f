//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/litepace/litepace/tool/internal/cli"
	"github.com/litepace/litepace/tool/internal/replica"
	"github.com/litepace/litepace/tool/internal/replica/child"
	"github.com/litepace/litepace/tool/internal/replica/follow"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

type replicationCommands struct {
	Run     runCommand     `cmd:"" help:"Run an application, and keep its database replicated."`
	Follow  followCommand  `cmd:"" help:"Keep a read-only copy of a replicated database current."`
	Restore restoreCommand `cmd:"" help:"Restore a database from its replica, as it is or as it was."`
	Guard   guardCommand   `cmd:"" hidden:""`
}

type serviceFlags struct {
	Listen    string     `placeholder:"[HOST]:PORT" help:"Serve /health, /primary and /metrics here. Without a host, on loopback."`
	LogFormat string     `enum:"text,json" default:"text" placeholder:"text|json" help:"Default: ${default}."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. Default: ${default}."`
}

func (f serviceFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	log := slog.New(slog.NewTextHandler(os.Stderr, options))
	if f.LogFormat == "json" {
		log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	slog.SetDefault(log)
	return log
}

type runCommand struct {
	Command []string `arg:"" passthrough:"partial" help:"The application and its arguments, after --."`

	DB      []string `required:"" sep:"none" placeholder:"FILE" help:"The database. May be repeated, with a --replica for each."`
	Replica []string `required:"" sep:"none" placeholder:"URL" help:"file:///DIR, or s3://BUCKET/PREFIX[?endpoint=URL]."`

	Lease  cli.Duration `default:"10s" placeholder:"TIME" help:"How long a standby waits for a silent primary. Default: ${default}."`
	Single bool         `help:"Keep serving while the replica is unreachable. Never run a standby beside this."`
	Drain  cli.Duration `placeholder:"TIME" help:"On a signal to stop, fail /primary for this long before passing it on."`

	SyncInterval     cli.Duration `default:"1s" placeholder:"TIME" help:"How often commits are uploaded. Default: ${default}."`
	SnapshotInterval cli.Duration `default:"24h" placeholder:"TIME" help:"How often the whole database is. Default: ${default}."`
	Retention        cli.Duration `default:"7d" placeholder:"TIME" help:"How far back a restore can go. Default: ${default}."`
	FineRetention    cli.Duration `default:"10m" placeholder:"TIME" help:"How far back it can stop at each upload, not just every 30s. Default: ${default}."`

	serviceFlags
}

func (*runCommand) Help() string {
	return examples(
		example{"The same line on each machine: one serves, and the others stand by", "run --db app.db --replica s3://backups/app -- ./server -addr :8080"},
		example{"One machine, which goes on while its backup disk is away", "run --db app.db --replica file:///mnt/backups/app --single -- ./server"},
	)
}

func (r *runCommand) Validate() error {
	if len(r.Command) > 0 && r.Command[0] == "--" {
		r.Command = r.Command[1:]
	}
	switch {
	case len(r.Command) == 0:
		return errors.New("name the application after --")
	case len(r.DB) > 0 && len(r.Replica) > 0 && len(r.DB) != len(r.Replica):
		return fmt.Errorf("each --db needs its own --replica, but there are %d and %d", len(r.DB), len(r.Replica))
	}
	return errors.Join(
		r.Lease.AtLeast("--lease", 500*time.Millisecond),
		r.SyncInterval.AtLeast("--sync-interval", 10*time.Millisecond),
		r.SnapshotInterval.AtLeast("--snapshot-interval", time.Second),
		r.Retention.AtLeast("--retention", time.Second),
		r.FineRetention.AtLeast("--fine-retention", time.Second),
	)
}

func (r *runCommand) Run() error {
	config := replica.Config{
		Command: r.Command, Lease: r.Lease.Duration, Single: r.Single, Drain: r.Drain.Duration, Listen: r.Listen, Log: r.logger(),
		Schedule: stream.Schedule{
			Sync: r.SyncInterval.Duration, Snapshot: r.SnapshotInterval.Duration,
			Retention: r.Retention.Duration, FineRetention: r.FineRetention.Duration,
		},
	}
	for i, db := range r.DB {
		config.Pairs = append(config.Pairs, replica.Pair{DB: db, Replica: r.Replica[i]})
	}
	if status := replica.Run(config); status != 0 {
		return quietExit(status)
	}
	return nil
}

type guardCommand struct{}

func (guardCommand) Run() error { return child.Guard() }

type followCommand struct {
	DB       string       `required:"" placeholder:"FILE" help:"Where the copy goes. Open it read-only."`
	Replica  string       `required:"" placeholder:"URL" help:"The replica, as given to litepace run."`
	Interval cli.Duration `default:"250ms" placeholder:"TIME" help:"How often to look for new commits. Default: ${default}."`

	serviceFlags
}

func (*followCommand) Help() string {
	return examples(example{"A copy for readers, with its lag at /metrics", "follow --db copy.db --replica s3://backups/app --listen :9090"})
}

func (f *followCommand) Validate() error {
	return f.Interval.AtLeast("--interval", 10*time.Millisecond)
}

func (f *followCommand) Run(ctx context.Context) error {
	return follow.Run(ctx, follow.Config{
		DB: f.DB, Replica: f.Replica, Interval: f.Interval.Duration, Listen: f.Listen, Log: f.logger().With("db", f.DB),
	})
}

type restoreCommand struct {
	DB      string   `placeholder:"FILE" help:"Where the database goes."`
	Replica string   `required:"" placeholder:"URL" help:"The replica, as given to litepace run."`
	At      cli.Time `placeholder:"TIME" help:"Restore the state at this time, such as 2026-01-31T14:05:00Z or '10m ago'. Default: the latest."`
	List    bool     `help:"Show the times that can be restored, and restore nothing."`
	Force   bool     `help:"If the database exists, set it aside."`
	Promote bool     `help:"Also make this the replica's current state, from which the next primary goes on."`
}

func (*restoreCommand) Help() string {
	return examples(
		example{"The times that can be restored", "restore --replica s3://backups/app --list"},
		example{"The latest state", "restore --db app.db --replica s3://backups/app"},
		example{"The state before a mistake", "restore --db before.db --replica s3://backups/app --at '10m ago'"},
	)
}

func (r *restoreCommand) Run(ctx context.Context) error {
	log := serviceFlags{}.logger()
	if r.List {
		spans, err := replica.List(ctx, r.Replica, log)
		if err != nil {
			return err
		}
		return history.Print(os.Stdout, spans)
	}
	if r.DB == "" {
		return errors.New("say where the database goes with --db, or ask for --list")
	}
	result, err := replica.Restore{
		Pair: replica.Pair{DB: r.DB, Replica: r.Replica}, At: r.At.Time, Force: r.Force, Promote: r.Promote, Log: log,
	}.Run(ctx)
	if result.Aside != "" {
		fmt.Println("The old database is in", result.Aside)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Restored and verified %s as it was at %s (term %d, transaction %d).\n",
		r.DB, result.Time.Format(history.TimeFormat), result.Term, result.TXID)
	if r.Promote {
		fmt.Printf("The replica now goes on from there, as term %d.\n", result.NewTerm)
	}
	return nil
}
