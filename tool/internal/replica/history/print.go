package history

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
)

// Print writes spans as a table, and returns their faults.
func Print(w io.Writer, spans []Span) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	lines := "TERM\tFROM\tTO\tSTATES\n"
	var faults error
	for _, span := range spans {
		faults = errors.Join(faults, span.Fault)
		if span.States == 0 {
			lines += fmt.Sprintf("%d\t-\t-\t0\n", span.Term)
		} else {
			lines += fmt.Sprintf("%d\t%s\t%s\t%d\n", span.Term, span.From.Format(TimeFormat), span.To.Format(TimeFormat), span.States)
		}
	}
	_, err := io.WriteString(table, lines)
	return errors.Join(faults, err, table.Flush())
}
