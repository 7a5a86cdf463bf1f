package queryplan

import (
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// withExpressions returns a further request for each expression on r's table that sql may filter or
// sort by, since SQLite tells a listener only of plain columns. The planner weeds out wrong guesses.
func (r request) withExpressions(sql string) (requests []request) {
	tokens := sqltext.Tokens(sql)
	from := slices.IndexFunc(tokens, is("from", "where"))
	for i := max(from, 1); i < len(tokens); i++ {
		term, end := expressionAt(r.table, tokens, i)
		if end < 0 {
			continue
		}
		extended := request{table: r.table, equal: r.equal, order: r.order}
		if end+1 < len(tokens) && is("=", "is", "in")(tokens[end+1]) || tokens[i-1].Is("=") {
			extended.equal = withTerms(r.equal, term)
		} else {
			extended.ranged = []schema.Term{term}
		}
		requests = append(requests, extended)
	}
	return requests
}

// expressionAt reads f(column, …), column ->> 'path' or column COLLATE name. If there is none, end is -1.
func expressionAt(t *schema.Table, tokens []sqltext.Token, i int) (term schema.Term, end int) {
	at := func(i int, sign string) bool { return i < len(tokens) && tokens[i].Is(sign) }
	column := t.Column(schema.Unquote(tokens[i].Text))
	switch {
	case column != nil && at(i+1, "collate") && i+2 < len(tokens):
		return schema.Term{Column: column, Collation: strings.ToUpper(schema.Unquote(tokens[i+2].Text))}, i + 2
	case column != nil && at(i+1, "-") && at(i+2, ">") && at(i+3, ">") && i+4 < len(tokens):
		end = i + 4
	case at(i+1, "(") && (schema.Quote(tokens[i].Text) == tokens[i].Text || at(i, "cast")):
		end = closing(tokens, i+1)
	default:
		return term, -1
	}
	var text strings.Builder
	onColumn := false
	for k := i; k <= end; k++ {
		if k > i && tokens[k].Start > tokens[k-1].End() {
			text.WriteByte(' ')
		}
		if at(k+1, ".") && !strings.ContainsAny(tokens[k].Text[:1], "0123456789") { // an index cannot name the table
			k++
			continue
		}
		onColumn = onColumn || t.Column(schema.Unquote(tokens[k].Text)) != nil
		text.WriteString(tokens[k].Text)
	}
	if !onColumn {
		return term, -1
	}
	return schema.Term{Expression: text.String(), Collation: "BINARY"}, end
}
