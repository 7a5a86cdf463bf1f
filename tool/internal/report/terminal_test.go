package report

import (
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
)

func TestTerminalFitsAndHasNoEscapeCodes(t *testing.T) {
	for name, run := range map[string]*results.Run{"awkward": awkwardRun(), "crowded": crowdedRun()} {
		for line := range strings.Lines(Terminal(run)) {
			if text.StringWidth(line) > display.TerminalWidth || strings.ContainsAny(line, "\x1b\r\t") {
				t.Errorf("%s: bad line: %q", name, line)
			}
		}
	}
}
