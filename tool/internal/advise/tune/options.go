package tune

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Options say how long to search, and what may win.
type Options struct {
	Budget time.Duration
	// Drivers narrows the search to some of [Drivers].
	Drivers []string
	NoCgo   bool
	// DatabaseSQL admits only what an application reaches through a *sql.DB.
	DatabaseSQL bool
	// MaxP99, if set, limits the 99th percentile of each operation's latency.
	MaxP99 time.Duration
	// LowestDurability, if set, lets the winner be less durable than the workload says.
	LowestDurability target.Durability
	// FindIndexes, if set, makes indexes the first step.
	FindIndexes IndexFinder
	// Progress, if set, is called between rounds.
	Progress func(runner.Progress)
}

// Check finds what is wrong with searching c this way, without measuring anything.
func (o Options) Check(c plan.Case) error {
	for _, name := range o.Drivers {
		if !slices.Contains(Drivers, strings.ToLower(name)) {
			return fmt.Errorf("unknown driver %q; choose from %s", name, strings.Join(Drivers, ", "))
		}
	}
	switch {
	case len(o.starts()) == 0:
		return errors.New("no driver is left: --no-cgo rules out litepace-native, mattn and crawshaw, " +
			"and --database-sql rules out crawshaw, zombiezen and ncruces-direct")
	case o.LowestDurability != "" && !slices.Contains(durabilities, o.LowestDurability):
		return fmt.Errorf("unknown durability %q; choose from off, normal, full", o.LowestDurability)
	case weaker(c.Durability, o.LowestDurability):
		return fmt.Errorf("the workload's durability is %s; to get more, put durability = %q in the file", c.Durability, o.LowestDurability)
	case c.CutOff && (o.MaxP99 > 0 || judge{groups: c.Groups}.byLatency()):
		return errors.New("cut_off hides the latencies that this search must go by; take it out of the file")
	case c.Latency > 0:
		return errors.New("latency is for PostgreSQL, and only SQLite is tuned; take it out of the file")
	}
	return nil
}
