package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/litepace/litepace/tool/internal/dataset"
	"github.com/litepace/litepace/tool/internal/load"
	"github.com/litepace/litepace/tool/internal/protocol"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/target"
)

// trial is one target in one case: its worker, its copy of the data, its result.
type trial struct {
	of     preparedCase
	config target.Config
	path   string
	worker *workerProcess
	// written adds up the outcomes of all rounds, by the table inserted into.
	written map[string]results.Audit
	result  results.Target
}

func newTrial(c preparedCase, config target.Config, path string) *trial {
	return &trial{
		of: c, config: config, path: path,
		written: map[string]results.Audit{},
		result:  results.Target{Name: config.Name, Status: results.Measured, Samples: map[string][]results.Sample{}},
	}
}

// attempt takes a step, unless an earlier one ended the trial. An error ends it.
func (t *trial) attempt(step func(*trial) error) {
	if t.result.Status != results.Measured {
		return
	}
	if err := step(t); err != nil {
		t.result.Status, t.result.Reason = results.Failed, err.Error()
		if errors.Is(err, errNoWorker) {
			t.result.Status = results.Skipped
		}
		t.stop()
	}
}

func (t *trial) stop() {
	if t.worker != nil {
		t.worker.stop()
	}
}

func (t *trial) open(ctx context.Context, workerDir string) (err error) {
	if t.worker, err = startWorker(ctx, workerDir, t.config.Driver); err != nil {
		return err
	}
	if err := t.of.data.CopyTo(t.path); err != nil {
		return err
	}
	open := &protocol.Open{Path: t.path, Target: t.config, Job: t.of.Job}
	reply, err := t.worker.call(protocol.Request{Open: open}, 0)
	if err != nil {
		return err
	}
	t.result.Driver, t.result.Settings = reply.Driver, reply.Settings
	for _, want := range t.config.Settings() {
		if got := reply.Settings[want.Name]; got != want.Value {
			return fmt.Errorf("PRAGMA %s reads back as %q, not %q", want.Name, got, want.Value)
		}
	}
	return nil
}

func (t *trial) round(round protocol.Round) error {
	stopWatching := watchPeaks(t.worker.cmd.Process.Pid, t.path)
	reply, err := t.worker.call(protocol.Request{Round: &round}, round.Duration)
	peak := stopWatching()
	if err != nil {
		return err
	}
	t.result.PeakMemoryBytes = max(t.result.PeakMemoryBytes, peak.memory)
	t.result.PeakWALBytes = max(t.result.PeakWALBytes, peak.wal)
	for _, group := range t.of.Job.Groups {
		for _, op := range group.Operations {
			if err := t.record(op, reply.Outcomes[op.Name], round.Number); err != nil {
				return err
			}
		}
	}
	return dataset.Sync(t.path)
}

func (t *trial) record(op load.Operation, outcome load.Outcome, round int) error {
	if round != warmUp {
		t.result.Samples[op.Name] = append(t.result.Samples[op.Name], outcome.Sample)
	}
	audit := t.written[op.Statement.Table]
	audit.Acknowledged += outcome.Acknowledged
	audit.InDoubt += outcome.InDoubt
	t.written[op.Statement.Table] = audit

	for _, kind := range []target.ErrorKind{target.WrongAnswer, target.DiskFull} {
		if failure, ok := outcome.Sample.Errors[kind]; ok {
			return fmt.Errorf("operation %q: %s: %s", op.Name, kind, failure.Example)
		}
	}
	return nil
}

// finish ends the worker, and then counts what is really in its file.
func (t *trial) finish(ctx context.Context) error {
	if _, err := t.worker.call(protocol.Request{Close: true}, 0); err != nil {
		return err
	}
	t.stop()
	for _, table := range slices.Sorted(maps.Keys(t.of.Audited)) {
		count, err := dataset.CountRows(ctx, t.path, table)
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
