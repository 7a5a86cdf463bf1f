package report

import (
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func TestFindings(t *testing.T) {
	got := Terminal(fake.Run(
		fake.Case("w", "won", fake.Target("recipe", 100), fake.Target("litepace", 300)),
		fake.Case("w", "tied", fake.Target("recipe", 100.1), fake.Target("litepace", 100)),
		fake.Case("w", "lost", fake.Target("modernc", 400), fake.Target("litepace", 100), fake.Target("litepace/immutable", 800)),
		fake.Case("w", "busy", fake.Target("recipe", 100), fake.Failing(fake.Target("litepace", 400), 7)),
		fake.Case("w", "crashed", fake.Target("recipe", 100), fake.With(fake.Target("litepace", 1), results.Failed, "it crashed")),
	))
	wantText(t, got,
		"Of 5 operations on SQLite at equal durability, Litepace is first in 1, tied for first in 1 and behind in 3.",
		"w/lost: litepace did 100 ops/s, 0.25× the 400 of modernc. litepace/immutable is first or tied, at 800.",
		"w/crashed: litepace failed: it crashed",
		"1= recipe", "1= litepace 100 ±1% ~1.00×", "7 calls failed, on litepace.", "w/busy: litepace failed: it had 7 errors", "- litepace (not ranked) 400")
	if strings.Contains(got, "Warning") {
		t.Errorf("a steady run has a warning:\n%s", got)
	}
}

func TestWinnerFinding(t *testing.T) {
	for want, targets := range map[string][]results.Target{
		"a is fastest, at 400 ops/s: 2.00× b and 4.00× recipe.": {fake.Target("recipe", 100), fake.Target("a", 400), fake.Target("b", 200)},
		"a and b are tied for first, at up to 400 ops/s.":       {fake.Target("a", 400), fake.Target("b", 400)},
		"b had the highest median, 9 ops/s, in too few rounds":  {fake.Rounds("a", 1, 2, 3), fake.Rounds("b", 8, 9, 10)},
		"No call succeeded":          {fake.Target("a", 0), fake.Target("b", 0)},
		"No target could be ranked.": {fake.With(fake.Target("a", 1), results.Flagged, "")},
	} {
		wantText(t, render(t, Markdown, fake.Run(fake.Case("w", "c", targets...))), want)
	}
}

func TestUnrankedTargetsShowTheirReason(t *testing.T) {
	unsafe := fake.Target("unsafe", 500)
	unsafe.Durability = "off"
	run := fake.Run(fake.Case("w", "c", fake.Target("litepace", 100), fake.Target("recipe", 50), unsafe,
		fake.With(fake.Target("a", 900), results.Flagged, "mmap did not take"),
		fake.With(fake.Target("b", 900), results.Ceiling, "it has no database"),
		fake.With(fake.Target("c", 777), results.Unsupported, "no STRICT"),
		fake.With(fake.Target("d", 777), results.Skipped, "no worker"),
		fake.With(fake.Target("e", 777), results.Skipped, "no worker"),
		fake.With(fake.Target("f", 777), results.Failed, "wrong answer")))
	for _, write := range []format{terminal, Markdown, HTML} {
		got := render(t, write, run)
		wantText(t, got, "For w/c, use litepace.", "unsafe not ranked: its durability is off", "a (flagged)", "a flagged: mmap did not take",
			"b ceiling: it has no database", "c unsupported: no STRICT", "d and e skipped: no worker", "f failed: wrong answer")
		if strings.Contains(got, " 777 ") || strings.Contains(got, ">777<") {
			t.Error("a target without valid samples has a figure")
		}
	}
}

func TestNoiseAndFewRoundsAreNamed(t *testing.T) {
	wantText(t, Terminal(fake.Run(fake.Case("w", "c", fake.Target("a", 100), fake.Rounds("b", 70, 95, 100, 100, 105, 110), fake.Rounds("c", 1, 2)))),
		"This run is noisy: the interval is wider than ±10% for 1 of 3 rates, and reaches ±30% for b in w/c.",
		"too few rounds for an interval for 1 of 3 rates", "2 to 6 rounds of 1s")
}

func TestEngineCostIsShownFromTenPercent(t *testing.T) {
	c := fake.Case("w", "c", fake.Target("fast", 500_000), fake.Target("slow", 150_000))
	c.Operations[0].EngineCost = time.Microsecond
	wantText(t, render(t, Markdown, fake.Run(c)), "| errors | engine |", "| 101 µs | 0 | 25% |", "| 337 µs | 0 | |")
}
