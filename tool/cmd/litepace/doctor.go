package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/litepace/litepace/tool/internal/advise/doctor"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

type doctorCommand struct {
	Database string `arg:"" name:"db" help:"The database. It is only read, and may be in use."`

	Workload string   `placeholder:"FILE.toml" help:"Also examine the query plans of this workload."`
	Check    []string `placeholder:"NAME" help:"Run only this check. May be repeated."`
	JSON     bool     `xor:"format" help:"Print the report as JSON."`
	SQL      bool     `xor:"format" help:"Print only the SQL that mends. What changes data or could break an application needs --check."`
}

const (
	exitDamaged     = 1
	exitNotExamined = 2
)

func (*doctorCommand) Help() string {
	return examples(
		example{"Every check, also of what would fail on Litepace", "doctor shop.db"},
		example{"Also the query plans of a workload", "doctor shop.db --workload shop.toml"},
		example{"The SQL that mends one kind of finding", "doctor shop.db --check unindexed-foreign-key --sql > mend.sql"},
	)
}

func (d *doctorCommand) Run(ctx context.Context) error {
	report, err := d.examine(ctx)
	if err == nil {
		err = d.print(report)
	}
	switch {
	case err != nil:
		return statusError{err, exitNotExamined}
	case report.Damaged():
		return statusError{fmt.Errorf("%s is damaged", d.Database), exitDamaged}
	}
	return nil
}

func (d *doctorCommand) examine(ctx context.Context) (*doctor.Report, error) {
	options := doctor.Options{Checks: d.Check}
	if d.Workload != "" {
		w, err := workload.Load(d.Workload)
		if err != nil {
			return nil, err
		}
		for _, op := range w.Operations {
			for _, step := range op.Statements() {
				options.Statements = append(options.Statements, doctor.Statement{Origin: step.Place.Key("sql").String(), SQL: step.SQL})
			}
		}
	}
	return doctor.Examine(ctx, d.Database, options)
}

func (d *doctorCommand) print(report *doctor.Report) (err error) {
	switch {
	case d.JSON:
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(report)
	case d.SQL:
		_, err = fmt.Print(report.Script(len(d.Check) > 0))
	default:
		_, err = fmt.Print(report.Text())
	}
	return err
}
