package display

import (
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// TerminalWidth is the most columns that a line of a terminal report takes.
const TerminalWidth = 100

// Table is a grid of plain text. All of its rows are as long as its header.
type Table struct {
	Header []string
	Rows   [][]string
	// Labels is the number of leading columns that hold words. Figures follow.
	Labels int
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Compact returns the table without the columns that say nothing in any row.
func (t Table) Compact() Table { return t.keep(t.uses) }

// Without returns the table without the column of figures that has this heading.
func (t Table) Without(heading string) Table {
	return t.keep(func(column int) bool { return column < t.Labels || t.Header[column] != heading })
}

func (t Table) keep(wanted func(column int) bool) Table {
	kept := Table{Rows: make([][]string, len(t.Rows))}
	for column, heading := range t.Header {
		if !wanted(column) {
			continue
		}
		kept.Header = append(kept.Header, heading)
		for i, row := range t.Rows {
			kept.Rows[i] = append(kept.Rows[i], row[column])
		}
		if column < t.Labels {
			kept.Labels++
		}
	}
	return kept
}

func (t Table) uses(column int) bool {
	for _, row := range t.Rows {
		if row[column] != "" && row[column] != Absent {
			return true
		}
	}
	return false
}

// Terminal lays the table out within [TerminalWidth], wrapping its widest cells if it must.
func (t Table) Terminal() string {
	grid := table.NewWriter()
	style := grid.Style()
	style.Options = table.OptionsNoBordersAndSeparators
	style.Format.Header = text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = gap, ""
	grid.SuppressTrailingSpaces()

	var configs []table.ColumnConfig
	for i, width := range t.widths() {
		align := text.AlignRight
		if i < t.Labels {
			align = text.AlignLeft
		}
		configs = append(configs, table.ColumnConfig{
			Number: i + 1, WidthMax: width, WidthMaxEnforcer: text.WrapSoft, Align: align, AlignHeader: align,
		})
	}
	grid.SetColumnConfigs(configs)
	grid.AppendHeader(terminalRow(t.Header))
	for _, row := range t.Rows {
		grid.AppendRow(terminalRow(row))
	}
	return grid.Render() + "\n"
}

const gap = "  "

// Fits reports whether [Table.Terminal] can do without wrapping.
func (t Table) Fits() bool {
	_, total := t.naturalWidths()
	return total <= TerminalWidth
}

func (t Table) naturalWidths() (widths []int, total int) {
	for i, heading := range t.Header {
		width := text.StringWidth(OneLine(heading))
		for _, row := range t.Rows {
			width = max(width, text.StringWidth(OneLine(row[i])))
		}
		width = min(width, TerminalWidth)
		widths, total = append(widths, width), total+len(gap)+width
	}
	return widths, total
}

func (t Table) widths() []int {
	widths, total := t.naturalWidths()
	for ; total > TerminalWidth; total-- {
		widest := 0
		for i, width := range widths {
			if width > widths[widest] {
				widest = i
			}
		}
		widths[widest]--
	}
	return widths
}

func terminalRow(cells []string) (row table.Row) {
	for _, cell := range cells {
		row = append(row, OneLine(cell))
	}
	return row
}

// Wrap breaks a paragraph at [TerminalWidth]. Its first line starts with lead,
// and the others are indented as far.
func Wrap(lead, paragraph string) string {
	var out strings.Builder
	for line := range strings.Lines(text.WrapSoft(OneLine(paragraph), TerminalWidth-len(lead))) {
		out.WriteString(lead + strings.TrimRight(line, " \n") + "\n")
		lead = strings.Repeat(" ", len(lead))
	}
	return out.String()
}

// OneLine turns line breaks and other control characters, which a terminal would obey, into spaces.
func OneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// Markdown writes the table in GitHub's dialect.
func (t Table) Markdown() string {
	var out strings.Builder
	writeRow := func(cells []string) {
		for _, cell := range cells {
			out.WriteString("| " + EscapeMarkdown(cell) + " ")
		}
		out.WriteString("|\n")
	}
	writeRow(t.Header)
	out.WriteString(strings.Repeat("|---", t.Labels) + strings.Repeat("|--:", len(t.Header)-t.Labels) + "|\n")
	for _, row := range t.Rows {
		writeRow(row)
	}
	return out.String()
}

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`,
	"|", `\|`, "~", `\~`, "&", `\&`, "#", `\#`, "$", `\$`,
)

// EscapeMarkdown keeps text from being read as Markdown or HTML.
func EscapeMarkdown(s string) string { return markdownEscaper.Replace(OneLine(s)) }
