package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/guess"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// prepare checks a statement against the data, and returns its arguments as
// generate.New takes them, with their samples added to the job.
func (c *compiler) prepare(step workload.Step) (found inspection, args []generate.Spec, err error) {
	if found, err = inspect(c.conn, step.SQL); err != nil {
		return found, nil, explainSQL(c.conn, step.Place.Key("sql"), step.SQL, 0, err)
	}
	if missing := found.params - len(step.Args); missing != 0 {
		fix := "remove " + english.Plural(-missing, "argument", "")
		if missing > 0 {
			fix = "add " + english.Plural(missing, "generator", "") + " to args, such as { int = [1, 100] } or { guess = true }"
		}
		return found, nil, step.Place.Blame(fmt.Errorf("args has %d, but sql has %s; %s", len(step.Args), english.Plural(found.params, "parameter", ""), fix))
	}
	if args, err = c.withGuesses(step); err != nil {
		return found, nil, err
	}
	for i := range args {
		if err := c.resolve(&args[i], args[i+1:]); err != nil {
			return found, nil, explainSQL(c.conn, step.ArgPlace(i), "", 0, err)
		}
	}
	return found, args, nil
}

func (c *compiler) withGuesses(step workload.Step) (args []generate.Spec, err error) {
	args = slices.Clone(step.Args)
	wanted := make([]bool, len(args))
	for i, arg := range args {
		wanted[i] = arg.Guess
	}
	if !slices.Contains(wanted, true) {
		return args, nil
	}
	if c.guesser == nil {
		if c.guesser, err = guess.New(c.conn); err != nil {
			return nil, err
		}
	}
	guessed, err := c.guesser.Arguments(step.SQL, wanted)
	for i := range guessed {
		if wanted[i] {
			guessed[i].As = args[i].As
			args[i] = guessed[i]
		}
	}
	return args, err
}

// resolve looks in the data for what arg needs. later holds the statement's arguments after it.
func (c *compiler) resolve(arg *generate.Spec, later []generate.Spec) (err error) {
	table, column := arg.Column()
	switch {
	case arg.After != "":
		highest, err := userdb.Integer(c.conn, fmt.Sprintf("SELECT max(%s) FROM %s", qualified(table, column), schema.Quote(table)))
		arg.After, arg.Sequence = "", &generate.Start{First: highest + 1}
		return err
	case arg.From == "":
		return nil
	case arg.SameRow && arg.Anchor == "":
		return errors.New("same_row needs an earlier argument of this statement that is from the same table")
	case !arg.SameRow:
		if err := c.anchor(arg, later); err != nil {
			return err
		}
	}
	c.Job.Samples[arg.SampleKey()], err = c.dataset.sample(c.conn, *arg)
	return err
}

// anchor ties to arg the later arguments that ask for its row.
func (c *compiler) anchor(arg *generate.Spec, later []generate.Spec) error {
	table, _ := arg.Column()
	slot := slices.IndexFunc(c.anchored, func(name string) bool { return schema.SameName(name, table) }) + 1
	for i := range later {
		if other, _ := later[i].Column(); later[i].From == "" || !schema.SameName(other, table) {
			continue
		}
		if !later[i].SameRow {
			break
		}
		if slot == 0 {
			c.anchored = append(c.anchored, table)
			slot = len(c.anchored)
		}
		if slot > generate.Slots {
			return fmt.Errorf("one operation may use same_row on up to %d tables", generate.Slots)
		}
		arg.Slot, arg.Anchor, later[i].Slot, later[i].Anchor = slot, arg.From, slot, arg.From
	}
	return nil
}

// qualified names the table too, or SQLite could take a misspelt column for a string.
func qualified(table, column string) string { return schema.Quote(table) + "." + schema.Quote(column) }
