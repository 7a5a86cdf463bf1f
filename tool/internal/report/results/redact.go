package results

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	directories  = regexp.MustCompile(`(^|[\s"'(=,]|file:/*)(?:[A-Za-z]:)?(?:[/\\][^\s"'/\\:]+)+[/\\]`)
	urlUser      = regexp.MustCompile(`(://)\S*@`)
	passwordPair = regexp.MustCompile(`(?i)(password\s*=\s*)('(?:[^'\\]|\\.)*'|[^\s&]+)`)
)

// Redact takes directories and passwords out of the messages that the run
// quotes, since results are made to be shared. Files keep their names. Where a
// path ends cannot be told if it has spaces, so name the directories in use.
func (r *Run) Redact(dirs ...string) {
	var known []string
	for _, dir := range dirs {
		if dir, err := filepath.Abs(dir); err == nil && dir != filepath.Dir(dir) {
			known = append(known, dir)
		}
	}
	slices.SortFunc(known, func(a, b string) int { return len(b) - len(a) })
	redact := func(message string) string {
		for _, dir := range known {
			message = strings.ReplaceAll(message, dir, "…")
		}
		message = urlUser.ReplaceAllString(message, "${1}…@")
		message = passwordPair.ReplaceAllString(message, "${1}…")
		return directories.ReplaceAllString(message, "${1}…/")
	}

	for _, c := range r.Cases {
		for i := range c.Targets {
			t := &c.Targets[i]
			t.Reason = redact(t.Reason)
			for _, samples := range t.Samples {
				for _, sample := range samples {
					for kind, failure := range sample.Errors {
						sample.Errors[kind] = Failure{Count: failure.Count, Example: redact(failure.Example)}
					}
				}
			}
		}
	}
}
