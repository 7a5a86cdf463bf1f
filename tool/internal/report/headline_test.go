package report

import (
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func TestHeadlineSetsBothEnginesAgainstMattnAtItsBest(t *testing.T) {
	engines := func(name string, others ...results.Target) results.Case {
		return fake.Case("w", name, append(others, fake.Target("litepace", 200), fake.Target("litepace-native", 800), fake.Target("recipe", 50))...)
	}
	chosen := engines("chosen", fake.Target("mattn", 80), fake.Target("mattn-cached", 100), fake.Target("mattn/mapped", 160))
	chosen.Baseline, chosen.Baselines = "mattn-cached", []string{"mattn", "mattn-cached"}
	run := fake.Run(
		engines("prepared", fake.Target("mattn", 100), fake.Target("mattn-cached", 80), fake.Target("zombiezen", 150)),
		engines("cached", fake.Target("mattn/gorm", 100), fake.Target("mattn-cached/gorm", 400)),
		chosen,
		engines("not-asked", fake.Target("mattn", 100)),
		fake.Case("w", "crashed", fake.Target("litepace", 200), fake.With(fake.Target("litepace-native", 1), results.Failed, "it crashed"),
			fake.Target("mattn-cached", 100)),
	)
	run.Quick = true
	got := Terminal(run)
	_, last, _ := strings.Cut(got, "Leave out --quick")
	wantText(t, last, "case cgo-free vs recipe vs mattn C engine vs recipe vs mattn "+
		"w/prepared 200 4.00× 2.00× 800 16× 8.00× w/cached 200 4.00× 0.50× 800 16× 2.00× "+
		"w/chosen 200 4.00× 2.00× 800 16× 8.00× w/crashed 200 - 2.00× failed - - The recipe is")
	wantText(t, got, "The baseline is mattn-cached, the fastest here of mattn and mattn-cached")
	wantText(t, render(t, Markdown, run), "| w/cached | 200 | 4.00× | 0.50× |")
	wantText(t, render(t, HTML, run), "against mattn at its best")
}

func TestHeadlineWithoutACCompiler(t *testing.T) {
	c := fake.Case("w", "c", fake.Target("litepace", 200), fake.Target("zombiezen", 100))
	for _, name := range []string{"litepace-native", "recipe", "mattn-cached"} {
		c.Targets = append(c.Targets, fake.With(fake.Target(name, 1), results.Skipped, "no worker"))
	}
	wantText(t, Terminal(fake.Run(c)), "against the fastest peer that ran case cgo-free vs peer w/c 200 2.00×",
		"need a C compiler): litepace-native, recipe and mattn-cached.")
}

func TestEachEngineIsJudgedByItself(t *testing.T) {
	run := fake.Run(
		fake.Case("w", "both", fake.Target("recipe", 100), fake.Target("litepace", 200), fake.Target("litepace-native", 400), fake.Target("c", 800)),
		fake.Case("w", "one", fake.Target("recipe", 100), fake.Target("litepace/sql", 50), fake.Target("litepace-native/sql", 150)),
	)
	wantText(t, Terminal(run), "Litepace is first in 1 and behind in 1.", "Litepace's C engine is first in 2.",
		"w/one: litepace/sql did 50 ops/s, 0.50× the 100 of recipe. Litepace against",
		"w/both recipe 200 ops/s 2.00× 0.25× w/both (C engine) recipe 400 ops/s 4.00× 0.50×")
	wantText(t, render(t, SVG, run), "one (C engine)")
}
