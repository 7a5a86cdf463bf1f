package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/worker"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// warmUp is the number of the round that is checked but not recorded.
const warmUp = 0

// tight is how far an interval may reach from its median, as a share of it.
const tight = 0.05

// Pass is one round for each of some targets.
type Pass struct {
	// Number selects the arguments. Pass 0 is a warm-up.
	Number   int
	Duration time.Duration
	// Targets names those that go on. The others end for good, with the samples that they have.
	Targets []string
}

// A Referee gives the next pass from the results so far. A pass without targets ends the case.
type Referee func(sofar results.Case) Pass

// Measure runs one case as planned.
func (s *Session) Measure(ctx context.Context, c plan.Case) (results.Case, error) {
	var names []string
	for _, config := range c.Targets {
		names = append(names, config.Name)
	}
	started, number := time.Now(), warmUp
	if c.WarmUp == 0 {
		number++
	}
	var passStarted time.Time
	return s.Race(ctx, c, func(sofar results.Case) Pass {
		if number > c.Rounds {
			affordable := time.Since(started)+time.Since(passStarted) <= c.Budget && number <= workload.MaxRounds
			if !affordable || !anyLoose(sofar) {
				return Pass{}
			}
		}
		pass := Pass{Number: number, Duration: c.Duration, Targets: names}
		if number == warmUp {
			pass.Duration = c.WarmUp
		}
		number, passStarted = number+1, time.Now()
		return pass
	})
}

// Race runs one case, each target on a fresh copy of the data, in the passes that
// the referee gives. Only one of its workers is ever busy.
func (s *Session) Race(ctx context.Context, planned plan.Case, referee Referee) (result results.Case, err error) {
	c, err := s.prepare(ctx, planned)
	if err != nil {
		return result, err
	}
	s.report("measuring " + c.Title())
	if result, err = describeCase(ctx, c); err != nil {
		return result, err
	}
	if s.runner.NoteScans {
		for i, op := range slices.Collect(c.Job.Operations()) {
			if result.Operations[i].Scans, err = c.data.LargeScans(ctx, op.Statement); err != nil {
				return result, err
			}
		}
	}
	dir, err := os.MkdirTemp(s.scratch, "case-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	trials := make([]*trial, len(c.Targets))
	for i, config := range c.Targets {
		trials[i] = newTrial(c, config, filepath.Join(dir, c.fileOf(i)))
		defer func() { err = errors.Join(err, trials[i].discard(ctx)) }()
		trials[i].attempt(func(t *trial) error { return t.open(ctx, s) })
	}
	for running := slices.Clone(trials); len(running) > 0; {
		result.Targets = resultsOf(trials)
		pass := referee(result)
		running = slices.DeleteFunc(running, func(t *trial) bool {
			ends := !slices.Contains(pass.Targets, t.config.Name)
			if ends {
				t.attempt(func(t *trial) error { return t.finish(ctx) })
			}
			return ends
		})
		if err := s.giveTurns(ctx, c, running, pass); err != nil {
			return result, err
		}
	}
	result.Targets = resultsOf(trials)
	return withBaseline(result, c.Baselines), nil
}

// withBaseline makes the fastest of the candidates the baseline, or the first if none was ranked.
func withBaseline(c results.Case, candidates []string) results.Case {
	if len(candidates) > 0 {
		c.Baseline = candidates[0]
	}
	if len(candidates) > 1 {
		c.Baselines = candidates
		c.Baseline = cmp.Or(stats.Fastest(c, candidates), c.Baseline)
	}
	return c
}

func resultsOf(trials []*trial) (targets []results.Target) {
	for _, t := range trials {
		targets = append(targets, t.result)
	}
	return targets
}

// giveTurns runs one round on every target, so that all meet the same drift of the machine.
func (s *Session) giveTurns(ctx context.Context, c preparedCase, trials []*trial, pass Pass) error {
	// The order rotates, so that no target always goes first.
	first := pass.Number * max(len(trials)/max(c.Rounds, 1), 1)
	for i := range trials {
		next := trials[(first+i)%len(trials)]
		round := s.round(c, next.config.Name, pass)
		next.attempt(func(t *trial) error { return t.round(ctx, round) })
		if err := ctx.Err(); err != nil {
			return err
		}
		if pass.Number <= c.Rounds {
			s.progress.Done += round.Duration
		}
		s.report(s.progress.Step)
	}
	return nil
}

func anyLoose(c results.Case) bool {
	return slices.ContainsFunc(c.Targets, func(t results.Target) bool {
		return t.Status == results.Measured && slices.ContainsFunc(c.Operations, func(op results.Operation) bool {
			summary := stats.Summarize(op, t.Samples[op.Name])
			spread, ok := summary.Spread()
			return spread > tight || !ok && summary.Throughput.Center > 0
		})
	})
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_=-]+`)

func (s *Session) round(c preparedCase, targetName string, pass Pass) worker.Round {
	round := worker.Round{Number: pass.Number, Duration: pass.Duration}
	if s.runner.ProfileDir != "" && pass.Number != warmUp {
		name := unsafeInFileName.ReplaceAllString(c.Title()+"-"+targetName, "-")
		round.Profile = filepath.Join(s.runner.ProfileDir, name+".pprof")
	}
	return round
}

func (c preparedCase) clients() (count int) {
	for _, group := range c.Groups {
		count += group.Clients
	}
	return count
}

func describeCase(ctx context.Context, c preparedCase) (results.Case, error) {
	result := results.Case{
		Experiment:    c.Experiment,
		Name:          c.Name,
		Description:   c.Description,
		Rows:          c.data.Rows,
		DatabaseBytes: c.data.Bytes,
		Durability:    c.Durability,
		RoundDuration: c.Duration,
		Calls:         c.Calls,
		Clients:       c.clients(),
		Series:        c.Series,
		HTTP:          c.HTTP,
	}
	for g, group := range c.Groups {
		for i, op := range group.Operations {
			compiled := c.Job.Groups[g].Operations[i]
			cost, err := loadgen.Cost(ctx, c.Job, compiled)
			if err != nil {
				return result, err
			}
			result.Operations = append(result.Operations, results.Operation{
				Name: op.Name, SQL: op.SQL, Group: g + 1, Clients: group.Clients, Batch: op.Batch,
				ReadOnly: !compiled.Statement.Writes, EngineCost: cost,
			})
		}
	}
	return result, nil
}
