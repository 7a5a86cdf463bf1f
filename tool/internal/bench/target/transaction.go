package target

import (
	"errors"
	"fmt"
	"slices"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Step is one statement of a [Transaction]. Its Writes is that of the whole transaction,
// so that it finds the same pool.
type Step struct {
	Statement
	// Number counts the steps of the workload file from 1. Repetitions share theirs.
	Number int
	// Inputs says where each parameter's value comes from.
	Inputs []Input
	// Count asks for exactly Rows rows, returned or changed.
	Count bool
	Rows  int64
}

// Input is one of the call's arguments, or a column in the first row of an earlier step.
type Input struct {
	FromResult  bool
	Step, Index int
}

// A StepFunc runs a step inside the open transaction. first is the first row, if rows
// is not 0, and must stay as it is until the same step runs again.
type StepFunc func(step int, args []sqlvalue.Value) (rows int64, first []any, err error)

var errWrongAnswer = errors.New("the transaction was rolled back")

// Script is one client's state for the part of a transaction that all drivers
// share: passing values from step to step, and checking row counts.
type Script struct {
	steps   []Step
	results [][]any
	args    []sqlvalue.Value
}

// NewScript returns the script of a [Transaction].
func NewScript(transaction Statement) *Script {
	return &Script{steps: transaction.Steps, results: make([][]any, len(transaction.Steps))}
}

// Run runs the steps in order. The caller begins and ends the transaction.
// The answer counts one row: the transaction.
func (s *Script) Run(args []sqlvalue.Value, run StepFunc) (Answer, error) {
	for i := range s.steps {
		step := &s.steps[i]
		s.args = slices.Grow(s.args[:0], len(step.Inputs))
		for _, input := range step.Inputs {
			s.args = append(s.args, s.valueOf(input, args))
		}
		rows, first, err := run(i, s.args)
		if err != nil {
			return Answer{}, err
		}
		if step.Count && rows != step.Rows {
			return Answer{}, fmt.Errorf("step %d got %d rows, expected %d, so %w", step.Number, rows, step.Rows, errWrongAnswer)
		}
		if s.results[i] = first; rows == 0 {
			s.results[i] = nil
		}
	}
	return Answer{Rows: 1}, nil
}

func (s *Script) valueOf(input Input, args []sqlvalue.Value) sqlvalue.Value {
	switch {
	case !input.FromResult:
		return args[input.Index]
	case s.results[input.Step] == nil:
		return sqlvalue.Value{}
	}
	return sqlvalue.Of(s.results[input.Step][input.Index])
}

// Inserted returns how many rows each counted row of an answer adds, by table.
func (s Statement) Inserted() map[string]int64 {
	if s.Kind != Transaction {
		return map[string]int64{s.Table: 1}
	}
	inserted := map[string]int64{}
	for _, step := range s.Steps {
		inserted[step.Table] += step.Rows
	}
	return inserted
}
