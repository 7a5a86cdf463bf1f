package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/web"
	"github.com/litepace/litepace/tool/internal/bench/worker"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// trial is one target in one case: its worker, its copy of the data, its result.
type trial struct {
	of     preparedCase
	config target.Config
	path   string
	store  store
	worker *workerProcess
	// profile is the file of the CPU profile, if there is one.
	profile string
	// With HTTP the worker is the server, and the clients run in this process.
	client  *web.Client
	clients *loadgen.Load
	// written adds up the outcomes of all rounds, by the table inserted into.
	written map[string]results.Audit
	result  results.Target
}

func newTrial(c preparedCase, config target.Config, path string) *trial {
	config.Durability = c.Durability
	if script, ok := c.Migrations[config.Name]; ok {
		c.data = c.migrated[script] // the job stays that of the original, so all get the same calls and the same checks
	}
	t := &trial{
		of: c, config: config, path: path, store: fileStore{c.data, path},
		written: map[string]results.Audit{},
		result: results.Target{
			Name: config.Name, Family: config.Family(), Variant: config.Variant(), Status: results.Measured,
			Pool: config.Pool, Prepared: config.Prepared, Mode: string(config.Mode), Durability: config.ActualDurability(),
			Samples: map[string][]results.Sample{},
		},
	}
	if config.Dedicated {
		t.result.Pool = c.clients()
	}
	if config.Driver == target.NoDatabase {
		t.of.Job, t.result.Status = c.Job.Unchecked(), results.Ceiling
	}
	if config.Driver == target.NoDatabase || config.Mode == target.Memory {
		t.of.Audited, t.of.Check = nil, "" // nothing reaches the file
	}
	return t
}

// attempt takes a step, unless an earlier one ended the trial. An error ends it.
func (t *trial) attempt(step func(*trial) error) {
	if !t.result.Status.HasSamples() {
		return
	}
	err := step(t)
	switch {
	case err == nil:
		return
	case errors.Is(err, errNoWorker):
		t.result.Status = results.Skipped
	case errors.Is(err, errors.ErrUnsupported):
		t.result.Status = results.Unsupported
	default:
		t.result.Status = results.Failed
	}
	t.result.Reason = err.Error()
	t.stop()
}

func (t *trial) stop() {
	if t.client != nil {
		t.client.Close()
	}
	if t.worker != nil {
		t.worker.stop()
	}
}

func (t *trial) discard(ctx context.Context) error {
	t.stop()
	return t.store.remove(ctx)
}

func (t *trial) open(ctx context.Context, s *Session) (err error) {
	switch {
	case !t.config.PostgreSQL && (t.of.Latency > 0 || len(t.config.Server) > 0):
		return target.Cannot("SQLite has no server to configure or to delay")
	case t.of.Reset && t.of.Job.Writes() && (t.config.Mode == target.Memory || t.config.Pragma("locking_mode") == "exclusive"):
		return target.Cannot("no other process can reach its rows to reset them")
	case t.of.Job.Writes() && !t.config.Mode.Writable():
		return target.Cannot("the case writes, and the mode is %s", t.config.Mode)
	case t.of.HTTP && t.config.Dedicated:
		return target.Cannot("a web server has no clients to give connections to")
	}
	if t.worker, err = startWorker(ctx, s.runner.WorkerDir, t.config.Driver); err != nil {
		return err
	}
	if err := t.copyData(ctx, s); err != nil {
		return err
	}
	open := &worker.Open{Path: t.path, Target: t.config, Job: t.of.Job, HTTP: t.of.HTTP}
	reply, err := t.worker.call(worker.Request{Open: open}, 0)
	if err != nil {
		return err
	}
	t.result.Driver, t.result.Settings, t.result.Connections = reply.Driver, reply.Description.Settings, reply.Description.Connections
	if untaken := reply.Description.Untaken(t.config); len(untaken) > 0 && t.result.Status == results.Measured {
		t.result.Status, t.result.Reason = results.Flagged, strings.Join(untaken, "; ")
	}
	if err := t.noteServerDisk(ctx, s); err != nil {
		return err
	}
	if t.of.HTTP {
		t.client = web.NewClient(reply.URL)
		t.clients, err = loadgen.New(t.of.Job, t.client, web.Classify)
	}
	return err
}

func (t *trial) copyData(ctx context.Context, s *Session) error {
	if t.config.PostgreSQL {
		return t.openSchema(ctx, s)
	}
	if t.config.Driver == target.NoDatabase || exists(t.path) {
		return nil
	}
	if err := t.of.data.CopyTo(ctx, t.path, t.config.NeedsWAL()); err != nil {
		return err
	}
	if t.of.WarmUp == 0 {
		return dataset.Cool(t.path)
	}
	return dataset.Warm(t.path) // a file system that clones files has read nothing yet
}

func (t *trial) round(ctx context.Context, round worker.Round) error {
	if err := t.beforeRound(ctx); err != nil {
		return err
	}
	t.profile = round.Profile
	stopWatching := watchPeaks(t.worker.cmd.Process.Pid, t.path)
	reply, err := t.worker.call(worker.Request{Round: &round}, round.Duration)
	if err == nil && t.clients != nil {
		reply.Outcomes = t.clients.Round(ctx, round.Number, round.Duration)
	}
	peak := stopWatching()
	if err != nil {
		return err
	}
	t.result.PeakMemoryBytes = max(t.result.PeakMemoryBytes, peak.memory)
	t.result.PeakWALBytes = max(t.result.PeakWALBytes, peak.wal)
	for op := range t.of.Job.Operations() {
		if err := t.record(op, reply.Outcomes[op.Name], round.Number); err != nil {
			return err
		}
	}
	if !t.of.Job.Writes() {
		return nil
	}
	return errors.Join(t.checkRound(ctx, reply.Outcomes), t.store.settle())
}

func (t *trial) record(op loadgen.Operation, outcome loadgen.Outcome, round int) error {
	if failure, ok := outcome.Sample.Errors[target.Unsupported]; ok {
		return target.Cannot("operation %q: %s", op.Name, failure.Example)
	}
	if t.of.HTTP {
		outcome.Sample.Allocations = nil // they are the clients', not the target's
	}
	if round != warmUp {
		t.result.Samples[op.Name] = append(t.result.Samples[op.Name], outcome.Sample)
	}
	for table, each := range op.Statement.Inserted() {
		audit := t.written[table]
		audit.Acknowledged += each * outcome.Acknowledged
		audit.InDoubt += each * outcome.InDoubt
		t.written[table] = audit
	}

	for _, kind := range []target.ErrorKind{target.WrongAnswer, target.DiskFull} {
		if failure, ok := outcome.Sample.Errors[kind]; ok {
			return fmt.Errorf("operation %q: %s: %s", op.Name, kind, failure.Example)
		}
	}
	return nil
}

// finish ends the worker, and then counts what is really in its file.
func (t *trial) finish(ctx context.Context) error {
	if _, err := t.worker.call(worker.Request{Close: true}, 0); err != nil {
		return err
	}
	t.stop()
	if t.profile != "" {
		var err error
		if t.result.Profile, err = profileShares(t.profile); err != nil {
			return err
		}
	}
	for _, table := range slices.Sorted(maps.Keys(t.of.Audited)) {
		count, err := t.store.countRows(ctx, table)
		if err != nil {
			return fmt.Errorf("count the rows of %s: %w", table, err)
		}
		audit := t.written[table]
		audit.Table, audit.Found = table, count-t.of.Audited[table]
		t.result.Audits = append(t.result.Audits, audit)
		if !audit.Holds() {
			return fmt.Errorf("%d inserts into %s were acknowledged, but the file gained %d rows",
				audit.Acknowledged, table, audit.Found)
		}
	}
	return nil
}
