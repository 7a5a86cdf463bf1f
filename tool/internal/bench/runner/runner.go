// Package runner carries out a plan: it builds the data, starts a worker for
// each target of a case, and gives them turns.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/dataset"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/postgres"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Runner says where a run finds its workers and puts its files.
type Runner struct {
	// WorkerDir holds the workers' executables.
	WorkerDir string
	// ScratchDir gets a directory for the databases, which is removed afterwards.
	ScratchDir string
	// ProfileDir, if set, gets a CPU profile of each target in each case.
	ProfileDir string
	// Postgres chooses the server of the PostgreSQL targets.
	Postgres postgres.Options
	// NoteScans records which large tables each operation scans.
	NoteScans bool
	// Progress, if set, is called between rounds.
	Progress func(Progress)
}

// Progress says how far a run has come.
type Progress struct {
	// Step names what is being done.
	Step string
	// Done and Total are the time under load, so far and as planned.
	Done, Total time.Duration
}

// Session measures any number of cases, one at a time, and builds each set of data once.
// A search calls [Session.Measure] again and again, with other targets in the same case.
type Session struct {
	// Machine is where the session measures.
	Machine results.Machine

	runner   Runner
	seed     uint64
	scratch  string
	built    map[plan.Data]*dataset.Dataset
	migrated map[migration]*dataset.Dataset
	progress Progress

	server    *postgres.Server
	serverErr error
}

// Start begins a session, which the caller must close.
func (r Runner) Start(ctx context.Context, seed uint64) (*Session, error) {
	scratch, err := makeScratch(r.ScratchDir)
	if err != nil {
		return nil, err
	}
	s := &Session{runner: r, seed: seed, scratch: scratch, built: map[plan.Data]*dataset.Dataset{}, migrated: map[migration]*dataset.Dataset{}}
	if s.Machine, err = describeMachine(ctx, scratch); err != nil {
		return nil, errors.Join(fmt.Errorf("describe this machine: %w", err), s.Close())
	}
	return s, nil
}

// Close removes the session's databases, and stops any server that it started.
func (s *Session) Close() (err error) {
	if s.server != nil {
		err = s.server.Close()
	}
	return errors.Join(err, os.RemoveAll(s.scratch))
}

// Run measures every case of the plan. A target that fails is recorded as such
// in the results; an error means that the run itself could not go on.
func (r Runner) Run(ctx context.Context, p plan.Plan) (_ *results.Run, err error) {
	s, err := r.Start(ctx, p.Seed)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(cmp.Or(ctx.Err(), err), s.Close()) }()

	run := &results.Run{Format: results.Format, Started: time.Now().UTC(), Seed: p.Seed, Quick: p.Quick, Machine: s.Machine}
	for _, c := range p.Cases {
		s.progress.Total += c.Time()
	}
	// Everything is built and checked first, so that no mistake waits for the cases before it.
	for _, c := range p.Cases {
		if err := s.Check(ctx, c); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Title(), err)
		}
	}
	for _, c := range p.Cases {
		measured, err := s.Measure(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Title(), err)
		}
		run.Cases = append(run.Cases, measured)
	}
	return run, nil
}

// Warm builds the file that data is saved as, unless it is kept, and reads it into the file cache.
func (r Runner) Warm(ctx context.Context, c plan.Case, seed uint64) (err error) {
	s, err := r.Start(ctx, seed)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	s.progress.Total = c.Time()
	if !c.Data.Keep || !exists(c.Data.SaveAs) {
		if _, err := s.data(ctx, c); err != nil {
			return err
		}
	}
	return dataset.Warm(c.Data.SaveAs)
}

func makeScratch(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "litepace-scratch-")
}

func (s *Session) report(step string) {
	s.progress.Step = step
	s.progress.Total = max(s.progress.Total, s.progress.Done, 1)
	if s.runner.Progress != nil {
		s.runner.Progress(s.progress)
	}
}
