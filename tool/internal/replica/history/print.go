package history

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Print writes spans as a table, and returns their faults.
func Print(w io.Writer, spans []Span) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var lines strings.Builder
	if len(spans) > 0 && spans[0].Name != "" {
		lines.WriteString("NAME\t")
	}
	lines.WriteString("TERM\tFROM\tTO\tSTATES\n")
	var faults []error
	for _, span := range spans {
		if span.Name != "" {
			lines.WriteString(span.Name + "\t")
		}
		if span.Fault != nil && span.Name != "" {
			span.Fault = fmt.Errorf("%s: %w", span.Name, span.Fault)
		}
		if faults = append(faults, span.Fault); span.States == 0 {
			fmt.Fprintf(&lines, "%d\t-\t-\t0\n", span.Term)
		} else {
			fmt.Fprintf(&lines, "%d\t%s\t%s\t%d\n", span.Term, span.From.Format(TimeFormat), span.To.Format(TimeFormat), span.States)
		}
	}
	_, err := io.WriteString(table, lines.String())
	return errors.Join(append(faults, err, table.Flush())...)
}
