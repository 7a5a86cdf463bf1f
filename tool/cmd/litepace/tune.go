package main

import (
	"context"
	"errors"
	"fmt"
	"go/token"
	"os"
	"strings"

	"github.com/litepace/litepace/tool/internal/advise/tune"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

type tuneCommand struct {
	Workload string `arg:"" name:"file.toml" help:"The workload."`

	Budget workload.Duration `default:"2m" placeholder:"TIME" help:"Time for the search. Default: ${default}."`
	Case   string            `placeholder:"NAME" help:"The case to tune for, if the workload has several."`
	Seed   uint64            `default:"1" help:"Seed of the data and the arguments."`
	Dir    string            `default:"." placeholder:"DIR" help:"Where the databases are measured. Default: this directory."`

	Driver           []string         `group:"Constraints" placeholder:"NAME" help:"Consider only this driver. May be repeated."`
	NoCgo            bool             `group:"Constraints" help:"Rule out the drivers that need a C compiler."`
	DatabaseSQL      bool             `group:"Constraints" name:"database-sql" help:"Consider only what gives a *sql.DB."`
	MaxP99           workload.Latency `group:"Constraints" name:"max-p99" placeholder:"TIME" help:"The highest p99 latency that any operation may have."`
	LowestDurability string           `group:"Constraints" placeholder:"normal|off" help:"Let the winner be less durable than the workload says, down to this."`

	Code    string `group:"Go code" placeholder:"FILE.go" help:"Write the code to this new file, and not after the report."`
	Package string `group:"Go code" default:"main" placeholder:"NAME" help:"The code's package. Default: ${default}."`
}

func (*tuneCommand) Help() string {
	return examples(
		example{"Search for two minutes", "tune shop.toml"},
		example{"Without cgo, and with every p99 under 20 ms", "tune shop.toml --no-cgo --max-p99 20ms"},
		example{"Save the code that opens the database", "tune shop.toml --code store/open.go --package store"},
	)
}

func (t *tuneCommand) Run(ctx context.Context) error {
	if !token.IsIdentifier(t.Package) {
		return fmt.Errorf("%q is not the name of a Go package", t.Package)
	}
	if t.Code != "" {
		if err := checkCreatable(t.Code, "--code"); err != nil {
			return err
		}
	}
	c, err := t.plan()
	if err != nil {
		return err
	}
	outcome, err := t.search(ctx, c)
	if err != nil {
		return err
	}
	fmt.Print(outcome.Text())
	if err := outcome.Err(); err != nil {
		return err
	}
	code, err := outcome.Code(t.Package)
	switch {
	case err != nil:
	case t.Code != "":
		err = createFile(t.Code, code)
	default:
		fmt.Print("\nGo code that opens the database this way\n\n", code)
	}
	return err
}

func (t *tuneCommand) plan() (plan.Case, error) {
	w, err := loadWorkload(t.Workload)
	if err != nil {
		return plan.Case{}, err
	}
	var options plan.Options
	if t.Case != "" {
		options.Cases = []string{t.Case}
	}
	planned, err := plan.New([]*workload.Workload{w}, options)
	if err != nil {
		return plan.Case{}, err
	}
	if len(planned.Cases) > 1 {
		var names []string
		for _, c := range planned.Cases {
			names = append(names, c.Name)
		}
		return plan.Case{}, fmt.Errorf("a search is for one case; choose with --case from %s", strings.Join(names, ", "))
	}
	c := planned.Cases[0]
	c.Targets = nil
	return c, nil
}

func (t *tuneCommand) search(ctx context.Context, c plan.Case) (_ *tune.Outcome, err error) {
	progress := newProgress(os.Stderr)
	defer progress.clear()
	options := tune.Options{
		Budget: t.Budget.Duration, Drivers: t.Driver, NoCgo: t.NoCgo, DatabaseSQL: t.DatabaseSQL, MaxP99: t.MaxP99.Duration,
		LowestDurability: target.Durability(strings.ToLower(t.LowestDurability)), Progress: progress.show,
	}
	if err := options.Check(c); err != nil {
		return nil, err
	}
	r := runner.Runner{ScratchDir: t.Dir}
	if r.WorkerDir, err = workerDir(); err != nil {
		return nil, err
	}
	session, err := r.Start(ctx, t.Seed)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	progress.show(runner.Progress{Step: "building the data", Total: options.Budget})
	if err := session.Check(ctx, c); err != nil {
		return nil, err
	}
	return tune.Search(ctx, session, c, session.Machine.Cores, options)
}
