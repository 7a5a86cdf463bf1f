package claims

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
	"github.com/litepace/litepace/tool/internal/report/stats"
)

// measure makes up a target's result in a case.
type measure func(inCase, name string) results.Target

// judge judges made-up results that have the cases, operations and targets of the real experiment.
func judge(t *testing.T, experiment string, quick bool, measure measure) ([]Claim, []Answer) {
	t.Helper()
	w, err := experiments.Load(experiment)
	if err != nil {
		t.Fatal(err)
	}
	planned, err := plan.New([]*workload.Workload{w}, plan.Options{Quick: quick})
	if err != nil {
		t.Fatal(err)
	}
	var rankings []stats.Ranking
	for _, p := range planned.Cases {
		c := results.Case{Experiment: p.Experiment, Name: p.Name}
		for _, group := range p.Groups {
			for _, op := range group.Operations {
				c.Operations = append(c.Operations, results.Operation{Name: op.Name, Batch: op.Batch})
			}
		}
		for _, config := range p.Targets {
			target := measure(c.Name, config.Name)
			for _, op := range c.Operations {
				for _, sample := range target.Samples[fake.Operation] {
					sample.Elapsed *= time.Duration(max(op.Batch, 1)) // keeps the rate, which counts rows
					target.Samples[op.Name] = append(target.Samples[op.Name], sample)
				}
			}
			c.Targets = append(c.Targets, target)
		}
		rankings = append(rankings, stats.RankAll(c)...)
	}
	return Judge(rankings, 4)
}

// level has every target at the same rate, with the same allocations and metrics.
func level(_, name string) results.Target {
	return metered(allocating(fake.Target(name, 1000), 30), 1, 1)
}

func metered(t results.Target, syncs, trips float64) results.Target {
	t.Samples[fake.Operation][0].Metrics = map[string]results.Metric{
		results.WALSyncs: {Value: syncs}, results.WALSyncTime: {Value: syncs * 0.0002},
		results.RoundTrips: {Value: trips}, results.ClientCPU: {Value: trips * 0.00005},
	}
	return t
}

func allocating(t results.Target, objects float64) results.Target {
	t.Samples[fake.Operation][0].Allocations = &results.Allocations{Objects: objects}
	return t
}

func published(inCase, name string) results.Target {
	rates := map[string]float64{
		"batch recipe": 250_000, "one-writer recipe": 6944,

		"prepared mattn/raw": 23_163, "prepared modernc/raw": 38_673, "prepared ncruces/raw": 147_265,
		"prepared crawshaw/raw": 29_471, "prepared zombiezen/raw": 6501, "prepared gorm/raw": 20_294,
		"prepared mattn/prepared": 43_904, "prepared modernc/prepared": 53_598, "prepared ncruces/prepared": 168_757,
		"prepared crawshaw/prepared": 213_298, "prepared zombiezen/prepared": 59_421, "prepared gorm/prepared": 19_193,
	}
	for driver, byPool := range map[string][]float64{
		"crawshaw": {24_974, 53_092, 51_138, 48_494, 39_702}, "mattn": {20_807, 50_185, 39_778, 28_849, 32_546},
		"modernc": {19_209, 41_386, 39_482, 10_169, 7488}, "zombiezen": {22_829, 55_161, 55_505, 59_762, 36_622},
	} {
		for i, pool := range httpPools {
			rates[fmt.Sprintf("http %s/pool=%d", driver, pool)] = byPool[i]
		}
	}
	for target, nanoseconds := range map[string][]float64{
		"mattn/P1": {33_601, 1_150_724, 1_073_780}, "mattn/P9": {46_748, 915_191, 1_033_372},
		"modernc/P1": {49_398, 681_935, 605_996}, "modernc/P9": {16_792, 609_228, 570_468},
		"glebarez/P1": {258_396, 2_482_862, 2_462_973}, "glebarez/P9": {154_236, 2_562_978, 2_428_093},
	} {
		for i, c := range []string{"by-id-1000", "all-100", "all-1000"} {
			rates[c+" "+target] = 1e9 / nanoseconds[i]
		}
	}
	// Seconds and WAL syncs for 10,000 updates, and round trips for each.
	u, isUpdate := map[string][3]float64{
		"autocommit pg-text": {10.28, 10_000, 1}, "transaction pg-text": {9.42, 47, 1}, "bulk pg-text": {0.15, 1, 0},
		"autocommit pq": {17.6, 10_000, 2}, "transaction pq": {17.2, 47, 2}, "prepared pq": {8.5, 47, 1},
		"autocommit bob": {18.4, 10_000, 2}, "transaction bob": {18.1, 47, 2}, "bulk bob": {0.14, 1, 0},
	}[inCase+" "+name]
	switch rate, ok := rates[inCase+" "+name]; {
	case isUpdate:
		return metered(fake.Target(name, 10_000/u[0]), u[1]/10_000, u[2])
	case ok:
		return fake.Target(name, rate)
	case name == "untuned":
		return fake.Failing(level(inCase, name), 9)
	case name == "modernc/P1":
		return allocating(level(inCase, name), 25)
	default:
		return level(inCase, name)
	}
}

// verdicts spells each verdict as +, - or ?.
func verdicts(claims []Claim) (signs string) {
	for _, c := range claims {
		signs += map[Verdict]string{Reproduced: "+", NotReproduced: "-", Inconclusive: "?"}[c.Verdict]
	}
	return signs
}

func TestClaimsNameWhatTheExperimentsHave(t *testing.T) {
	for _, name := range experiments.Published() {
		if !slices.ContainsFunc(writeUps, func(w writeUp) bool { return w.experiment == name }) {
			t.Errorf("%s has no claims", name)
		}
	}
	for _, w := range writeUps {
		for _, quick := range []bool{false, true} {
			claims, answers := judge(t, w.experiment, quick, level)
			if text := fmt.Sprint(claims, answers); len(claims) == 0 || strings.Contains(text, gapLead) {
				t.Errorf("%s: %s", w.experiment, text)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	skipped := func(inCase, name string) results.Target { return fake.With(level(inCase, name), results.Skipped, "") }
	noisy := func(_, name string) results.Target { return fake.Rounds(name, 1, 10, 100, 100, 1000, 10_000) }
	for _, test := range []struct{ experiment, published, level, noisy string }{
		{"server", "+++", "+?-", "+??"},
		{"pragmas", "+++", "---", "???"},
		{"prepared", "+++", "--?", "???"},
		{"http", "++", "++", "??"},
		{"updates", "+++", "---", "???"},
	} {
		for _, run := range []struct {
			name, want string
			measure    measure
		}{
			{"published", test.published, published}, {"level", test.level, level}, {"noisy", test.noisy, noisy},
			{"skipped", strings.Repeat("?", len(test.level)), skipped},
		} {
			if claims, _ := judge(t, test.experiment, false, run.measure); verdicts(claims) != run.want {
				t.Errorf("%s, %s: got %s, want %s: %+v", test.experiment, run.name, verdicts(claims), run.want, claims)
			}
		}
	}
}

func TestLargePoolsWinning(t *testing.T) {
	claims, _ := judge(t, "http", false, func(inCase, name string) results.Target {
		if name == "mattn/pool=50" {
			return fake.Target(name, 2000)
		}
		return level(inCase, name)
	})
	const want = "mattn/pool=50 (2,000 ops/s) is 2.00× mattn/pool=4 (1,000 ops/s)."
	if verdicts(claims) != "--" || claims[1].Checks[1] != (Check{NotReproduced, want}) {
		t.Errorf("%+v", claims)
	}
}

func TestOpenQuestions(t *testing.T) {
	_, answers := judge(t, "updates", false, func(inCase, name string) results.Target {
		switch inCase + " " + name {
		case "transaction bob":
			bob := published(inCase, name)
			bob.Profile = map[string]float64{"system calls": 0.3, "stephenafamo/bob": 0.7}
			return bob
		case "latency pq":
			return metered(fake.Target(name, 250), 0, 2)
		case "wal-writer-async pgx/flush=0":
			return metered(fake.Target(name, 500), 0.25, 1)
		}
		return published(inCase, name)
	})
	for i, wants := range [][]string{
		{"an update takes 1.8 ms with bob and 1.7 ms with pq", "stephenafamo/bob 70%, system calls 30%"},
		{"pq goes from 1.7 ms to 4.0 ms an update, with 2 round trips for each"},
		{"pgx/flush=0 makes 2,500 (500 ms)"},
	} {
		for _, want := range wants {
			if got := strings.Join(answers[i].Sentences, " "); !strings.Contains(got, want) {
				t.Errorf("%q is missing from: %s", want, got)
			}
		}
	}
}

func TestPoolsNearTheCoreCount(t *testing.T) {
	for cores, want := range map[int][]int{0: {1}, 2: {1, 4}, 4: {4, 8}, 22: {50}, 512: {100}} {
		if near, _ := splitPools(cores); !slices.Equal(near, want) {
			t.Errorf("%d cores: %v", cores, near)
		}
	}
}
