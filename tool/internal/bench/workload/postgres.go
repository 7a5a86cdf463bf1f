package workload

import (
	"errors"
	"fmt"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

// PostgresSource is what PostgreSQL targets need beside the data.
type PostgresSource struct {
	// Schema makes the tables, which then get the rows of SQLite's.
	Schema string `toml:"schema"`
}

// PostgresOperation is where an operation differs on PostgreSQL.
type PostgresOperation struct {
	SQL       string `toml:"sql"`
	AfterCopy string `toml:"after_copy"`
	Model     string `toml:"model"`
}

// Forms gives the kind of statement for each way to send a batch.
var Forms = map[string]target.Kind{"prepared": target.Batch, "transaction": target.Repeat, "bulk": target.Arrays}

// Quick returns the operation as --quick runs it.
func (op Operation) Quick() Operation {
	if op.QuickBatch == 0 {
		return op
	}
	if op.Expect.Rows != nil {
		op.Expect.Rows = new(*op.Expect.Rows * int64(op.QuickBatch) / int64(op.Batch))
	}
	op.Batch = op.QuickBatch
	return op
}

func (op Operation) validateForm() error {
	kind, known := Forms[op.Form]
	switch {
	case op.Form != "" && !known:
		return fmt.Errorf(`form is %q; write "prepared", "transaction" or "bulk"`, op.Form)
	case op.Form != "" && (op.Batch == 0 || op.Row != ""):
		return errors.New("form needs batch, and does not go with row")
	case op.Postgres.AfterCopy != "" && kind != target.Arrays:
		return errors.New(`postgres.after_copy needs form = "bulk"`)
	case op.Postgres.Model != "" && (op.Postgres.Model != target.ActivateAccount || len(op.Args) != 1):
		return fmt.Errorf("the only postgres.model is %q, which takes one argument", target.ActivateAccount)
	}
	return within("quick_batch", op.QuickBatch, 0, op.Batch)
}

func (s Settings) validateCheck() error {
	if s.Check != "" && !*s.Reset {
		return errors.New("check counts the changes of one round, so it needs reset = true")
	}
	return nil
}
