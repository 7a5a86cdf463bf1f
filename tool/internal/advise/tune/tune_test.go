package tune

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/runner"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// wantText ignores where the report breaks its lines, but not how long they are.
func wantText(t *testing.T, o *Outcome, wants ...string) {
	t.Helper()
	text := o.Text("")
	for line := range strings.Lines(text) {
		if len([]rune(line)) > display.TerminalWidth+1 {
			t.Errorf("this line is too long: %s", line)
		}
	}
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func mapped(c target.Config) bool { return c.Pragma("mmap_size") != "" && c.Pragma("mmap_size") != "0" }

func TestCombinesWhatHelpsAndSaysThatAPeerWins(t *testing.T) {
	m := model{speeds: map[string]float64{"litepace": 4000, "zombiezen": 2500}, noise: 0.02, adjust: times(func(c target.Config) float64 {
		peer := c.Family() == "zombiezen"
		return when(peer && c.Pool == 2, 1.6) * when(peer && c.Pool == 1, 1.2) * when(peer && mapped(c), 1.5) * when(peer && !c.Prepared, 0.4)
	})}
	o := m.mustSearch(t, shop(), Options{})
	wantText(t, o, "Use zombiezen with readers = 2 and mmap = on.", "A peer beats Litepace here: zombiezen is 1.",
		"Mattered: readers, mmap and statements. Did not matter: cache, checkpoint and temp store.")
	if gain := o.Winner.Versus(o.Recipe); gain.Low > 6.05 || gain.High < 5.95 || gain.High-gain.Low > 0.5 {
		t.Errorf("the true gain is 6, not %+v", gain)
	}

	if i := slices.IndexFunc(o.Drivers, func(e Entry) bool { return e.Name == "gorm" }); o.Drivers[i].Rounds() != 2 {
		t.Errorf("a driver at 0.4 of the best peer ran %d rounds", o.Drivers[i].Rounds())
	}
	if o.Winner.Rounds() != confirmationRounds || !slices.ContainsFunc(m.heats[:len(m.heats)-1], func(c results.Case) bool {
		return slices.ContainsFunc(c.Targets, func(t results.Target) bool { return t.Name == o.Winner.Name })
	}) {
		t.Errorf("the winner's %d rounds are not a heat of their own", o.Winner.Rounds())
	}
	if len(slices.Compact(slices.Sorted(slices.Values(m.numbers)))) != len(m.numbers) {
		t.Errorf("rounds had the same arguments: %v", m.numbers)
	}
}

func TestChangesThatClashAreNotCombined(t *testing.T) {
	m := model{speeds: map[string]float64{"litepace": 4000}, adjust: times(func(c target.Config) float64 {
		return when(c.Pool == 1, 1.5) * when(mapped(c), 1.2) * when(c.Pool == 1 && mapped(c), 0.3)
	})}
	wantText(t, m.mustSearch(t, shop(), Options{}), "Use litepace with readers = 1.", "1.50× as fast as litepace before tuning")
}

func TestNoiseIsNotRecommended(t *testing.T) {
	const searches = 40
	var misled, missed int
	for seed := range uint64(searches) {
		m := model{speeds: map[string]float64{"litepace": 3000}, noise: 0.25, seed: seed}
		o := m.mustSearch(t, shop(), Options{})
		if o.Winner.Name != "litepace" {
			misled++
		}
		if gain := o.Winner.Versus(o.Recipe); gain.Low > 3 || gain.High < 3 {
			missed++
		}
	}
	if misled > 1 || missed > searches/10 {
		t.Errorf("of %d searches, %d advised a change that does nothing and %d had the true gain outside the interval", searches, misled, missed)
	}
}

func TestALuckyWinnerFallsInTheConfirmation(t *testing.T) {
	m := model{speeds: map[string]float64{"litepace": 3000}}
	confirming := false
	m.adjust = times(func(c target.Config) float64 { return when(c.Family() == "litepace" && mapped(c) && !confirming, 2) })
	o := m.mustSearch(t, shop(), Options{Progress: func(p runner.Progress) { confirming = strings.HasPrefix(p.Step, "confirming") }})
	wantText(t, o, "Use litepace, with its default options. It is 3.00× as fast as the recipe (95% interval: 3.00× to 3.00×).",
		"Litepace is 3.00× as fast as the best peer")
}

func TestTheRecipeCanWinAndATieIsCalledOne(t *testing.T) {
	wantText(t, (&model{speeds: map[string]float64{"recipe": 2000}}).mustSearch(t, shop(), Options{}),
		"Use the recipe", "A peer beats Litepace here: recipe is 2.00×")
	wantText(t, (&model{noise: 0.02}).mustSearch(t, shop(), Options{}), "are tied", "cannot tell it from the recipe")
}

func TestDurabilityIsTradedOnlyAsFarAsAllowed(t *testing.T) {
	for _, test := range []struct{ workload, lowest, want target.Durability }{
		{target.Full, "", target.Full},
		{target.Normal, "", target.Normal},
		{target.Full, target.Normal, target.Normal},
		{target.Normal, target.Off, target.Off},
	} {
		m := model{speeds: map[string]float64{"litepace": 3000}, adjust: times(func(c target.Config) float64 {
			return when(c.Pragma("synchronous") == "1", 5) * when(c.Pragma("synchronous") == "0", 9)
		})}
		c := shop()
		c.Durability = test.workload
		o := m.mustSearch(t, c, Options{LowestDurability: test.lowest})
		for _, config := range m.configs {
			if weaker(config.ActualDurability(), test.want) || config.Mode != "" || !config.NeedsWAL() {
				t.Errorf("%+v: %+v was tried", test, config)
			}
		}
		winner := o.Winner.Config
		winner.Durability = test.workload
		if traded := strings.Contains(o.Text(""), "trades durability"); winner.ActualDurability() != test.want || traded != (test.lowest != "") {
			t.Errorf("%+v:\n%s", test, o.Text(""))
		}
	}
}

func TestConstraintsOnDrivers(t *testing.T) {
	speeds := map[string]float64{"recipe": 9000, "crawshaw": 20000, "mattn": 12000, "zombiezen": 6000, "ncruces": 4000, "litepace": 2000}
	for want, options := range map[string]Options{
		"crawshaw":  {},
		"zombiezen": {NoCgo: true},
		"mattn":     {DatabaseSQL: true},
		"ncruces":   {NoCgo: true, DatabaseSQL: true},
		"litepace":  {Drivers: []string{"Litepace", "GORM"}},
	} {
		if o := (&model{speeds: speeds}).mustSearch(t, shop(), options); o.Winner.Name != want || o.Recipe.Name != "recipe" {
			t.Errorf("%+v: %s won against %s, not %s", options, o.Winner.Name, o.Recipe.Name, want)
		}
	}
	m := model{speeds: speeds, missing: []string{"mattn", "crawshaw"}}
	wantText(t, m.mustSearch(t, shop(), Options{}), "Use zombiezen.", "its settings ran on modernc", "crawshaw skipped: not built")
}

func TestTheCEngineWinsOnlyWhereCgoIsAllowed(t *testing.T) {
	newModel := func(missing ...string) *model {
		return &model{speeds: map[string]float64{"litepace-native": 8000, "litepace": 4000, "zombiezen": 2000}, missing: missing}
	}
	o := newModel().mustSearch(t, shop(), Options{})
	wantText(t, o, "Use litepace-native, with its default options.", "4.00× as fast as the best peer, zombiezen", "needs a C compiler")
	wantText(t, newModel().mustSearch(t, shop(), Options{DatabaseSQL: true}), "Use litepace-native through db.SQL()")
	wantText(t, newModel().mustSearch(t, shop(), Options{NoCgo: true}), "Use litepace, with")
	wantText(t, newModel("litepace-native").mustSearch(t, shop(), Options{}), "Use litepace, with", "litepace-native skipped: not built")
}

func TestP99Limit(t *testing.T) {
	newModel := func() *model {
		return &model{speeds: map[string]float64{"crawshaw": 9000, "litepace": 3000}, adjust: func(c target.Config, op string, s *results.Sample) {
			switch {
			case op == "read":
			case c.Driver == "litepace" && c.Pool == 1:
				s.Calls, s.P99 = s.Calls/2, 4*time.Millisecond
			case c.Driver == "litepace":
				s.P99 = 8 * time.Millisecond
			default:
				s.P99 = 50 * time.Millisecond
			}
		}}
	}
	o := newModel().mustSearch(t, shop(), Options{MaxP99: 5 * time.Millisecond})
	wantText(t, o, "Use litepace with readers = 1.", "A peer beats Litepace in speed, but misses a limit: crawshaw", `"write" has a p99 of 50 ms`)
	if o.Err() != nil {
		t.Error(o.Err())
	}
	o = newModel().mustSearch(t, shop(), Options{MaxP99: 3 * time.Millisecond})
	wantText(t, o, "No configuration keeps the limits. The closest is litepace with readers = 1")
	if o.Err() == nil {
		t.Error("a missed limit is no error")
	}
}

func TestErrorsNeverWin(t *testing.T) {
	failing := func(kind target.ErrorKind, families ...string) *model {
		return &model{speeds: map[string]float64{"litepace": 9000, "modernc": 3000}, adjust: func(c target.Config, _ string, s *results.Sample) {
			if len(families) == 0 || slices.Contains(families, c.Family()) {
				s.Errors = results.AddFailure(nil, kind, results.Failure{Count: 1, Example: "it broke"})
			}
		}}
	}
	wantText(t, failing(target.Busy, "litepace", "litepace-native").mustSearch(t, shop(), Options{}), "Use modernc.", "A peer beats Litepace here, which did not run cleanly")
	wantText(t, failing(target.Constraint).mustSearch(t, shop(), Options{}), "Use litepace", `15 calls of "write" broke a constraint`)
	if _, err := failing(target.Other).search(t, shop(), Options{}); err == nil || !strings.Contains(err.Error(), "it broke") {
		t.Errorf("got %v", err)
	}
}

func twoGroups(readRate, writeRate float64) plan.Case {
	c := shop()
	c.Groups = []plan.Group{
		{Clients: 50, Rate: readRate, Operations: []workload.Operation{{Name: "read"}}},
		{Clients: 1, Rate: writeRate, Operations: []workload.Operation{{Name: "write"}}},
	}
	return c
}

func TestStarvingAGroupDoesNotPay(t *testing.T) {
	for _, writeRate := range []float64{0, 1000} {
		m := model{speeds: map[string]float64{"modernc": 2000}, adjust: func(c target.Config, op string, s *results.Sample) {
			if c.Driver == "crawshaw" {
				s.Calls = map[string]int64{"read": 50000, "write": 5}[op]
			}
		}}
		wantText(t, m.mustSearch(t, twoGroups(0, writeRate), Options{}), "Use modernc.")
	}
}

func TestFixedRatesAreJudgedByLatency(t *testing.T) {
	m := model{adjust: func(c target.Config, _ string, s *results.Sample) {
		if c.Driver == "zombiezen" {
			s.P99 /= 4
		}
	}}
	wantText(t, m.mustSearch(t, twoGroups(1000, 1000), Options{}), "Use zombiezen. It is 4.00× as fast as the recipe, by p99")
}

func TestTheBudgetIsKeptOrRefusedAtOnce(t *testing.T) {
	const ms = time.Millisecond
	for _, budget := range []time.Duration{5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute} {
		for _, setUp := range []time.Duration{0, 50 * ms, 4000 * ms} {
			for _, overrun := range []time.Duration{0, 30 * ms, 1000 * ms} {
				m := model{noise: 0.1, setUp: setUp, overrun: overrun}
				o, err := m.search(t, shop(), Options{Budget: budget})
				switch ample := budget >= 20*setUp+100*(overrun+20*ms); {
				case err != nil && (ample || len(m.heats) > 1 || !strings.Contains(err.Error(), "too short")):
					t.Errorf("budget %v, set-up %v, overrun %v: %v", budget, setUp, overrun, err)
				case err == nil && (o.Took > budget || o.Winner.Rounds() < intervalRounds):
					t.Errorf("budget %v, set-up %v, overrun %v: took %v, with %d rounds", budget, setUp, overrun, o.Took, o.Winner.Rounds())
				}
			}
		}
	}
	wantText(t, (&model{setUp: 4000 * ms}).mustSearch(t, shop(), Options{}), "No time to try: ")
}

func TestOptionsThatCannotWork(t *testing.T) {
	cutOff := shop()
	cutOff.CutOff = true
	for want, options := range map[string]Options{
		`unknown driver "pgx"; choose from litepace, litepace-native, mattn`: {Drivers: []string{"pgx"}},
		"no driver is left":           {Drivers: []string{"mattn"}, NoCgo: true},
		`unknown durability "none"`:   {LowestDurability: "none"},
		`put durability = "full"`:     {LowestDurability: target.Full},
		"cut_off hides the latencies": {MaxP99: time.Second},
	} {
		if err := options.Check(cutOff); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", options, err, want)
		}
	}
}
