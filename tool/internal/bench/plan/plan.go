// Package plan turns workloads and the user's choices into the exact list of
// what to measure. It touches no file and starts no process.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

const (
	defaultWarmUp = time.Second
	// maxDefaultExtra bounds what a case spends on further rounds, unless it is given a budget.
	maxDefaultExtra = time.Minute
	// timeForCalls lets a round make all the calls that the user asked for.
	timeForCalls = time.Minute
)

// Options narrow or override what the workloads say. The zero value runs them as written.
type Options struct {
	Quick   bool
	Targets []string
	Cases   []string
	// Rounds fixes their number, whatever the intervals.
	Rounds   int
	Duration time.Duration
	// Budget is the time for measuring all cases.
	Budget  time.Duration
	Rows    int64
	Calls   int64
	Clients int
	// Cold skips the warm-up.
	Cold bool
	// Database is a file to build the data in, and to leave. With Keep, one that exists is used as it is.
	Database string
	Keep     bool
	Seed     uint64
}

// Plan is everything that one run measures.
type Plan struct {
	Quick bool
	Seed  uint64
	Cases []Case
}

// Case is one comparison of targets, with nothing left to look up.
type Case struct {
	Experiment  string
	Name        string
	Description string
	// Series names the case that a sweep over clients made this one from.
	Series string
	Data   Data
	Groups []Group
	// Targets may be replaced by any others. The runner gives each the case's Durability.
	Targets []target.Config
	// Migrations holds, by a target's name, SQL that its copy of the data gets first. It must change no rows.
	Migrations map[string]string
	// Baselines names the targets of which the fastest is the baseline.
	Baselines  []string
	Durability target.Durability
	HTTP       bool
	// Reset puts the rows back before each round. Check, if set, then counts those that the round changed.
	Reset bool
	Check string
	// Latency is added to each round trip to PostgreSQL.
	Latency time.Duration

	// WarmUp is the length of the unrecorded first round, or zero for a cold start.
	WarmUp time.Duration
	// Rounds always run. More follow while an interval is loose and the Budget lasts.
	Rounds int
	Budget time.Duration
	// A round ends after Duration, or after Calls if that is set and comes first.
	Duration time.Duration
	Calls    int64
	CutOff   bool
}

// Data identifies a database to build. Cases with equal Data share the build.
type Data struct {
	workload.Source
	// Rows is the value of :rows in the setup SQL.
	Rows int64
	// SaveAs, if set, is a file that gets the database. With Keep, one that exists is the source.
	SaveAs string
	Keep   bool
}

// Group is a number of clients that each choose among the same operations.
type Group struct {
	Clients    int
	Operations []workload.Operation
	// Rate is the calls a second of the whole group, or zero for a closed loop.
	Rate float64
}

// Title names the case in messages.
func (c Case) Title() string {
	if c.Name == c.Experiment {
		return c.Name
	}
	return c.Experiment + "/" + c.Name
}

// Time is how long the warm-up and the rounds that always run may keep the targets under load.
func (c Case) Time() time.Duration {
	return time.Duration(len(c.Targets)) * (c.WarmUp + time.Duration(c.Rounds)*c.Duration)
}

// New plans a run of the workloads.
func New(workloads []*workload.Workload, options Options) (Plan, error) {
	if options.Rounds < 0 || options.Rounds > workload.MaxRounds {
		return Plan{}, fmt.Errorf("rounds must be from 1 to %d, not %d", workload.MaxRounds, options.Rounds)
	}
	var cases []Case
	targets := newChoice("target", options.Targets)
	names := newChoice("case", options.Cases)
	for i, w := range workloads {
		if slices.ContainsFunc(workloads[:i], func(earlier *workload.Workload) bool { return earlier.Name == w.Name }) {
			return Plan{}, fmt.Errorf("two workloads are named %q", w.Name)
		}
		for _, c := range w.Cases {
			planned, err := sweepClients(w, c, options, targets)
			if err != nil {
				return Plan{}, fmt.Errorf("%s: %w", Case{Experiment: w.Name, Name: c.Name}.Title(), err)
			}
			cases = append(cases, planned...)
		}
	}
	cases = slices.DeleteFunc(cases, func(c Case) bool { return !names.admits(c.Name, c.Series) || len(c.Targets) == 0 })
	if err := cmp.Or(targets.unknown(), names.unknown(), checkDatabase(cases, options)); err != nil {
		return Plan{}, err
	}
	if len(cases) == 0 {
		return Plan{}, errors.New("none of the chosen cases has one of the chosen targets")
	}
	shareBudget(cases, options)
	return Plan{Quick: options.Quick, Seed: options.Seed, Cases: cases}, nil
}

func checkDatabase(cases []Case, options Options) error {
	if options.Database != "" && slices.ContainsFunc(cases, func(c Case) bool { return c.Data != cases[0].Data }) {
		return errors.New("--database is one file, but the cases have different data; choose among them with --case")
	}
	return nil
}

func sweepClients(w *workload.Workload, c workload.Case, options Options, targets *choice) (cases []Case, err error) {
	configs, err := chooseTargets(w, c.Lineup, targets)
	if err != nil {
		return nil, err
	}
	if options.Quick {
		c.Rows = cmp.Or(c.QuickRows, c.Rows)
	}
	c.Rows, c.Calls = cmp.Or(options.Rows, c.Rows), cmp.Or(options.Calls, c.Calls)
	counts := c.Sweep.Clients
	if options.Clients != 0 || len(counts) == 0 {
		counts = []int{options.Clients}
	}
	for _, clients := range counts {
		sized := c
		if clients != 0 {
			sized = c.WithClients(clients)
		}
		if err := w.CheckSizes(sized); err != nil {
			return nil, err
		}
		planned := newCase(w, sized, configs, options)
		if len(c.Sweep.Clients) > 0 {
			planned.Name, planned.Series = fmt.Sprintf("%s-%d", c.Name, clients), c.Name
		}
		cases = append(cases, planned)
	}
	return cases, nil
}

func newCase(w *workload.Workload, c workload.Case, targets []target.Config, options Options) Case {
	duration := c.Duration.Duration
	if options.Quick {
		duration = min(c.QuickDuration.Duration, duration)
	}
	duration = cmp.Or(options.Duration, duration)

	planned := Case{
		Experiment:  w.Name,
		Name:        c.Name,
		Description: c.Description,
		Data:        Data{Source: w.SourceOf(c), SaveAs: options.Database, Keep: options.Keep},
		Targets:     targets,
		Baselines:   chooseBaselines(targets, c.BaselineNames()),
		Durability:  c.Durability,
		HTTP:        *c.HTTP,
		Reset:       *c.Reset,
		Check:       c.Check,
		Latency:     c.Latency.Duration,
		Rounds:      cmp.Or(options.Rounds, c.Rounds),
		Duration:    duration,
		Calls:       c.Calls,
		CutOff:      *c.CutOff,
	}
	if !options.Cold {
		planned.WarmUp = cmp.Or(c.WarmUp.Duration, min(duration, defaultWarmUp))
	}
	if !options.Quick && options.Rounds == 0 {
		planned.Budget = cmp.Or(c.Budget.Duration, planned.Time()+min(planned.Time()/2, maxDefaultExtra))
	}
	if options.Calls > 0 && options.Duration == 0 {
		planned.Duration = max(duration, timeForCalls)
	}
	if strings.Contains(planned.Data.Setup, ":rows") {
		planned.Data.Rows = c.Rows
	}
	for _, group := range c.Groups {
		resolved := Group{Clients: group.Clients, Rate: *cmp.Or(group.Rate, new(0.0))}
		for _, name := range group.Operations {
			op, _ := w.Operation(name) // the workload is valid
			if options.Quick {
				op = op.Quick()
			}
			resolved.Operations = append(resolved.Operations, op)
		}
		planned.Groups = append(planned.Groups, resolved)
	}
	return planned
}

// shareBudget gives each case its share of the run's budget, by the time that
// it plans. If that is too little for the rounds that always run, they shrink.
func shareBudget(cases []Case, options Options) {
	if options.Budget == 0 {
		return
	}
	var total time.Duration
	for _, c := range cases {
		total += c.Time()
	}
	ratio := options.Budget.Seconds() / total.Seconds()
	scale := func(d time.Duration) time.Duration { return time.Duration(float64(d) * ratio) }
	for i := range cases {
		c := &cases[i]
		if options.Rounds == 0 {
			c.Budget = scale(c.Time())
		}
		if ratio < 1 && options.Duration == 0 {
			c.Duration = max(scale(c.Duration).Truncate(time.Millisecond), workload.MinDuration)
			c.WarmUp = min(c.WarmUp, max(scale(c.WarmUp), workload.MinDuration))
		}
	}
}
