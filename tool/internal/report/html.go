package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/litepace/litepace/tool/internal/report/claims"
	"github.com/litepace/litepace/tool/internal/report/results"
)

var (
	//go:embed report.html.tmpl
	htmlSource string
	//go:embed report.css
	styleSheet string
)

var htmlTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"styleSheet": func() template.CSS { return template.CSS(styleSheet) },
	// For the output of package chart alone, whose library escapes the text in it.
	"svg":   func(element string) template.HTML { return template.HTML(element) },
	"class": func(v claims.Verdict) string { return strings.ReplaceAll(string(v), " ", "-") },
}).Parse(htmlSource))

// HTML writes one page with charts, which has no script and loads nothing.
func HTML(w io.Writer, run *results.Run) error {
	return htmlTemplate.Execute(w, newDocument(run))
}
