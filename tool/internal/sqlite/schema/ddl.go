package schema

import (
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/sqltext"
)

// This file reads from CREATE statements what no PRAGMA tells. SQLite has
// accepted them, so their brackets match.

type tokens = []sqltext.Token

// bracketed splits the contents of the first brackets at their commas, and
// returns the rest from the closing bracket on.
func bracketed(all tokens) (items []tokens, rest tokens) {
	depth, start := 0, 0
	for i, token := range all {
		switch {
		case token.Is("("):
			if depth++; depth == 1 {
				start = i + 1
			}
		case token.Is(",") && depth == 1:
			items, start = append(items, all[start:i]), i+1
		case token.Is(")"):
			if depth--; depth == 0 {
				return append(items, all[start:i]), all[i:]
			}
		}
	}
	return nil, nil
}

func oneOf(token sqltext.Token, words ...string) bool { return slices.ContainsFunc(words, token.Is) }

// normalize spells an expression without regard to space, case and quoting.
func normalize(expression tokens) string {
	words := make([]string, len(expression))
	for i, token := range expression {
		if words[i] = token.Text; token.Text[0] != '\'' {
			words[i] = Fold(Unquote(token.Text))
		}
	}
	return strings.Join(words, " ")
}

func parseIndex(sql string) (terms []string, where string) {
	items, rest := bracketed(sqltext.Tokens(sql))
	for _, item := range items {
		if oneOf(item[len(item)-1], "asc", "desc") {
			item = item[:len(item)-1]
		}
		terms = append(terms, normalize(item))
	}
	if len(rest) > 2 {
		where = normalize(rest[2:])
	}
	return terms, where
}

// Checks returns the expressions of the table's CHECK constraints, in their brackets.
func (t *Table) Checks() (expressions []string) {
	all := sqltext.Tokens(t.SQL)
	for i, token := range all {
		if token.Is("check") {
			_, rest := bracketed(all[i:])
			expressions = append(expressions, t.SQL[all[i+1].Start:rest[0].End()])
		}
	}
	return expressions
}

// Autoincrement reports whether sqlite_sequence keeps the table's highest key.
func (t *Table) Autoincrement() bool { return HasKeyword(t.SQL, "autoincrement") }

// HasKeyword reports whether sql has one of the words outside quotes and comments.
func HasKeyword(sql string, words ...string) bool {
	return slices.ContainsFunc(sqltext.Tokens(sql), func(token sqltext.Token) bool { return oneOf(token, words...) })
}

// StrictSQL returns the table's CREATE statement with STRICT and the given
// type for each column. Constraints, comments and layout stay as they are.
func (t *Table) StrictSQL(types []string) string {
	var out strings.Builder
	definitions, options := bracketed(sqltext.Tokens(t.SQL))
	copied := 0
	for i, newType := range types {
		name, rest := definitions[i][0], definitions[i][1:]
		typeEnd := name.End()
		for _, token := range rest {
			if oneOf(token, "constraint", "primary", "not", "null", "unique", "check", "default", "collate", "references", "generated", "as", "deferrable") {
				break
			}
			typeEnd = token.End()
		}
		out.WriteString(t.SQL[copied:name.End()] + " " + newType)
		if copied = typeEnd; !strings.ContainsAny(t.SQL[copied:copied+1], " \t\r\n,)") {
			out.WriteString(" ")
		}
	}
	out.WriteString(t.SQL[copied:options[0].End()] + " STRICT")
	if t.WithoutRowID {
		out.WriteString(", WITHOUT ROWID")
	}
	return out.String()
}

// Statement returns the object's SQL with a semicolon that no comment swallows.
func (o Object) Statement() string {
	all := sqltext.Tokens(o.SQL)
	return o.SQL[:all[len(all)-1].End()] + ";"
}

// Virtual reports whether o is a virtual table. SQLite stores these first words in one spelling.
func (o Object) Virtual() bool { return strings.HasPrefix(o.SQL, "CREATE VIRTUAL TABLE") }
