package report

import (
	"encoding/csv"
	"encoding/xml"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/report/results"
	fake "github.com/litepace/litepace/tool/internal/report/results/resultstest"
)

func TestCSVKeepsTextAsText(t *testing.T) {
	rows := must(csv.NewReader(strings.NewReader(render(t, CSV, awkwardRun()))).ReadAll())
	if want := []string{"experiment", "case", "target", "operation", "ops_per_s", "p50_us", "p99_us", "errors"}; !slices.Equal(rows[0][:8], want) {
		t.Errorf("header %q", rows[0])
	}
	want := []string{"'" + markup, "'" + markup + "2", "'" + markup, "op", "1000", "1000.003", "8000.028", "1000000000000"}
	if len(rows) != 4 || !slices.Equal(rows[2][:8], want) {
		t.Errorf("rows %q", rows)
	}
	for _, formula := range []string{"+1", "-1", "@a", " =1", "\t=1", "\r=1", "＝1"} {
		if got := csvText(formula); got != "'"+formula {
			t.Errorf("%q became %q", formula, got)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	got := render(t, Markdown, awkwardRun())
	const escaped = `=1+1\</text\>\<b id="planted"\>\|\*a\*\|  \[31m,'雪'`
	if n := strings.Count(got, "planted"); n == 0 || n != strings.Count(got, escaped) {
		t.Errorf("not escaped everywhere:\n%s", got)
	}
}

func TestBenchstatReadsBenchfmt(t *testing.T) {
	run := fake.Run(
		fake.Case("shop", "two words", fake.Target("mattn/P1", 3000), fake.Target("recipe", 1000), fake.With(fake.Target("odd", 5), results.Flagged, "")),
		awkwardRun().Cases[0])
	var stderr strings.Builder
	benchstat := exec.CommandContext(t.Context(), "go", "tool", "benchstat", "-table", "/experiment", "-row", "/case,/op", "-col", "/target", "-")
	benchstat.Stdin, benchstat.Stderr = strings.NewReader(render(t, Benchfmt, run)), &stderr
	out, err := benchstat.Output()
	if err != nil || strings.Contains(stderr.String(), "-:") {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	wantText(t, string(out), "│ recipe │ mattn:P1 │", "two_words op 1.000k ± 1% 3.000k ± 1% +200.00% (p=0.002 n=6)", "p99-sec", "odd_unit/op")
	if strings.Contains(string(out), "odd │") {
		t.Errorf("a flagged target is compared:\n%s", out)
	}
}

func TestSVG(t *testing.T) {
	withOthers := fixture()
	withOthers.Cases = slices.Insert(withOthers.Cases, 0, awkwardRun().Cases[0])
	wantText(t, svgText(t, withOthers), "as a multiple of recipe", "batch", "1.70×", "mixed, read", "4.58×", "1.59×", "quick run")
	wantText(t, svgText(t, awkwardRun()), `<b id="planted">`)
	withOthers.Cases = append(withOthers.Cases, fake.Case("everyday", "mix", fake.Target("litepace", 700), fake.Target("recipe", 100)))
	wantText(t, svgText(t, withOthers), "everyday mix", "7.00×")

	err := SVG(io.Discard, fake.Run(fake.Case("server", "c", fake.Target("litepace", 1))))
	if err == nil || !strings.Contains(err.Error(), "both litepace and recipe") {
		t.Errorf("without a baseline: %v", err)
	}
}

func svgText(t *testing.T, run *results.Run) string {
	t.Helper()
	var image struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Text    []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(render(t, SVG, run)), &image); err != nil {
		t.Fatal(err)
	}
	return strings.Join(image.Text, " ")
}
