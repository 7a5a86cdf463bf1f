package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/litepace/litepace/tool/internal/report"
	"github.com/litepace/litepace/tool/internal/report/results"
)

const (
	resultsFile = "results.json"
	reportFile  = "report.html"
)

type reportCommand struct {
	Results string `arg:"" name:"results.json" help:"What litepace bench wrote, or the directory that holds it."`

	Format string `enum:"text,summary,html,md,csv,benchfmt,svg" default:"text" help:"One of ${enum}. The report goes to standard output."`
}

var reportFormats = map[string]func(io.Writer, *results.Run) error{
	"html": report.HTML, "md": report.Markdown, "csv": report.CSV, "benchfmt": report.Benchfmt, "svg": report.SVG,
	"text": plain(report.Terminal), "summary": plain(report.Summary),
}

func plain(render func(*results.Run) string) func(io.Writer, *results.Run) error {
	return func(w io.Writer, run *results.Run) error {
		_, err := io.WriteString(w, render(run))
		return err
	}
}

func (*reportCommand) Help() string {
	return examples(
		example{"The tables of the last run, again", "report litepace-results"},
		example{"A row for each measured operation", "report litepace-results/results.json --format csv > results.csv"},
	)
}

func (r *reportCommand) Run() error {
	run, err := readResults(r.Results)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if err := reportFormats[r.Format](out, run); err != nil {
		return err
	}
	return out.Flush()
}

func readResults(path string) (*results.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, resultsFile)
	}
	return results.Read(path)
}

// saveResults redacts the run, and writes it and its HTML report into dir.
// The run's other directories are named so that they can be redacted too.
func saveResults(run *results.Run, dir string, otherDirs ...string) error {
	run.Redact(append(otherDirs, dir)...)
	if err := run.Write(filepath.Join(dir, resultsFile)); err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.HTML(&page, run); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, reportFile), page.Bytes(), 0o666)
}
