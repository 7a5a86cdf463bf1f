package recorder

import (
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
)

// statement is SQL without comments, and with parameters in place of the values written into it.
type statement struct {
	sql       string
	arguments int
}

var replayable = []string{"select", "insert", "update", "delete", "replace", "with", "values"}

// statements splits a script. It gives none if any part is not replayable,
// since the body of a trigger would look like statements of its own.
func statements(script string) (found []statement) {
	for tokens := sqltext.Tokens(script); len(tokens) > 0; {
		end := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is(";") })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			if !slices.ContainsFunc(replayable, tokens[0].Is) {
				return nil
			}
			found = append(found, generalize(script[tokens[0].Start:tokens[end-1].End()]))
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return found
}

// generalize numbers all parameters, so that those it adds cannot clash with the statement's own.
func generalize(sql string) (s statement) {
	sql = sqltext.Respell(sql, func(p sqltext.Parameter) string {
		s.arguments = max(s.arguments, p.Argument+1)
		return "?" + strconv.Itoa(p.Argument+1)
	})
	tokens := sqltext.Tokens(sql)
	var text strings.Builder
	var place position
	for i := 0; i < len(tokens); {
		if i > 0 && tokens[i].Start > tokens[i-1].End() {
			text.WriteByte(' ')
		}
		length := literalLength(tokens[i:], place.takesValue())
		end, next := i+max(length, 1), ""
		if end < len(tokens) {
			next = strings.ToLower(tokens[end].Text)
		}
		spelling := sql[tokens[i].Start:tokens[end-1].End()]
		if length > 0 && !place.keeps(spelling, next) {
			s.arguments++
			spelling = "?" + strconv.Itoa(s.arguments)
		}
		text.WriteString(spelling)
		place.pass(tokens[i])
		i = end
	}
	s.sql = text.String()
	return s
}
