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
	tokens := sqltext.Tokens(sqltext.Respell(sql, func(p sqltext.Parameter) string {
		s.arguments = max(s.arguments, p.Argument+1)
		return "?" + strconv.Itoa(p.Argument+1)
	}))
	var text strings.Builder
	var place position
	for i := 0; i < len(tokens); {
		if i > 0 && tokens[i].Start > tokens[i-1].End() {
			text.WriteByte(' ')
		}
		length := literalLength(tokens[i:])
		if length > 0 && place.takesValue() {
			s.arguments++
			text.WriteString("?" + strconv.Itoa(s.arguments))
		} else {
			length = 1
			text.WriteString(tokens[i].Text)
		}
		place.pass(tokens[i])
		i += length
	}
	s.sql = text.String()
	return s
}

// literalLength returns how many tokens spell the text, blob or number that tokens start with.
func literalLength(tokens []sqltext.Token) int {
	joined := func(i int) bool { return i < len(tokens) && tokens[i].Start == tokens[i-1].End() }
	numeric := func(t sqltext.Token) bool { return t.Is(".") || '0' <= t.Text[0] && t.Text[0] <= '9' }
	switch first := tokens[0]; {
	case first.Text[0] == '\'':
		return 1
	case first.Is("x") && joined(1) && tokens[1].Text[0] == '\'':
		return 2
	case numeric(first), first.Is("-") && joined(1) && numeric(tokens[1]):
		n := 1
		for joined(n) && (numeric(tokens[n]) || isExponentSign(tokens[n-1], tokens[n])) {
			n++
		}
		return n
	}
	return 0
}

func isExponentSign(before, t sqltext.Token) bool {
	digits := strings.ToLower(before.Text)
	return (t.Is("+") || t.Is("-")) && strings.HasSuffix(digits, "e") && !strings.HasPrefix(digits, "0x")
}

// position is what came before a token. Values are what is compared, assigned, or listed after
// IN or VALUES. Other literals, such as limits, formats and JSON paths, belong to the statement's shape.
type position struct {
	previous      string
	lists         []bool // for each open bracket, whether it holds values
	closedList    bool   // the last bracket to close did
	between       bool
	conflictWhere bool // it must spell a partial index's condition
}

func (p *position) takesValue() bool {
	switch p.previous {
	case "=", "<", ">", "like", "glob", "match", "between", "between and":
		return !p.conflictWhere
	case "(", ",":
		return !p.conflictWhere && len(p.lists) > 0 && p.lists[len(p.lists)-1]
	}
	return false
}

func (p *position) pass(t sqltext.Token) {
	word, depth := strings.ToLower(t.Text), len(p.lists)
	switch {
	case word == "(":
		p.lists = append(p.lists, p.previous == "in" || p.previous == "values" || p.previous == "next row")
	case word == ")" && depth > 0:
		p.closedList, p.lists = p.lists[depth-1], p.lists[:depth-1]
	case word == "," && p.previous == ")" && p.closedList && (depth == 0 || !p.lists[depth-1]):
		word = "next row"
	case word == "select" && depth > 0:
		p.lists[depth-1] = false
	case word == ">" && (p.previous == "-" || p.previous == "->"):
		word = "->"
	case word == "between":
		p.between = true
	case word == "and" && p.between:
		word, p.between = "between and", false
	case word == "conflict" && p.previous == "on", word == "do":
		p.conflictWhere = word == "conflict"
	}
	p.previous = word
}
