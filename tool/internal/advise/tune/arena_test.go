package tune

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// model is an arena whose true speeds are known. It sleeps as long as a real one would take, on synctest's clock.
type model struct {
	// speeds is the calls a second of each family, or 1,000.
	speeds map[string]float64
	// adjust changes a sample of one second.
	adjust func(c target.Config, operation string, sample *results.Sample)
	// indexed multiplies the speed on data that has had a migration.
	indexed float64
	missing []string
	noise   float64
	seed    uint64
	// setUp and overrun are the time that each target and each turn take beyond the rounds.
	setUp, overrun time.Duration

	random *rand.Rand
	// heats holds the results, and numbers those of all recorded rounds.
	heats   []results.Case
	numbers []int
	configs []target.Config
}

func shop() plan.Case {
	return plan.Case{
		Experiment: "shop", Name: "shop", Durability: target.Normal, Duration: 2 * time.Second,
		Groups: []plan.Group{{Clients: 50, Operations: []workload.Operation{{Name: "read"}, {Name: "write"}}}},
	}
}

func (m *model) search(t *testing.T, c plan.Case, options Options) (o *Outcome, err error) {
	t.Helper()
	if options.Budget == 0 {
		options.Budget = 2 * time.Minute
	}
	m.random = rand.New(rand.NewPCG(m.seed, 1))
	synctest.Test(t, func(t *testing.T) { o, err = Search(t.Context(), m, c, 2, options) })
	return o, err
}

func (m *model) mustSearch(t *testing.T, c plan.Case, options Options) *Outcome {
	t.Helper()
	o, err := m.search(t, c, options)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func (m *model) Race(_ context.Context, c plan.Case, referee runner.Referee) (results.Case, error) {
	result := results.Case{Experiment: c.Experiment, Name: c.Name, Durability: c.Durability}
	for _, group := range c.Groups {
		result.Clients += group.Clients
		for _, op := range group.Operations {
			result.Operations = append(result.Operations, results.Operation{Name: op.Name, ReadOnly: op.Name == "read"})
		}
	}
	for _, config := range c.Targets {
		time.Sleep(m.setUp)
		t := results.Target{Name: config.Name, Status: results.Measured, Samples: map[string][]results.Sample{}}
		if slices.Contains(m.missing, config.Driver) {
			t.Status, t.Reason = results.Skipped, "not built"
		}
		config.Durability = c.Durability
		result.Targets, m.configs = append(result.Targets, t), append(m.configs, config)
	}
	for pass := referee(result); len(pass.Targets) > 0; pass = referee(result) {
		if pass.Number > 0 {
			m.numbers = append(m.numbers, pass.Number)
		}
		for i, t := range result.Targets {
			if t.Status != results.Measured || !slices.Contains(pass.Targets, t.Name) {
				continue
			}
			time.Sleep(pass.Duration + m.overrun)
			luck := (1 + m.noise*(2*m.random.Float64()-1)) * when(c.Migrations[t.Name] != "", m.indexed)
			for _, op := range result.Operations {
				if pass.Number > 0 {
					t.Samples[op.Name] = append(t.Samples[op.Name], m.sample(c.Targets[i], op.Name, luck))
				}
			}
		}
	}
	m.heats = append(m.heats, result)
	return result, nil
}

func (m *model) sample(c target.Config, operation string, luck float64) results.Sample {
	speed, ok := m.speeds[c.Family()]
	if !ok {
		speed = 1000
	}
	sample := results.Sample{Calls: int64(speed * luck), Elapsed: time.Second, P50: time.Millisecond, P99: 2 * time.Millisecond}
	if m.adjust != nil {
		m.adjust(c, operation, &sample)
	}
	return sample
}

// times returns an adjustment that multiplies the speed of each configuration by its factor.
func times(factor func(target.Config) float64) func(target.Config, string, *results.Sample) {
	return func(c target.Config, _ string, sample *results.Sample) {
		sample.Calls = int64(float64(sample.Calls) * factor(c))
	}
}

func when(condition bool, factor float64) float64 {
	if condition {
		return factor
	}
	return 1
}
