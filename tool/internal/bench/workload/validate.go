package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/cli"
)

// Limits that also apply to the command line, and to drafted workloads.
const (
	MinDuration   = 10 * time.Millisecond
	MaxDuration   = time.Hour
	MaxRounds     = 1000
	MaxOperations = 200
)

const (
	maxFileBytes   = 16 << 20
	maxClients     = 10_000
	maxRows        = 1_000_000_000
	maxCalls       = 1_000_000_000
	maxWeight      = 1_000_000
	maxBatch       = 100_000
	maxRate        = 10_000_000
	maxBatchValues = 10_000_000 // over all clients, since each holds a batch in memory
	maxArgBytes    = 1 << 30    // likewise
)

func (w *Workload) validate() error {
	if err := within("the number of [[operation]] tables", len(w.Operations), 1, MaxOperations); err != nil {
		return err
	}
	names := nameSet{}
	for _, op := range w.Operations {
		if err := cmp.Or(names.add(op.Name), op.validate(), op.validateStatements(), op.validateForm()); err != nil {
			return op.Place.Blame(err)
		}
	}
	names = nameSet{}
	for _, c := range w.Cases {
		if err := cmp.Or(names.add(c.Name), w.validateCase(c), c.validateCheck(), w.validateLineup(c.Lineup)); err != nil {
			return c.Place.Blame(err, w.Place)
		}
	}
	return nil
}

func (op Operation) validate() error {
	_, knownRow := rowtypes.Shapes[op.Row]
	switch {
	case op.Row != "" && !knownRow:
		return fmt.Errorf("unknown row %q; choose from %s, or leave it out",
			op.Row, strings.Join(slices.Sorted(maps.Keys(rowtypes.Shapes)), ", "))
	case op.Batch > 0 && len(op.Args) == 0:
		return errors.New("batch needs args")
	case op.Expect.Key != "" && len(op.Args) == 0:
		return errors.New("expect.key is compared with the first argument, but there are no args")
	case op.Expect.Checksum && slices.ContainsFunc(op.Args, func(arg generate.Spec) bool { return arg.Value == nil && !arg.Null }):
		return errors.New("expect.checksum needs an answer that never changes, so each argument must be a value or null")
	}
	return cmp.Or(within("weight", *op.Weight, 1, maxWeight), within("batch", op.Batch, 0, maxBatch))
}

func (w *Workload) validateCase(c Case) error {
	if _, ok := w.Data[c.Data]; c.Data != "" && !ok {
		return fmt.Errorf("there is no [data.%s]", c.Data)
	}
	if source := w.SourceOf(c); source.Database == "" && source.Setup == "" {
		return errors.New(`no data: set database = "FILE" or setup = "SQL"`)
	}
	if c.Durability != target.Normal && c.Durability != target.Full {
		return fmt.Errorf(`durability is %q; write "normal" or "full"`, c.Durability)
	}
	if len(c.Groups) == 0 {
		return errors.New("groups is missing")
	}
	if len(c.Sweep.Clients) == 0 {
		return w.CheckSizes(c)
	}
	for _, clients := range c.Sweep.Clients {
		if err := w.CheckSizes(c.WithClients(clients)); err != nil {
			return err
		}
	}
	return nil
}

// CheckSizes checks the groups and the limits of a case, which the command line can change.
func (w *Workload) CheckSizes(c Case) error {
	var batchValues, argBytes int64
	clients, used := 0, nameSet{}
	for _, group := range c.Groups {
		if err := within("clients", group.Clients, 1, maxClients); err != nil {
			return err
		}
		if len(group.Operations) == 0 {
			return errors.New("a group has no operations")
		}
		if group.Rate != nil && !(*group.Rate > 0 && *group.Rate <= maxRate) {
			return fmt.Errorf("rate is the calls a second, above 0 and up to %d, not %v", maxRate, *group.Rate)
		}
		if group.Rate != nil && (c.Calls != 0 || *c.CutOff) {
			return errors.New("rate does not go with calls or cut_off")
		}
		clients += group.Clients
		for _, name := range group.Operations {
			op, ok := w.Operation(name)
			if !ok {
				return fmt.Errorf("there is no operation %q%s", name, cli.Suggest(name, w.operationNames()))
			}
			if err := used.add(name); err != nil {
				return fmt.Errorf("operation %q: %w", name, err)
			}
			values, bytes := op.footprint()
			batchValues += int64(group.Clients) * min(values, maxBatchValues+1)
			argBytes += int64(group.Clients) * min(bytes, maxArgBytes+1)
		}
	}
	if c.Calls != 0 {
		if err := within("calls, of which every client makes at least one,", c.Calls, int64(clients), maxCalls); err != nil {
			return err
		}
	}
	return cmp.Or(
		within("clients", clients, 1, maxClients),
		within("clients × batch × args", batchValues, 0, maxBatchValues),
		within("the bytes of text and blob in one call of all clients", argBytes, 0, maxArgBytes),
		within("rounds", c.Rounds, 1, MaxRounds),
		within("rows", c.Rows, 0, maxRows),
		within("quick_rows", c.QuickRows, 0, maxRows),
	)
}

func (w *Workload) operationNames() (names []string) {
	for _, op := range w.Operations {
		names = append(names, op.Name)
	}
	return names
}

func within[N int | int64](what string, n, lowest, highest N) error {
	if n < lowest || n > highest {
		return fmt.Errorf("%s must be from %d to %d, not %d", what, lowest, highest, n)
	}
	return nil
}

func label(name string, index int) string {
	if name == "" {
		return fmt.Sprint(index + 1)
	}
	return fmt.Sprintf("%q", name)
}

type nameSet map[string]bool

func (s nameSet) add(name string) error {
	key := strings.ToLower(name)
	if key == "" {
		return errors.New("name is missing")
	}
	if s[key] {
		return errors.New("the name appears twice")
	}
	s[key] = true
	return nil
}
