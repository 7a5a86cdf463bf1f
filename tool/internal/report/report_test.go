package report

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const fixturePath = "results/testdata/results.json"

type format func(io.Writer, *results.Run) error

func terminal(w io.Writer, run *results.Run) error {
	_, err := io.WriteString(w, Terminal(run))
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture() *results.Run { return must(results.Read(fixturePath)) }

func render(t *testing.T, write format, run *results.Run) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, run); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantText ignores how the text is wrapped and aligned.
func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

// markup means something in each of the formats.
const markup = "=1+1</text><b id=\"planted\">|*a*|\n\x1b[31m,'雪'"

// awkwardRun has markup wherever a user's text goes, and names that fit no column.
func awkwardRun() *results.Run {
	c := fake.Case(markup, markup+"2",
		fake.Target("litepace", 2e8), fake.Target(markup, 1000), fake.Target(strings.Repeat("雪y", 90), 0.01),
		fake.With(fake.Target("broken", 1), results.Failed, markup+strings.Repeat("x", 300)))
	c.Description, c.Baseline, c.Operations[0].SQL = markup+strings.Repeat(" long", 50), markup, markup
	c.Targets[0].Settings = map[string]string{markup: markup}
	c.Targets[0].Samples[fake.Operation][0].Metrics = map[string]results.Metric{markup: {Value: 1, Unit: "odd unit/op"}}
	c.Targets[1].Samples[fake.Operation][0].Errors = results.AddFailure(nil, "constraint", results.Failure{Count: 1e12, Example: markup})
	run := fake.Run(c)
	run.Machine.CPU = markup
	return run
}

// crowdedRun has 300 targets in a sweep over pools, in a sweep over clients.
func crowdedRun() *results.Run {
	run := fake.Run()
	for _, clients := range []int{10, 1000} {
		c := fake.Case("crowd", fmt.Sprint("read-", clients), fake.Target("litepace", 900), fake.Target("recipe", 500))
		c.Series, c.Clients = "read", clients
		for i := range 298 {
			pool := 1 << (i % 5)
			t := fake.Target(fmt.Sprintf("driver-%d/pool=%d", i/5, pool), float64(1000+i*i*pool/(4+pool*pool/16)+clients*i/10))
			t.Pool = pool
			c.Targets = append(c.Targets, t)
		}
		run.Cases = append(run.Cases, c)
	}
	return run
}

func TestGolden(t *testing.T) {
	for golden, write := range map[string]format{"testdata/terminal.txt": terminal, "testdata/report.md": Markdown, "testdata/report.csv": CSV} {
		got := render(t, write, fixture())
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(string(must(os.ReadFile(golden))), got); diff != "" {
			t.Errorf("%s:\n%s", golden, diff)
		}
	}
}

// Whatever the reader accepts, every format can show.
func FuzzReports(f *testing.F) {
	f.Add(must(os.ReadFile(fixturePath)))
	f.Add([]byte(`{"format":1,"cases":[{"experiment":"http","operations":[{}]}]}`))
	for _, sample := range []string{`{"elapsed_ns":1}`, `{"elapsed_ns":1,"calls":9223372036854775807,"p50_ns":1,"max_ns":9223372036854775807}`} {
		f.Add([]byte(`{"format":1,"cases":[{"operations":[{}],"targets":[{"status":"measured","samples":{"":[` + sample + `]}}]}]}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		run, err := results.Parse(text, "results.json")
		if err != nil {
			return
		}
		for _, write := range []format{terminal, Markdown, HTML, CSV, Benchfmt} {
			render(t, write, run)
		}
		_ = SVG(io.Discard, run) // it may have nothing to chart, but must not panic
	})
}
