package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/generate"
	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/target"
	"github.com/litepace/litepace/tool/internal/value"
)

// Grace is how long a call may outlast its round before it is cancelled.
const Grace = 30 * time.Second

// Load is a job bound to a database, ready to run any number of rounds.
type Load struct {
	seed   uint64
	groups []*group
}

type group struct {
	operations []*operation
	clients    []*client
}

// operation is what the clients of a group share.
type operation struct {
	Operation
	generators []generate.Generator
	latencies  latencies
}

// New binds the job's statements to db, once for each client.
func New(job Job, db target.DB, classify func(error) target.ErrorKind) (*Load, error) {
	l := &Load{seed: job.Seed}
	for _, spec := range job.Groups {
		g := &group{}
		for _, op := range spec.Operations {
			shared := &operation{Operation: op, latencies: newLatencies(spec.Clients)}
			for _, arg := range op.Args {
				shared.generators = append(shared.generators, generate.New(arg, job.Samples))
			}
			g.operations = append(g.operations, shared)
		}
		for range spec.Clients {
			if err := g.addClient(db, classify); err != nil {
				return nil, err
			}
		}
		l.groups = append(l.groups, g)
	}
	return l, nil
}

func (g *group) addClient(db target.DB, classify func(error) target.ErrorKind) error {
	c := &client{classify: classify}
	for _, op := range g.operations {
		call, err := db.Bind(op.Statement)
		if err != nil {
			return fmt.Errorf("operation %q: %w", op.Name, err)
		}
		c.totalWeight += op.Weight
		c.tasks = append(c.tasks, task{
			operation:   op,
			call:        call,
			args:        make([]value.Value, op.Repeats*len(op.Args)),
			weightBound: c.totalWeight,
			recorder:    op.latencies.recorder(len(g.clients)),
		})
	}
	g.clients = append(g.clients, c)
	return nil
}

// Round runs every client for the duration and waits for their last calls. It
// returns each operation's outcome by name. number selects the arguments.
func (l *Load) Round(ctx context.Context, number int, duration time.Duration) map[string]Outcome {
	ctx, cancel := context.WithTimeout(ctx, duration+Grace)
	defer cancel()

	var start time.Time
	var ready, finished sync.WaitGroup
	begin := make(chan struct{})
	clients := 0
	for _, g := range l.groups {
		for _, c := range g.clients {
			c.source.Seed(l.seed, number, clients)
			clients++
			ready.Add(1)
			finished.Go(func() {
				// Like requests, clients do not share a context, and so not its lock.
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				ready.Done()
				<-begin
				c.run(ctx, start, duration)
			})
		}
	}
	ready.Wait()
	start = time.Now()
	close(begin)
	finished.Wait()

	outcomes := map[string]Outcome{}
	for _, g := range l.groups {
		g.collect(outcomes)
	}
	return outcomes
}

// collect ends the group's round when its first client stopped. Calls that
// finished later had less competition, so they count for latency only.
func (g *group) collect(outcomes map[string]Outcome) {
	first := slices.MinFunc(g.clients, func(a, b *client) int { return cmp.Compare(a.stopped, b.stopped) })
	for i, op := range g.operations {
		outcome := Outcome{Sample: results.Sample{Elapsed: first.stopped}}
		sample := &outcome.Sample
		sample.Calls = first.tasks[i].late
		for _, c := range g.clients {
			t := &c.tasks[i]
			t.recorder.flush()
			sample.Calls += t.onTime
			sample.Max = max(sample.Max, t.longest)
			outcome.Acknowledged += t.acknowledged
			outcome.InDoubt += t.inDoubt
			for kind, failure := range t.failures {
				sample.Errors = results.AddFailure(sample.Errors, kind, failure)
			}
			t.tally = tally{}
		}
		p50, p99 := op.latencies.take()
		// A histogram rounds up, which could put a percentile above the maximum.
		sample.P50, sample.P99 = min(p50, sample.Max), min(p99, sample.Max)
		outcomes[op.Name] = outcome
	}
}
