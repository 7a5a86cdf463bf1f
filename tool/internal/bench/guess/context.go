package guess

import (
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// statement finds the column that a parameter goes with, from the words around
// it. A wrong guess only makes a call find no rows, or break a constraint.
type statement struct {
	tokens []sqltext.Token
	// mentions holds the tables that the statement names, in order.
	mentions []mention
}

type mention struct {
	table *schema.Table
	alias string
	at    int
}

// role is what a parameter is for: a column, or else something that takes fixed.
type role struct {
	table   *schema.Table
	column  *schema.Column
	written bool
	fixed   generate.Spec
}

var (
	smallNumber = generate.Spec{Int: []int64{1, 10}}
	rowID       = &schema.Column{Name: "rowid", Type: "INTEGER", NotNull: true}

	clauses    = []string{"select", "from", "where", "set", "values", "on", "having", "by", "returning", "limit", "offset"}
	boundaries = append([]string{"and", "or", "when", "then", "else"}, clauses...)
)

func newStatement(sql string, s *schema.Schema) *statement {
	st := &statement{tokens: sqltext.Tokens(sql)}
	for i := range st.tokens {
		if t := s.Table(st.name(i)); t != nil && st.is(i-1, "from", "join", "into", "update", "ignore", "replace", ",", ".") && !st.is(i+1, ".") {
			alias := st.name(i + 1)
			if st.is(i+1, "as") {
				alias = st.name(i + 2)
			}
			st.mentions = append(st.mentions, mention{t, alias, i})
		}
	}
	return st
}

func (s *statement) is(i int, words ...string) bool {
	return i >= 0 && i < len(s.tokens) && slices.ContainsFunc(words, s.tokens[i].Is)
}

func (s *statement) name(i int) string {
	if i < 0 || i >= len(s.tokens) || s.tokens[i].Text[0] == '\'' {
		return ""
	}
	return schema.Unquote(s.tokens[i].Text)
}

// enclosing returns the bracket that is open at i, or -1, and the commas since.
func (s *statement) enclosing(i int) (open, commas int) {
	for depth := 0; i > 0; {
		switch i--; {
		case s.is(i, ")"):
			depth++
		case s.is(i, "(") && depth == 0:
			return i, commas
		case s.is(i, "("):
			depth--
		case s.is(i, ",") && depth == 0:
			commas++
		}
	}
	return -1, commas
}

// clause returns the position of the keyword that begins the clause around i, or -1.
func (s *statement) clause(i int) int {
	for closed := 0; i >= 0; i-- {
		switch {
		case s.is(i, ")"):
			closed++
		case s.is(i, "("):
			closed = max(closed-1, 0)
		case closed == 0 && s.is(i, clauses...):
			return i
		}
	}
	return -1
}

func (s *statement) roleOf(i int) role {
	clause := s.clause(i)
	open, position := s.enclosing(i)
	function := strings.ToLower(s.name(open - 1))
	switch {
	case s.is(clause, "limit"):
		return role{fixed: generate.Spec{Value: int64(20)}}
	case s.is(i-1, "match"):
		return role{fixed: generate.Spec{Text: generate.Length{3, 5}}}
	case s.is(i-1, ">") && (s.is(i-2, "-") || s.is(i-2, ">")), position%2 == 1 && takesPath(function):
		return role{fixed: generate.Spec{Value: "$.key"}}
	case s.is(clause, "offset"), s.is(i-1, "+", "-", "*", "/", "%"):
		return role{fixed: smallNumber}
	case s.is(clause, "values"):
		return s.insertedAt(i, clause)
	}
	for _, direction := range []int{-1, 1} {
		for j := i; j >= 0 && j < len(s.tokens) && (!s.is(j, boundaries...) || s.is(j, "and") && s.is(j-2, "between")); j += direction {
			if r := s.columnAt(j); r.column != nil {
				r.written = s.is(clause, "set")
				return r
			}
		}
	}
	return role{fixed: smallNumber}
}

func takesPath(function string) bool {
	name, isJSON := strings.CutPrefix(strings.Replace(function, "jsonb", "json", 1), "json_")
	return isJSON && slices.Contains([]string{"extract", "set", "insert", "replace", "remove", "type", "each", "tree"}, name)
}

// insertedAt handles a parameter in the VALUES at clause.
func (s *statement) insertedAt(i, clause int) role {
	target := slices.IndexFunc(s.mentions, func(m mention) bool { return s.is(m.at-1, "into") || s.is(m.at-3, "into") })
	if target < 0 {
		return role{fixed: smallNumber}
	}
	table := s.mentions[target].table
	open, position := s.enclosing(i)
	for open > clause && !s.is(open-1, "values") && (!s.is(open-1, ",") || !s.is(open-2, ")") || s.nested(open, clause)) {
		open, position = s.enclosing(open)
	}
	columns := slices.DeleteFunc(slices.Clone(table.Columns), func(c *schema.Column) bool { return c.Generated })
	if s.is(clause-1, ")") {
		columns = nil
		list, _ := s.enclosing(clause - 1)
		for j := list + 1; j < clause; j += 2 {
			columns = append(columns, table.Column(s.name(j)))
		}
	}
	if position >= len(columns) || columns[position] == nil {
		return role{fixed: smallNumber}
	}
	return role{table: table, column: columns[position], written: true}
}

// nested reports whether the bracket at open is inside another that follows clause.
func (s *statement) nested(open, clause int) bool {
	outer, _ := s.enclosing(open)
	return outer > clause
}

// columnAt prefers the table that was named last before i, as a subquery's is.
func (s *statement) columnAt(i int) (found role) {
	if s.is(i+1, "(", ".") {
		return found
	}
	for _, m := range s.mentions {
		if s.is(i-1, ".") && !schema.SameName(s.name(i-2), m.table.Name) && !schema.SameName(s.name(i-2), m.alias) {
			continue
		}
		column := m.table.Column(s.name(i))
		if column == nil && s.is(i, "rowid") && !m.table.WithoutRowID {
			column = rowID
		}
		if column != nil && (found.column == nil || m.at < i) {
			found = role{table: m.table, column: column}
		}
	}
	return found
}
