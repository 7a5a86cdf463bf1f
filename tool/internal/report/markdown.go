package report

import (
	_ "embed"
	"io"
	"text/template"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/report/results"
)

//go:embed report.md.tmpl
var markdownSource string

var markdownTemplate = template.Must(template.New("report").Funcs(template.FuncMap{"text": display.EscapeMarkdown}).Parse(markdownSource))

// Markdown writes the findings and the tables in GitHub's dialect.
func Markdown(w io.Writer, run *results.Run) error {
	return markdownTemplate.Execute(w, newDocument(run))
}
