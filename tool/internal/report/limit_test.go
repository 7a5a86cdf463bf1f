package report

import (
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func TestLitepaceIsSetBesideTheBestPeerAndC(t *testing.T) {
	run := fake.Run(
		fake.Case("w", "all", fake.Target("recipe", 50), fake.Target("mattn/mapped", 100), fake.Target("litepace", 300),
			fake.Target("c", 400), fake.Target("c/mapped", 600)),
		fake.Case("w", "no-compiler", fake.Target("modernc", 100), fake.Target("litepace", 200),
			fake.With(fake.Target("c", 1), results.Skipped, "no worker")),
	)
	wantText(t, Terminal(run), "w/all mattn/mapped 300 ops/s 3.00× 0.50×", "w/no-compiler modernc 200 ops/s 2.00×",
		"Litepace is first in 2.")
	wantText(t, render(t, Markdown, run), "vs that peer")
	wantText(t, render(t, HTML, run), "vs that peer")

	if got := Terminal(fake.Run(fake.Case("w", "no-c", fake.Target("recipe", 1), fake.Target("litepace", 2)))); strings.Contains(got, "vs C") {
		t.Errorf("a run without C compares with it:\n%s", got)
	}
}
