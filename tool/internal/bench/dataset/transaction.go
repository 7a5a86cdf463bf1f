package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/cli"
)

// transaction is an operation of several statements in the making.
type transaction struct {
	loadgen.Operation
	// names holds what a later argument may use: result columns, and arguments that have as.
	names map[string]named
}

type named struct {
	target.Input
	declaredType string
}

func (c *compiler) transaction(op workload.Operation) (loadgen.Operation, error) {
	t := transaction{Operation: loadgen.Operation{Name: op.Name, Weight: *op.Weight, Repeats: 1}, names: map[string]named{}}
	whole := &t.Statement
	var texts []string
	for i, step := range op.Steps {
		if err := c.addStep(&t, step, i+1); err != nil {
			return t.Operation, step.Place.Blame(err)
		}
		texts = append(texts, strings.TrimRight(step.SQL, "; \t\r\n"))
	}
	whole.Name, whole.Kind, whole.SQL, whole.Params = op.Name, target.Transaction, strings.Join(texts, ";\n"), len(t.Args)
	for i := range whole.Steps {
		whole.Steps[i].Writes = whole.Writes
	}
	return t.Operation, nil
}

func (c *compiler) addStep(t *transaction, step workload.Step, number int) error {
	found, args, err := c.prepare(step)
	if err != nil {
		return err
	}
	alone := workload.Operation{SQL: step.SQL, Args: args, Expect: workload.Expect{Rows: step.Expect.Rows}}
	compiled := target.Step{Number: number, Count: step.Expect.Rows != nil, Rows: *cmp.Or(step.Expect.Rows, new(int64))}
	if compiled.Statement, err = statement(alone, found); err != nil {
		return err
	}
	c.noteWrites(alone, found)
	if found.insertsInto != "" && !compiled.Count {
		c.auditable[found.insertsInto] = false // the answer does not say how many rows it added
	}
	t.Statement.Writes = t.Statement.Writes || found.writes

	for range *step.Repeat {
		compiled.Inputs = make([]target.Input, len(args))
		for i, arg := range args {
			if compiled.Inputs[i], err = t.input(arg); err != nil {
				return step.ArgPlace(i).Wrap(err)
			}
		}
		for i, column := range found.columns {
			t.names[strings.ToLower(column)] = named{target.Input{FromResult: true, Step: len(t.Statement.Steps), Index: i}, found.declaredTypes[i]}
		}
		t.Statement.Steps = append(t.Statement.Steps, compiled)
	}
	return nil
}

func (t *transaction) input(arg generate.Spec) (target.Input, error) {
	source, known := t.names[strings.ToLower(arg.Use)]
	switch {
	case arg.Use == "":
		source, t.Args = named{Input: target.Input{Index: len(t.Args)}}, append(t.Args, arg)
	case !known:
		return source.Input, fmt.Errorf("no earlier step has a result column or an argument named %q%s",
			arg.Use, cli.Suggest(arg.Use, slices.Sorted(maps.Keys(t.names))))
	case convertedTypes.MatchString(source.declaredType):
		return source.Input, fmt.Errorf("drivers disagree on a %s column, so it cannot be passed on; select it with CAST", source.declaredType)
	}
	if arg.As != "" {
		t.names[strings.ToLower(arg.As)] = source
	}
	return source.Input, nil
}
