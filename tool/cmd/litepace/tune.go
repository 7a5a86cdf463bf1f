package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"github.com/litepace/litepace/tool/internal/advise/tune"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/cli/display"
)

type tuneCommand struct {
	Workload string `arg:"" name:"file.toml" help:"The workload."`

	Budget workload.Duration `default:"2m" placeholder:"TIME" help:"Time for the search. Default: ${default}."`
	Case   string            `placeholder:"NAME" help:"The case to tune for, if the workload has several."`
	Seed   uint64            `default:"1" help:"Seed of the data and the arguments."`
	Dir    string            `default:"." placeholder:"DIR" help:"Where the databases are measured. Default: this directory."`

	Driver           []string         `group:"Constraints" placeholder:"NAME" help:"Consider only this driver. May be repeated."`
	NoIndexes        bool             `group:"Constraints" xor:"indexes" help:"Leave the schema as it is, and tune only drivers and settings."`
	NoCgo            bool             `group:"Constraints" help:"Rule out the drivers that need a C compiler."`
	DatabaseSQL      bool             `group:"Constraints" name:"database-sql" help:"Consider only what gives a *sql.DB."`
	MaxP99           workload.Latency `group:"Constraints" name:"max-p99" placeholder:"TIME" help:"The highest p99 latency that any operation may have."`
	LowestDurability string           `group:"Constraints" placeholder:"normal|off" help:"Let the winner be less durable than the workload says, down to this."`

	SQL     string `group:"The answer" xor:"indexes" placeholder:"FILE.sql" help:"Also write the SQL to this new file."`
	Code    string `group:"The answer" placeholder:"FILE.go" help:"Write the Go code to this new file, and not into the report."`
	Package string `group:"The answer" default:"main" placeholder:"NAME" help:"The code's package. Default: ${default}."`
}

func (*tuneCommand) Help() string {
	return examples(
		example{"Search for two minutes", "tune shop.toml"},
		example{"Without cgo, and with every p99 under 20 ms", "tune shop.toml --no-cgo --max-p99 20ms"},
		example{"Save the SQL, and the code that opens the database", "tune shop.toml --sql indexes.sql --code store/open.go --package store"},
	)
}

func (t *tuneCommand) Run(ctx context.Context) error {
	if !token.IsIdentifier(t.Package) {
		return fmt.Errorf("%q is not the name of a Go package", t.Package)
	}
	if t.Code != "" && filepath.Clean(t.Code) == filepath.Clean(t.SQL) {
		return errors.New("--code and --sql name the same file")
	}
	for flag, path := range map[string]string{"--code": t.Code, "--sql": t.SQL} {
		if path == "" {
			continue
		}
		if err := checkCreatable(path, flag); err != nil {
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
	code, err := t.save(outcome)
	fmt.Print(outcome.Text(code))
	return err
}

// save writes the files that were asked for, and returns what the report shows for the Go code.
func (t *tuneCommand) save(outcome *tune.Outcome) (code string, err error) {
	if err := outcome.Err(); err != nil {
		return "", err
	}
	if code, err = outcome.Code(t.Package); err != nil {
		return "", err
	}
	if t.Code != "" {
		if err := createFile(t.Code, code); err != nil {
			return code, err
		}
		code = display.Wrap("   ", "The Go code that opens the database this way is in "+t.Code+".")
	}
	if t.SQL != "" {
		err = createFile(t.SQL, cmp.Or(outcome.Script(), "-- No index was found to pay.\n"))
	}
	return code, err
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
	if !t.NoIndexes {
		options.FindIndexes = tune.FindIndexesIn(session, c)
	}
	return tune.Search(ctx, session, c, session.Machine.Cores, options)
}
