package doctor

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/litepace/litepace/tool/internal/cli/display"
)

const (
	textWidth = 96
	// maxShownLines keeps table rebuilds from burying the rest of the report.
	maxShownLines = 12
)

// Text returns the report for a terminal, with alike findings together.
func (r *Report) Text() string {
	var out strings.Builder
	paragraph := func(s string) {
		for line := range strings.Lines(text.WrapSoft(printable(s), textWidth)) {
			fmt.Fprintf(&out, "  %s\n", strings.TrimSpace(line))
		}
	}
	fmt.Fprintf(&out, "%s: %s, %s\n", printable(r.Database), size(r.Bytes), display.Count(r.Tables, "table"))
	for _, group := range r.groups() {
		first, heldBack := group[0], false
		fmt.Fprintf(&out, "\n%s: %s\n", strings.ToUpper(string(first.Severity)), first.Check)
		paragraph(first.Consequence + " " + first.Remedy)
		for _, f := range group {
			fmt.Fprintf(&out, "  - %s\n", printable(f.Problem))
			if strings.Count(f.SQL, "\n") >= maxShownLines {
				heldBack = true
				continue
			}
			for line := range strings.Lines(f.SQL) {
				fmt.Fprintf(&out, "      %s\n", printable(strings.TrimSuffix(line, "\n")))
			}
		}
		if heldBack {
			paragraph("The SQL is long. To print it, add: --sql --check " + first.Check)
		}
	}
	if len(r.Engines) > 0 {
		choice, details := r.engineAdvice()
		out.WriteString("\nWhich engine:\n")
		paragraph(choice)
		for _, detail := range details {
			fmt.Fprintf(&out, "  - %s\n", printable(detail))
		}
	}
	if len(r.Skipped) > 0 {
		out.WriteString("\nNot checked:\n")
		for _, reason := range r.Skipped {
			fmt.Fprintf(&out, "  - %s\n", printable(reason))
		}
	}
	fmt.Fprintf(&out, "\n%s\n", r.summary())
	return out.String()
}

func (r *Report) groups() (groups [][]Finding) {
	positions := map[[2]string]int{}
	for _, f := range r.Findings {
		key := [2]string{f.Check, f.Remedy}
		if _, ok := positions[key]; !ok {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], f)
	}
	return groups
}

func (r *Report) summary() string {
	counts := map[Severity]int64{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	if len(counts) == 0 {
		return "No problems found."
	}
	damage := "No damage"
	if r.Damaged() {
		damage = display.Count(counts[Damage], "case") + " of damage"
	}
	return fmt.Sprintf("%s, %s, %s of advice.", damage, display.Count(counts[Warning], "warning"), display.Count(counts[Advice], "piece"))
}

// Script returns the findings' SQL. What changes data or has a risk is left out, with a note, unless all is set.
func (r *Report) Script(all bool) string {
	var parts []string
	for _, f := range r.Findings {
		part := fmt.Sprintf("-- %s: %s\n", f.Check, printable(f.Problem))
		switch {
		case f.SQL == "":
			part += "-- " + f.Remedy
		case f.ChangesData && !all:
			part += "-- Left out, since it changes data. To include it, add: --check " + f.Check
		case f.Risk != "" && !all:
			part += "-- Left out, since " + printable(f.Risk) + ". To include it, add: --check " + f.Check
		default:
			part += f.SQL
		}
		parts = append(parts, part+"\n")
	}
	return strings.Join(parts, "\n")
}

// printable escapes what could steer a terminal or end an SQL comment.
func printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) && r != '\t' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
