// Package report renders results. Each report is a pure function of them.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/litepace/litepace/tool/internal/results"
	"github.com/litepace/litepace/tool/internal/stats"
)

const terminalWidth = 100

// columnWidths are fixed, so that all tables line up. With the gaps they make terminalWidth.
var columnWidths = []int{18, 11, 6, 9, 7, 7, 7, 9, 8, 8}

const legend = "Rates are medians of the rounds, with 95% intervals from six rounds up. " +
	"~ marks a ratio that the rounds cannot tell from 1. Memory and WAL are peaks over the case."

// Terminal renders a run as plain text, at most 100 columns wide.
func Terminal(run *results.Run) string {
	var out strings.Builder
	m := run.Machine
	writeWrapped(&out, "", fmt.Sprintf("%s, %s, %s; %s/%s, %s; seed %d", m.CPU, plural(int64(m.Cores), "core"),
		humanize.IBytes(m.MemoryBytes), m.OS, m.Arch, m.FileSystem, run.Seed))
	for _, line := range driverLines(run) {
		writeWrapped(&out, "", line)
	}
	for _, c := range run.Cases {
		out.WriteString("\n")
		writeCase(&out, c)
	}
	out.WriteString("\n")
	writeWrapped(&out, "", legend)
	if run.Quick {
		writeWrapped(&out, "", "This was a quick run, with short rounds. Leave out --quick for figures to quote.")
	}
	return out.String()
}

func driverLines(run *results.Run) (lines []string) {
	for _, c := range run.Cases {
		for _, t := range c.Targets {
			d := t.Driver
			line := fmt.Sprintf("%s: %s %s, SQLite %s, %s", t.Name, d.Module, d.Version, d.SQLiteVersion, d.GoVersion)
			if d.Module != "" && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func writeCase(out *strings.Builder, c results.Case) {
	heading := c.Experiment
	if c.Name != c.Experiment {
		heading += "/" + c.Name
	}
	if c.Description != "" {
		heading += ": " + c.Description
	}
	writeWrapped(out, "", heading)

	measured := slices.DeleteFunc(slices.Clone(c.Targets), func(t results.Target) bool { return t.Status != results.Measured })
	if len(measured) > 0 {
		writeWrapped(out, "  ", conditions(c, len(measured[0].Samples[c.Operations[0].Name])))
		for _, op := range c.Operations {
			out.WriteString(operationTable(op, measured, c.Baseline) + "\n")
		}
	}
	for _, t := range c.Targets {
		for _, note := range notes(c, t) {
			writeWrapped(out, "  ", note)
		}
	}
	if note := auditNote(measured); note != "" {
		writeWrapped(out, "  ", note)
	}
}

func conditions(c results.Case, rounds int) string {
	data := formatBytes(c.DatabaseBytes)
	if c.Rows > 0 {
		data = plural(c.Rows, "row") + " in " + data
	}
	return fmt.Sprintf("%s, synchronous %s, %s of %v",
		data, strings.ToUpper(string(c.Durability)), plural(int64(rounds), "round"), c.RoundDuration)
}

func operationTable(op results.Operation, targets []results.Target, baselineName string) string {
	summaries := map[string]stats.Summary{}
	for _, t := range targets {
		summaries[t.Name] = stats.Summarize(op, t.Samples[op.Name])
	}
	unit := "ops/s"
	if op.Batch > 0 {
		unit = "rows/s"
	}
	grid := newTable()
	grid.AppendHeader(table.Row{
		fmt.Sprintf("%s ×%d", op.Name, op.Clients), unit, "", "vs " + baselineName,
		"p50", "p99", "max", "errors", "memory", "WAL",
	})
	for _, t := range targets {
		s := summaries[t.Name]
		ratio := ""
		if t.Name != baselineName {
			ratio = formatRatio(s, summaries[baselineName])
		}
		grid.AppendRow(table.Row{
			"  " + t.Name, formatRate(s.Throughput.Center), formatInterval(s), ratio,
			formatLatency(s.P50), formatLatency(s.P99), formatLatency(s.Max), humanize.Comma(s.ErrorCount()),
			formatBytes(t.PeakMemoryBytes), formatBytes(t.PeakWALBytes),
		})
	}
	return grid.Render()
}

func newTable() table.Writer {
	grid := table.NewWriter()
	style := grid.Style()
	style.Options = table.OptionsNoBordersAndSeparators
	style.Format.Header = text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = " ", ""
	configs := make([]table.ColumnConfig, len(columnWidths))
	for i, width := range columnWidths {
		configs[i] = table.ColumnConfig{
			Number: i + 1, WidthMin: width, WidthMax: width, Align: text.AlignRight, AlignHeader: text.AlignRight,
		}
	}
	configs[0].Align, configs[0].AlignHeader = text.AlignLeft, text.AlignLeft
	grid.SetColumnConfigs(configs)
	grid.SuppressTrailingSpaces()
	return grid
}

// notes says why a target has no figures, or what its errors were.
func notes(c results.Case, t results.Target) (lines []string) {
	if t.Status != results.Measured {
		return []string{fmt.Sprintf("%s %s: %s", t.Name, t.Status, t.Reason)}
	}
	for _, op := range c.Operations {
		failures := stats.Summarize(op, t.Samples[op.Name]).Errors
		for _, kind := range slices.Sorted(maps.Keys(failures)) {
			lines = append(lines, fmt.Sprintf("%s, %s: %s %s (%s)",
				t.Name, op.Name, humanize.Comma(failures[kind].Count), kind, failures[kind].Example))
		}
	}
	return lines
}

func auditNote(targets []results.Target) string {
	var tables []string
	var acknowledged int64
	for _, t := range targets {
		for _, audit := range t.Audits {
			acknowledged += audit.Acknowledged
			tables = append(tables, audit.Table)
		}
	}
	if acknowledged == 0 {
		return ""
	}
	slices.Sort(tables)
	return fmt.Sprintf("%s acknowledged, all found in %s", plural(acknowledged, "insert"), strings.Join(slices.Compact(tables), ", "))
}

func writeWrapped(out *strings.Builder, indent, paragraph string) {
	for line := range strings.Lines(text.WrapSoft(paragraph, terminalWidth-len(indent))) {
		out.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}
