package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/plan"
	"github.com/litepace/litepace/tool/internal/report"
	"github.com/litepace/litepace/tool/internal/runner"
	"github.com/litepace/litepace/tool/internal/workload"
)

type benchCommand struct {
	Workloads []string `arg:"" optional:"" name:"experiment|file.toml" help:"What to run. Default: every built-in experiment."`

	Quick    bool              `help:"Use less data and short rounds."`
	Target   []string          `placeholder:"NAME" help:"Measure only this target. May be repeated."`
	Case     []string          `placeholder:"NAME" help:"Run only this case. May be repeated."`
	Rounds   int               `placeholder:"N" help:"Rounds for each target. An interval needs six."`
	Duration workload.Duration `placeholder:"TIME" help:"Length of one round, such as 500ms or 5s."`
	Seed     uint64            `default:"1" help:"Seed of the data and the arguments."`
	Profile  bool              `help:"Write a CPU profile of each case and target into --out."`
	Out      string            `default:"litepace-results" placeholder:"DIR" help:"Where results.json and report.html go. Default: ${default}."`
	Dir      string            `placeholder:"DIR" help:"Where the databases are measured. Default: --out."`
}

func (b *benchCommand) Run(ctx context.Context) error {
	planned, err := b.plan()
	if err != nil {
		return err
	}
	r, err := b.runner()
	if err != nil {
		return err
	}
	progress := newProgress(os.Stderr)
	r.Progress = progress.show
	run, err := r.Run(ctx, planned)
	progress.clear()
	if err != nil {
		return err
	}

	// Taken before the run is redacted, since the paths in them help whoever started it.
	summary, runErr := report.Terminal(run), run.Err()
	saveErr := saveResults(run, b.Out, r.ScratchDir, r.WorkerDir)
	fmt.Print(summary)
	if saveErr != nil {
		return saveErr
	}
	fmt.Fprintf(os.Stderr, "Charts are in %s, and every sample is in %s\n", filepath.Join(b.Out, reportFile), filepath.Join(b.Out, resultsFile))
	return runErr
}

func (b *benchCommand) plan() (plan.Plan, error) {
	names := b.Workloads
	if len(names) == 0 {
		names = experiments.Names()
	}
	var workloads []*workload.Workload
	for _, name := range names {
		w, err := loadWorkload(name)
		if err != nil {
			return plan.Plan{}, err
		}
		workloads = append(workloads, w)
	}
	return plan.New(workloads, plan.Options{
		Quick: b.Quick, Targets: b.Target, Cases: b.Case,
		Rounds: b.Rounds, Duration: b.Duration.Duration, Seed: b.Seed,
	})
}

func loadWorkload(name string) (*workload.Workload, error) {
	if strings.EqualFold(filepath.Ext(name), ".toml") {
		return workload.Load(name)
	}
	return experiments.Load(name)
}

func (b *benchCommand) runner() (runner.Runner, error) {
	// The default is not the temporary directory, which is often in memory.
	r := runner.Runner{ScratchDir: cmp.Or(b.Dir, b.Out)}
	if b.Profile {
		r.ProfileDir = b.Out
	}
	executable, err := os.Executable()
	if err != nil {
		return r, err
	}
	r.WorkerDir = filepath.Dir(executable)
	return r, os.MkdirAll(b.Out, 0o777)
}
