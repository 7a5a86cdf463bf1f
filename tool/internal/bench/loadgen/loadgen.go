package loadgen

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Grace is how long a call may outlast its round before it is cancelled.
const Grace = 30 * time.Second

// Load is a job bound to a database, ready to run any number of rounds.
type Load struct {
	job     Job
	groups  []*group
	clients []*client // of all groups
}

type group struct {
	rate       float64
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
	l, generators := &Load{job: job}, &generate.Shared{Samples: job.Samples}
	for _, spec := range job.Groups {
		g := &group{rate: spec.Rate}
		for _, op := range spec.Operations {
			shared := &operation{Operation: op, latencies: newLatencies(spec.Clients)}
			for _, arg := range op.Args {
				shared.generators = append(shared.generators, generate.New(arg, generators))
			}
			g.operations = append(g.operations, shared)
		}
		for range spec.Clients {
			c := &client{classify: classify, quota: math.MaxInt64, cutOff: job.CutOff}
			if err := g.addClient(c, len(l.clients), db); err != nil {
				return nil, err
			}
			l.clients = append(l.clients, c)
		}
		l.groups = append(l.groups, g)
	}
	if job.Calls > 0 {
		for i, c := range l.clients {
			c.quota = (job.Calls + int64(len(l.clients)-1-i)) / int64(len(l.clients))
		}
	}
	return l, nil
}

func (g *group) addClient(c *client, number int, db target.DB) error {
	for _, op := range g.operations {
		call, err := db.Bind(number, op.Statement)
		if err != nil {
			return fmt.Errorf("operation %q: %w", op.Name, err)
		}
		c.totalWeight += op.Weight
		c.tasks = append(c.tasks, task{
			operation:   op,
			call:        call,
			args:        make([]sqlvalue.Value, op.Repeats*len(op.Args)),
			weightBound: c.totalWeight,
			recorder:    op.latencies.recorder(len(g.clients)),
		})
	}
	g.clients = append(g.clients, c)
	return nil
}

// Round runs every client for the duration, or for its quota, and waits for their last calls. It
// returns each operation's outcome by name. number selects the arguments.
func (l *Load) Round(ctx context.Context, number int, duration time.Duration) map[string]Outcome {
	ctx, cancel := context.WithTimeout(ctx, duration+Grace)
	defer cancel()

	ctx, endRound := context.WithCancelCause(ctx)
	defer endRound(nil)

	var start time.Time
	var ready, finished sync.WaitGroup
	begin := make(chan struct{})
	for _, g := range l.groups {
		if g.rate == 0 {
			continue
		}
		arrivals := make(chan time.Duration)
		for _, c := range g.clients {
			c.arrivals = arrivals
		}
		finished.Go(func() {
			<-begin
			schedule(ctx, arrivals, g.rate, start, duration)
		})
	}
	l.seed(number)
	for _, c := range l.clients {
		ready.Add(1)
		finished.Go(func() {
			// Like requests, clients do not share a context, and so not its lock.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			ready.Done()
			<-begin
			c.run(ctx, start, duration)
			if c.cutOff && c.stopped >= duration {
				endRound(errRoundOver)
			}
		})
	}
	ready.Wait()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start = time.Now()
	close(begin)
	finished.Wait()
	runtime.ReadMemStats(&after)

	var allocations *results.Allocations
	if calls := l.callsOfSoleOperation(); calls > 0 {
		allocations = &results.Allocations{
			Bytes:   float64(after.TotalAlloc-before.TotalAlloc) / calls,
			Objects: float64(after.Mallocs-before.Mallocs) / calls,
		}
	}
	outcomes := map[string]Outcome{}
	for _, g := range l.groups {
		for i, outcome := range g.collectAll(l.job.Calls > 0) {
			if s := &outcome.Sample; l.job.CutOff { // the longest waits are the ones that were cut off
				s.P50, s.P99, s.Max, s.MixP50, s.MixP99 = 0, 0, 0, 0, 0
			}
			outcome.Sample.Allocations = allocations
			outcomes[g.operations[i].Name] = outcome
		}
	}
	return outcomes
}

func (l *Load) seed(round int) {
	for i, c := range l.clients {
		c.source.Clients = len(l.clients)
		c.source.Seed(l.job.Seed, round, i)
	}
}

// callsOfSoleOperation is zero if there are several, since the heap cannot tell them apart.
func (l *Load) callsOfSoleOperation() (calls float64) {
	if len(l.groups) > 1 || len(l.groups[0].operations) > 1 {
		return 0
	}
	for _, c := range l.clients {
		calls += float64(c.tasks[0].onTime + c.tasks[0].late)
	}
	return calls
}

// collectAll returns an outcome for each operation.
func (g *group) collectAll(counted bool) (outcomes []Outcome) {
	mix, longest := newHistogram(), time.Duration(0)
	for i := range g.operations {
		outcomes = append(outcomes, g.collect(i, counted, mix))
		longest = max(longest, outcomes[i].Sample.Max)
	}
	if p50, p99 := percentiles(mix); len(outcomes) > 1 {
		for i := range outcomes {
			outcomes[i].Sample.MixP50, outcomes[i].Sample.MixP99 = min(p50, longest), min(p99, longest)
		}
	}
	return outcomes
}

// collect sums up one operation, and resets its tallies. A timed round ends when
// the group's first client stopped: calls that finished later had less
// competition, so they count for latency only. A counted round ends with its last call.
func (g *group) collect(operation int, counted bool, mix *hdrhistogram.Histogram) Outcome {
	byStop := func(a, b *client) int { return cmp.Compare(a.stopped, b.stopped) }
	ender := slices.MinFunc(g.clients, byStop)
	if counted {
		ender = slices.MaxFunc(g.clients, byStop)
	}
	outcome := Outcome{Sample: results.Sample{Elapsed: ender.stopped}}
	sample := &outcome.Sample
	for _, c := range g.clients {
		t := &c.tasks[operation]
		if counted || c == ender {
			sample.Calls += t.late
		}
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
	p50, p99 := g.operations[operation].latencies.take(mix)
	// A histogram rounds up, which could put a percentile above the maximum.
	sample.P50, sample.P99 = min(p50, sample.Max), min(p99, sample.Max)
	return outcome
}
