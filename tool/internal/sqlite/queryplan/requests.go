package queryplan

import (
	"errors"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
)

// requestsOf returns what sql asks of each table, with its triggers and the foreign keys of what it changes.
func (p *Planner) requestsOf(sql string) ([]request, error) {
	var triggers, changed []string
	err := p.scratch.SetAuthorizer(func(action sqlite3.AuthorizerActionCode, table, _, _, within string) sqlite3.AuthorizerReturnCode {
		if add(&triggers, within); action == sqlite3.AUTH_DELETE || action == sqlite3.AUTH_UPDATE || action == sqlite3.AUTH_INSERT {
			add(&changed, table)
		}
		return sqlite3.AUTH_OK
	})
	_, planErr := Explain(p.scratch, p.schema, Query{SQL: sql})
	if err := errors.Join(err, planErr, p.scratch.SetAuthorizer(nil)); err != nil {
		return nil, err
	}

	statements := []string{plainly(sqltext.Tokens(sql), false)}
	for _, o := range p.schema.Objects {
		if o.Type == "trigger" && slices.Contains(triggers, o.Name) {
			statements = append(statements, statementsOf(o.SQL)...)
		}
	}
	var requests []request
	for _, statement := range statements {
		p.requests = nil
		if stmt, _, err := p.listening.Prepare(statement); err == nil { // if not, it only yields no candidates
			_ = stmt.Close()
		}
		for _, r := range p.requests {
			requests = append(append(requests, r), r.withExpressions(statement)...)
		}
	}
	for _, t := range p.schema.Tables {
		for _, key := range t.ForeignKeys {
			if key.ParentColumns != nil && slices.Contains(changed, key.Parent.Name) {
				requests = append(requests, request{table: t, equal: key.ChildTerms()})
			}
		}
	}
	return requests, nil
}

// statementsOf returns a trigger's condition and statements, as they could run by themselves.
func statementsOf(trigger string) (statements []string) {
	tokens := sqltext.Tokens(trigger)
	begin := slices.IndexFunc(tokens, is("begin"))
	if when := slices.IndexFunc(tokens[:begin], is("when")); when >= 0 {
		statements = append(statements, "SELECT "+plainly(tokens[when+1:begin], true))
	}
	for tokens = tokens[begin+1:]; ; {
		end := slices.IndexFunc(tokens, is(";"))
		if end < 0 {
			return statements
		}
		statements, tokens = append(statements, plainly(tokens[:end], true)), tokens[end+1:]
	}
}

func is(words ...string) func(sqltext.Token) bool {
	return func(t sqltext.Token) bool { return slices.ContainsFunc(words, t.Is) }
}

// plainly spells a statement without what a virtual table refuses, and what only a trigger may say.
func plainly(tokens []sqltext.Token, inTrigger bool) string {
	at := func(i int, words ...string) bool { return i < len(tokens) && is(words...)(tokens[i]) }
	var out strings.Builder
	for i := 0; i < len(tokens); i++ {
		if i > 0 && tokens[i].Start > tokens[i-1].End() {
			out.WriteByte(' ')
		}
		switch {
		case at(i, "returning"), at(i, "on") && at(i+1, "conflict"):
			return out.String()
		case at(i, "indexed") && at(i+1, "by"):
			i += 2
		case inTrigger && at(i, "new", "old") && at(i+1, "."):
			out.WriteString("?")
			i += 2
		case inTrigger && at(i, "raise") && at(i+1, "("):
			out.WriteString("NULL")
			i = closing(tokens, i+1)
		default:
			out.WriteString(tokens[i].Text)
		}
	}
	return out.String()
}

// closing returns the position of the bracket that closes the one at open.
func closing(tokens []sqltext.Token, open int) int {
	for i, depth := open, 0; i < len(tokens); i++ {
		if tokens[i].Is("(") {
			depth++
		} else if tokens[i].Is(")") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens) - 1
}
