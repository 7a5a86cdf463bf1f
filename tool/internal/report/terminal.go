package report

import (
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/claims"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Terminal renders a run as plain text without colours, at most 100 columns
// wide. The findings come first, and the method last.
func Terminal(run *results.Run) string {
	d := newDocument(run)
	var out terminalWriter
	out.writeSummary(d)
	out.section("Where Litepace is not first or tied", "  - ", d.Losses...)
	if len(d.Limit.Rows) > 0 {
		out.heading("Litepace against the best Go peer, and against C")
		out.table(d.Limit)
	}
	out.writeClaims(d.Claims, d.Answers)
	for _, experiment := range d.Experiments {
		for _, c := range experiment.Cases {
			out.writeCase(c)
		}
	}
	out.section("Method", "  ", d.Legend, d.Machine)
	out.table(d.Drivers)
	return out.String()
}

// Summary is the start of [Terminal]: the findings and the headline table.
func Summary(run *results.Run) string {
	var out terminalWriter
	out.writeSummary(newDocument(run))
	return out.String()
}

func (w *terminalWriter) writeSummary(d document) {
	w.lines("", d.Verdicts...)
	w.lines("  - ", d.Findings...)
	w.section("", "Warning: ", d.Warnings...)
	if h := d.Headline; len(h.Table.Rows) > 0 {
		w.heading(h.Heading)
		w.table(h.Table)
		w.lines("  ", h.Notes...)
	}
}

type terminalWriter struct{ strings.Builder }

func (w *terminalWriter) lines(lead string, paragraphs ...string) {
	for _, paragraph := range paragraphs {
		w.WriteString(display.Wrap(lead, paragraph))
	}
}

func (w *terminalWriter) heading(heading string) {
	w.WriteString("\n")
	w.lines("", heading)
}

func (w *terminalWriter) section(heading, lead string, paragraphs ...string) {
	if len(paragraphs) > 0 {
		w.heading(heading)
		w.lines(lead, paragraphs...)
	}
}

func (w *terminalWriter) table(t display.Table) {
	if len(t.Rows) > 0 {
		w.WriteString(t.Terminal())
	}
}

func (w *terminalWriter) writeCase(c caseSection) {
	w.heading(strings.TrimSuffix(c.Title()+": "+c.Description, ": "))
	w.lines("  ", c.Conditions)
	for _, op := range c.Operations {
		w.lines("  ", op.Heading+":")
		figures := op.Figures
		for _, expendable := range []string{"B/op", "WAL", "allocs/op", "memory"} {
			if !figures.Fits() {
				figures = figures.Without(expendable)
			}
		}
		w.table(figures)
		w.table(op.Metrics)
	}
	w.table(c.Parts)
	w.lines("  ", c.Notes...)
}

// writeClaims gives a claim only the checks that share its verdict, which are those that decided it.
func (w *terminalWriter) writeClaims(judged []claims.Claim, answers []claims.Answer) {
	if len(judged) > 0 {
		w.heading("Published claims")
	}
	for _, c := range judged {
		w.lines("  ", string(c.Verdict)+" ("+c.Experiment+"): "+c.Text)
		for _, check := range c.Checks {
			if check.Verdict == c.Verdict {
				w.lines("    - ", check.Figures)
			}
		}
	}
	for _, a := range answers {
		w.section(a.Question, "  - ", a.Sentences...)
	}
}
