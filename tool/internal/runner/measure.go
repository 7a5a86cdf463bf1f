package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/load"
	"github.com/litepace/litepace/tool/internal/plan"
	"github.com/litepace/litepace/tool/internal/protocol"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/stats"
	"github.com/litepace/litepace/tool/internal/workload"
)

// warmUp is the number of the round that is checked but not recorded.
const warmUp = 0

// tight is how far an interval may reach from its median, as a share of it.
const tight = 0.05

// Measure runs one case, each target on a fresh copy of the data. Only one of its workers is ever busy.
func (s *Session) Measure(ctx context.Context, planned plan.Case) (result results.Case, err error) {
	c, err := s.prepare(ctx, planned)
	if err != nil {
		return result, err
	}
	started := time.Now()
	s.report("measuring " + c.Title())
	if result, err = describeCase(ctx, c); err != nil {
		return result, err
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
	number := warmUp
	if c.WarmUp == 0 {
		number++
	}
	for more := true; more; number++ {
		passStarted := time.Now()
		if err := s.giveTurns(ctx, c, trials, number); err != nil {
			return result, err
		}
		affordable := time.Since(started)+time.Since(passStarted) <= c.Budget && number < workload.MaxRounds
		more = number < c.Rounds || affordable && anyLoose(result.Operations, trials)
	}
	for _, t := range trials {
		t.attempt(func(t *trial) error { return t.finish(ctx) })
		result.Targets = append(result.Targets, t.result)
	}
	return result, nil
}

// giveTurns runs one round on every target, so that all meet the same drift of the machine.
func (s *Session) giveTurns(ctx context.Context, c preparedCase, trials []*trial, number int) error {
	// The order rotates, so that no target always goes first.
	first := number * max(len(trials)/max(c.Rounds, 1), 1)
	for i := range trials {
		next := trials[(first+i)%len(trials)]
		round := s.round(c, next.config.Name, number)
		next.attempt(func(t *trial) error { return t.round(ctx, round) })
		if err := ctx.Err(); err != nil {
			return err
		}
		if number <= c.Rounds {
			s.progress.Done += round.Duration
		}
		s.report(s.progress.Step)
	}
	return nil
}

func anyLoose(operations []results.Operation, trials []*trial) bool {
	return slices.ContainsFunc(trials, func(t *trial) bool {
		return t.result.Status == results.Measured && slices.ContainsFunc(operations, func(op results.Operation) bool {
			summary := stats.Summarize(op, t.result.Samples[op.Name])
			spread, ok := summary.Spread()
			return spread > tight || !ok && summary.Throughput.Center > 0
		})
	})
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_=-]+`)

func (s *Session) round(c preparedCase, targetName string, number int) protocol.Round {
	if number == warmUp {
		return protocol.Round{Number: number, Duration: c.WarmUp}
	}
	round := protocol.Round{Number: number, Duration: c.Duration}
	if s.runner.ProfileDir != "" {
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
		Baseline:      c.Baseline,
	}
	for g, group := range c.Groups {
		for i, op := range group.Operations {
			compiled := c.Job.Groups[g].Operations[i]
			cost, err := load.Cost(ctx, c.Job, compiled)
			if err != nil {
				return result, err
			}
			result.Operations = append(result.Operations, results.Operation{
				Name: op.Name, SQL: op.SQL, Clients: group.Clients, Batch: op.Batch, ReadOnly: !compiled.Statement.Writes, EngineCost: cost,
			})
		}
	}
	return result, nil
}
