package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/postgres"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/report"
)

type benchCommand struct {
	Workloads []string `arg:"" optional:"" name:"experiment|file.toml" predictor:"experiment" help:"What to run. Default: the published experiments."`

	List     bool              `help:"Describe the experiments and the targets, and measure nothing."`
	Quick    bool              `help:"Use less data and short rounds."`
	Target   []string          `placeholder:"NAME" predictor:"target" help:"Measure only this target, such as mattn or mattn/P3. May be repeated."`
	Case     []string          `placeholder:"NAME" help:"Run only this case. May be repeated."`
	Rounds   int               `placeholder:"N" help:"Exactly this many rounds for each target. An interval needs six."`
	Duration workload.Duration `placeholder:"TIME" help:"Length of one round, such as 500ms or 5s."`
	Budget   workload.Duration `placeholder:"TIME" help:"Time for all rounds of the run. They go on until the intervals are tight or it is spent."`
	Seed     uint64            `default:"1" help:"Seed of the data and the arguments."`
	Profile  bool              `help:"Write a CPU profile of each case and target into --out."`
	Out      string            `default:"litepace-results" placeholder:"DIR" help:"Where results.json and report.html go. Default: ${default}."`
	Dir      string            `placeholder:"DIR" help:"Where the databases are measured. Default: --out."`

	Postgres    string `placeholder:"URL" env:"LITEPACE_POSTGRES" help:"Measure on this PostgreSQL server, in scratch schemas, and start none. PGPASSWORD keeps its password off the command line."`
	PostgresBin string `placeholder:"DIR" help:"Start PostgreSQL from the initdb and postgres in this directory, and fetch none."`

	Rows    int64 `group:"Sizes" placeholder:"N" help:"Rows to build: the value of :rows in the setup."`
	Calls   int64 `group:"Sizes" placeholder:"N" aliases:"reads" help:"Calls in one round, by all clients together. Also --reads."`
	Clients int   `group:"Sizes" placeholder:"N" aliases:"goroutines" help:"Clients in each case's first group. Also --goroutines."`

	Database   string `group:"Data" placeholder:"FILE" aliases:"db" help:"Build the data in this file, and leave it there."`
	Keep       bool   `group:"Data" help:"If --database exists, measure copies of it as it is."`
	SkipWarmUp bool   `group:"Data" xor:"warm-up" aliases:"skip-warmup" help:"Start cold: no warm-up round and, on Linux, nothing in the file cache."`
	WarmUpOnly bool   `group:"Data" xor:"warm-up" aliases:"warmup-only" help:"Only read --database into the file cache, building it if need be."`
}

func (*benchCommand) Help() string {
	return examples(
		example{"All five experiments, with less data and short rounds", "bench --quick"},
		example{"Two targets in one case, with CPU profiles", "bench server --case mixed --target litepace --target recipe --profile"},
		example{"Your own workload, for two minutes", "bench shop.toml --budget 2m"},
	)
}

func (b *benchCommand) Run(ctx context.Context) error {
	workloads, err := b.workloads()
	if err != nil {
		return err
	}
	if b.List {
		return list(os.Stdout, workloads)
	}
	planned, err := b.plan(workloads)
	if err != nil {
		return err
	}
	r, err := b.runner()
	if err != nil {
		return err
	}
	progress := newProgress(os.Stderr)
	r.Progress = progress.show
	if b.WarmUpOnly {
		defer progress.clear()
		return r.Warm(ctx, planned.Cases[0], planned.Seed)
	}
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
	fmt.Fprintf(os.Stderr, "\nThe findings are at the top. Charts are in %s, and every sample is in %s\n", filepath.Join(b.Out, reportFile), filepath.Join(b.Out, resultsFile))
	return runErr
}

func (b *benchCommand) workloads() (workloads []*workload.Workload, err error) {
	names := b.Workloads
	if len(names) == 0 {
		names = experiments.Published()
		if b.List {
			names = experiments.Names()
		}
	}
	for _, name := range names {
		w, err := loadWorkload(name)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

func (b *benchCommand) plan(workloads []*workload.Workload) (_ plan.Plan, err error) {
	options := plan.Options{
		Quick: b.Quick, Targets: b.Target, Cases: b.Case, Seed: b.Seed,
		Rounds: b.Rounds, Duration: b.Duration.Duration, Budget: b.Budget.Duration,
		Rows: b.Rows, Calls: b.Calls, Clients: b.Clients,
		Cold: b.SkipWarmUp, Keep: b.Keep || b.WarmUpOnly,
	}
	if b.Database != "" {
		if options.Database, err = filepath.Abs(b.Database); err != nil {
			return plan.Plan{}, err
		}
	} else if options.Keep {
		return plan.Plan{}, errors.New("--keep and --warm-up-only need --database")
	}
	return plan.New(workloads, options)
}

func isWorkloadFile(name string) bool { return strings.EqualFold(filepath.Ext(name), ".toml") }

func loadWorkload(name string) (*workload.Workload, error) {
	if isWorkloadFile(name) {
		return workload.Load(name)
	}
	return experiments.Load(name)
}

func (b *benchCommand) runner() (_ runner.Runner, err error) {
	// The default is not the temporary directory, which is often in memory.
	r := runner.Runner{ScratchDir: cmp.Or(b.Dir, b.Out)}
	r.Postgres = postgres.Options{URL: b.Postgres, Programs: b.PostgresBin}
	r.NoteScans = slices.ContainsFunc(b.Workloads, isWorkloadFile) // the experiments scan on purpose
	if b.Profile {
		r.ProfileDir = b.Out
	}
	if r.WorkerDir, err = workerDir(); err != nil {
		return r, err
	}
	return r, os.MkdirAll(b.Out, 0o777)
}

func workerDir() (string, error) {
	executable, err := os.Executable()
	if err == nil {
		// An installed command is a link, which only Linux has already followed.
		executable, err = filepath.EvalSymlinks(executable)
	}
	return filepath.Dir(executable), err
}
