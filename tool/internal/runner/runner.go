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

	"github.com/litepace/litepace/tool/internal/dataset"
	"github.com/litepace/litepace/tool/internal/plan"
	"github.com/litepace/litepace/tool/internal/results"
)

// Runner says where a run finds its workers and puts its files.
type Runner struct {
	// WorkerDir holds the workers' executables.
	WorkerDir string
	// ScratchDir gets a directory for the databases, which is removed afterwards.
	ScratchDir string
	// ProfileDir, if set, gets a CPU profile of each target in each case.
	ProfileDir string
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

// run is the state of one call of [Runner.Run].
type run struct {
	Runner
	scratch  string
	progress Progress
}

// preparedCase is a case whose data is built and whose SQL is known to be good.
type preparedCase struct {
	plan.Case
	dataset.Compiled
	data *dataset.Dataset
}

// Run measures every case of the plan. A target that fails is recorded as such
// in the results; an error means that the run itself could not go on.
func (r Runner) Run(ctx context.Context, p plan.Plan) (_ *results.Run, err error) {
	scratch, err := makeScratch(r.ScratchDir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(cmp.Or(ctx.Err(), err), os.RemoveAll(scratch)) }()

	state := &run{Runner: r, scratch: scratch}
	for _, c := range p.Cases {
		state.progress.Total += plannedTime(c)
	}
	result := &results.Run{Format: results.Format, Started: time.Now().UTC(), Seed: p.Seed, Quick: p.Quick}
	if result.Machine, err = describeMachine(ctx, scratch); err != nil {
		return nil, fmt.Errorf("describe this machine: %w", err)
	}
	cases, err := state.prepare(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, c := range cases {
		measured, err := state.measure(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", title(c.Case), err)
		}
		result.Cases = append(result.Cases, measured)
	}
	return result, nil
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

// prepare builds and checks everything first, so that no mistake waits for the
// cases before it to be measured.
func (r *run) prepare(ctx context.Context, p plan.Plan) ([]preparedCase, error) {
	built := map[plan.Data]*dataset.Dataset{}
	var cases []preparedCase
	for _, c := range p.Cases {
		var err error
		if built[c.Data] == nil {
			r.report("building the data for " + title(c))
			path := filepath.Join(r.scratch, fmt.Sprintf("data-%d.db", len(built)))
			if built[c.Data], err = build(ctx, path, c.Data, p.Seed); err != nil {
				return nil, fmt.Errorf("%s: %w", title(c), err)
			}
		}
		prepared := preparedCase{Case: c, data: built[c.Data]}
		if prepared.Compiled, err = prepared.data.Compile(ctx, c.Groups); err != nil {
			return nil, fmt.Errorf("%s: %w", title(c), err)
		}
		cases = append(cases, prepared)
	}
	for _, c := range cases {
		if err := ensureRoom(ctx, r.scratch, c.data.Bytes*int64(len(c.Targets))); err != nil {
			return nil, fmt.Errorf("%s: %w", title(c.Case), err)
		}
	}
	return cases, nil
}

func build(ctx context.Context, path string, data plan.Data, seed uint64) (*dataset.Dataset, error) {
	var size int64
	if data.Database != "" {
		info, err := os.Stat(data.Database)
		if err != nil {
			return nil, fmt.Errorf("database: %w", err)
		}
		size = info.Size()
	}
	if err := ensureRoom(ctx, filepath.Dir(path), size); err != nil {
		return nil, err
	}
	return dataset.Build(ctx, path, data, seed)
}

func (r *run) report(step string) {
	r.progress.Step = step
	if r.Progress != nil {
		r.Progress(r.progress)
	}
}

func plannedTime(c plan.Case) time.Duration {
	return time.Duration(len(c.Targets)) * (c.WarmUp + time.Duration(c.Rounds)*c.Duration)
}

func title(c plan.Case) string {
	if c.Name == c.Experiment {
		return c.Name
	}
	return c.Experiment + "/" + c.Name
}
