package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/litepace/litepace/tool/internal/protocol"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/target"
)

// warmUp is the number of the round that is checked but not recorded.
const warmUp = 0

// measure runs one case. Only one of its workers is ever busy.
func (r *run) measure(ctx context.Context, c preparedCase) (_ results.Case, err error) {
	step := "measuring " + title(c.Case)
	r.report(step)
	dir, err := os.MkdirTemp(r.scratch, "case-")
	if err != nil {
		return results.Case{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	trials := make([]*trial, len(c.Targets))
	for i, config := range c.Targets {
		trials[i] = newTrial(c, config, filepath.Join(dir, fmt.Sprintf("target-%d.db", i)))
		defer trials[i].stop()
		trials[i].attempt(func(t *trial) error { return t.open(ctx, r.WorkerDir) })
	}
	for number := warmUp; number <= c.Rounds; number++ {
		for i := range trials {
			// The order rotates, so that no target always goes first.
			next := trials[(i+number)%len(trials)]
			round := r.round(c, next.config, number)
			next.attempt(func(t *trial) error { return t.round(round) })
			if err := ctx.Err(); err != nil {
				return results.Case{}, err
			}
			r.progress.Done += round.Duration
			r.report(step)
		}
	}
	result := describeCase(c)
	for _, t := range trials {
		t.attempt(func(t *trial) error { return t.finish(ctx) })
		result.Targets = append(result.Targets, t.result)
	}
	return result, nil
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_]+`)

func (r *run) round(c preparedCase, config target.Config, number int) protocol.Round {
	if number == warmUp {
		return protocol.Round{Number: number, Duration: c.WarmUp}
	}
	round := protocol.Round{Number: number, Duration: c.Duration}
	if r.ProfileDir != "" {
		name := unsafeInFileName.ReplaceAllString(title(c.Case)+"-"+config.Name, "-")
		round.Profile = filepath.Join(r.ProfileDir, name+".pprof")
	}
	return round
}

func describeCase(c preparedCase) results.Case {
	result := results.Case{
		Experiment:    c.Experiment,
		Name:          c.Name,
		Description:   c.Description,
		Rows:          c.Data.Rows,
		DatabaseBytes: c.data.Bytes,
		Durability:    c.Durability,
		RoundDuration: c.Duration,
		Baseline:      target.Baseline,
	}
	for _, group := range c.Groups {
		for _, op := range group.Operations {
			result.Operations = append(result.Operations,
				results.Operation{Name: op.Name, SQL: op.SQL, Clients: group.Clients, Batch: op.Batch})
		}
	}
	return result
}
