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
	"github.com/litepace/litepace/tool/internal/replica/upkeep"
)

type replicationCommands struct {
	Run     runCommand     `cmd:"" help:"Run an application, and keep its database replicated."`
	Follow  followCommand  `cmd:"" help:"Keep a read-only copy of a replicated database current."`
	Restore restoreCommand `cmd:"" help:"Restore a database from its replica, as it is or as it was."`
	Verify  verifyCommand  `cmd:"" help:"Prove that a replica restores."`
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

	DB      []string `sep:"none" placeholder:"FILE" help:"The database. May be repeated, with a --replica for each."`
	Dir     string   `placeholder:"DIR" help:"In place of --db: every database in this directory, as they come and go."`
	Replica []string `required:"" sep:"none" placeholder:"URL" help:"file:///DIR, or s3://BUCKET/PREFIX[?endpoint=URL]."`

	Lease  cli.Duration `default:"10s" placeholder:"TIME" help:"How long a standby waits for a silent primary. Default: ${default}."`
	Single bool         `help:"Keep serving while the replica is unreachable. Never run a standby beside this."`
	Drain  cli.Duration `placeholder:"TIME" help:"On a signal to stop, fail /primary for this long before passing it on."`

	Existing  bool         `help:"Refuse an empty replica, so that a mistyped URL cannot start an empty database."`
	MaxLag    cli.Duration `placeholder:"TIME" help:"Make the library's writes wait, and then fail, while commits older than this are not uploaded."`
	Probe     string       `placeholder:"URL" help:"Give up the lease once the application, having answered here, has not for the lease time."`
	KillAfter cli.Duration `placeholder:"TIME" help:"Kill the application if it still runs this long after a signal to stop."`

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
		example{"A database for each tenant", "run --dir tenants --replica s3://backups/tenants -- ./server"},
	)
}

func (r *runCommand) Validate() error {
	if len(r.Command) > 0 && r.Command[0] == "--" {
		r.Command = r.Command[1:]
	}
	switch {
	case len(r.Command) == 0:
		return errors.New("name the application after --")
	case r.Dir != "" && len(r.Replica) > 1:
		return errors.New("--dir takes one --replica")
	case len(r.DB) > 0 && len(r.Replica) > 0 && len(r.DB) != len(r.Replica):
		return fmt.Errorf("each --db needs its own --replica, but there are %d and %d", len(r.DB), len(r.Replica))
	}
	var maxLag error
	if r.MaxLag.Duration != 0 {
		maxLag = r.MaxLag.AtLeast("--max-lag", 100*time.Millisecond)
	}
	return errors.Join(
		checkPlace(len(r.DB) > 0, r.Dir), maxLag, replica.CheckProbe(r.Probe),
		r.Lease.AtLeast("--lease", 500*time.Millisecond),
		r.SyncInterval.AtLeast("--sync-interval", 10*time.Millisecond),
		r.SnapshotInterval.AtLeast("--snapshot-interval", time.Second),
		r.Retention.AtLeast("--retention", time.Second),
		r.FineRetention.AtLeast("--fine-retention", time.Second),
	)
}

func checkPlace(db bool, dir string) error {
	switch {
	case db && dir != "":
		return errors.New("give --db or --dir, not both")
	case !db && dir == "":
		return errors.New("name the database with --db, or a directory of them with --dir")
	}
	return nil
}

func (r *runCommand) Run() error {
	config := replica.Config{
		Command: r.Command, Lease: r.Lease.Duration, Single: r.Single, Drain: r.Drain.Duration, Listen: r.Listen, Log: r.logger(),
		Existing: r.Existing, MaxLag: r.MaxLag.Duration, Probe: r.Probe, KillAfter: r.KillAfter.Duration,
		Schedule: upkeep.Schedule{
			Sync: r.SyncInterval.Duration, Snapshot: r.SnapshotInterval.Duration,
			Retention: r.Retention.Duration, FineRetention: r.FineRetention.Duration,
		},
	}
	for i, db := range r.DB {
		config.Pairs = append(config.Pairs, replica.Pair{Path: db, Replica: r.Replica[i]})
	}
	if r.Dir != "" {
		config.Pairs = []replica.Pair{{Path: r.Dir, Directory: true, Replica: r.Replica[0]}}
	}
	if status := replica.Run(config); status != 0 {
		return quietExit(status)
	}
	return nil
}

type guardCommand struct{}

func (guardCommand) Run() error { return child.Guard() }

type followCommand struct {
	DB       string       `placeholder:"FILE" help:"Where the copy goes. Open it read-only."`
	Dir      string       `placeholder:"DIR" help:"In place of --db: where the copies of a directory's databases go."`
	Name     string       `placeholder:"NAME" help:"Follow only the database of a directory that has this file name."`
	Replica  string       `required:"" placeholder:"URL" help:"The replica, as given to litepace run."`
	Interval cli.Duration `default:"250ms" placeholder:"TIME" help:"How often to look for new commits. Default: ${default}."`

	serviceFlags
}

func (*followCommand) Help() string {
	return examples(example{"A copy for readers, with its lag at /metrics", "follow --db copy.db --replica s3://backups/app --listen :9090"})
}

func (f *followCommand) Validate() error {
	return errors.Join(checkPlace(f.DB != "", f.Dir), f.Interval.AtLeast("--interval", 10*time.Millisecond))
}

func (f *followCommand) Run(ctx context.Context) error {
	log := f.logger().With("db", f.DB)
	if f.Dir != "" {
		log = f.logger().With("dir", f.Dir)
	}
	return follow.Run(ctx, follow.Config{
		Path: f.DB + f.Dir, Directory: f.Dir != "", Name: f.Name, Replica: f.Replica, Interval: f.Interval.Duration, Listen: f.Listen, Log: log,
	})
}
