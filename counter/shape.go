package counter

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/litepace/litepace"
)

// shape is what the triggers depend on.
type shape struct {
	identity  []term   // the rowid, or the primary key of a table without one
	conflicts []string // for each way to be unique, the condition for a row that NEW would replace
	keyType   string   // makes a column compare as the counted one does
}

type term struct{ expression, collation string }

type table struct {
	Type                 string
	WithoutRowID, Strict bool
}

type column struct {
	Name, Type string
	Assigned   bool   // SQLite may choose its value after the BEFORE triggers
	Fallback   string // what REPLACE stores for a NULL that is not allowed
}

type index struct{ Name, Origin, SQL string }

func (n names) describe(ctx context.Context, q litepace.Querier) (s shape, err error) {
	t, err := litepace.Get[table](ctx, q, "SELECT type, wr AS without_row_id, strict FROM pragma_table_list(?) WHERE schema = 'main'", n.tableName)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return s, errors.New("no such table")
	case err != nil:
		return s, err
	case t.Type != "table":
		return s, fmt.Errorf("only an ordinary table can be counted, and its type is %q", t.Type)
	}
	columns, err := litepace.Select[column](ctx, q,
		`SELECT name, type, pk = 1 AND upper(type) = 'INTEGER' AS assigned, iif("notnull", coalesce(dflt_value, ''), '') AS fallback
		FROM pragma_table_xinfo(?, 'main')`, n.tableName)
	if err != nil {
		return s, err
	}
	if s.keyType, err = n.describeKey(ctx, q, t, columns); err != nil {
		return s, err
	}
	if !t.WithoutRowID {
		aliases := slices.DeleteFunc([]string{"_rowid_", "rowid", "oid"}, func(alias string) bool { return find(columns, alias) >= 0 })
		if len(aliases) == 0 {
			return s, errors.New("columns hide every name of its rowid")
		}
		s.identity, s.conflicts = []term{{aliases[0], "BINARY"}}, []string{aliases[0] + " = NEW." + aliases[0]}
	}
	indexes, err := litepace.Select[index](ctx, q, `SELECT i.name, origin, coalesce(sql, '') AS sql FROM pragma_index_list(?, 'main') i
		LEFT JOIN main.sqlite_schema s ON s.type = 'index' AND s.name = i.name WHERE "unique" ORDER BY 1`, n.tableName)
	if err != nil {
		return s, err
	}
	for _, i := range indexes {
		terms, conflict, err := describeIndex(ctx, q, i, columns)
		if err != nil {
			return s, err
		}
		if s.conflicts = append(s.conflicts, conflict); t.WithoutRowID && i.Origin == "pk" {
			s.identity = terms
		}
	}
	return s, nil
}

func find(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}

func (n names) describeKey(ctx context.Context, q litepace.Querier, t table, columns []column) (string, error) {
	if n.column == "" {
		return "BLOB", nil
	}
	at := find(columns, n.column)
	if at < 0 {
		return "", fmt.Errorf("no such column: %s", n.column)
	}
	declared := cmp.Or(columns[at].Type, "BLOB")
	if t.Strict && strings.EqualFold(declared, "ANY") {
		declared = "BLOB"
	}
	// No pragma tells a column's collation, but a compound query takes it over.
	collation, err := litepace.Get[string](ctx, q, `SELECT CASE WHEN k = 'A' THEN 'NOCASE' WHEN k = 'a ' THEN 'RTRIM' ELSE 'BINARY' END
		FROM (SELECT `+n.keyOf(n.table)+` AS k FROM `+n.table+` WHERE false UNION ALL SELECT 'a')`)
	return quote(declared) + " COLLATE " + collation, err
}

// describeIndex writes its condition in the words of the index, so that SQLite searches that.
func describeIndex(ctx context.Context, q litepace.Querier, i index, columns []column) (terms []term, conflict string, err error) {
	keys, err := litepace.Select[struct {
		Name *string // nil for an expression
		Coll string
	}](ctx, q, "SELECT name, coll FROM pragma_index_xinfo(?, 'main') WHERE key ORDER BY seqno", i.Name)
	if err != nil {
		return nil, "", err
	}
	expressions, partial := splitIndex(i.SQL)
	conditions := []string{"true"}
	for k, key := range keys {
		var expression, incoming string
		if key.Name != nil {
			expression, incoming = quote(*key.Name), columns[find(columns, *key.Name)].incoming()
		} else if expression, incoming = "("+expressions[k]+")", evaluate(expressions[k], columns); incoming == "" {
			continue // to suspect too many rows does no harm
		}
		terms = append(terms, term{expression, quote(key.Coll)})
		conditions = append(conditions, expression+" COLLATE "+quote(key.Coll)+" = "+incoming)
	}
	if partial != "" {
		conditions = append(conditions, "("+partial+")")
	}
	return terms, strings.Join(conditions, " AND "), nil
}

// incoming is the value that the column is about to get.
func (c column) incoming() string {
	if c.Fallback == "" {
		return "NEW." + quote(c.Name)
	}
	return "coalesce(NEW." + quote(c.Name) + ", " + c.Fallback + ")"
}

// evaluate computes an index's expression for the incoming row, or is empty if that cannot be done.
func evaluate(expression string, columns []column) string {
	row := "NULL"
	for _, c := range columns {
		for _, token := range tokens.FindAllString(expression, -1) {
			if strings.EqualFold(unquote(token), c.Name) {
				if c.Assigned {
					return ""
				}
				row += ", " + c.incoming() + " AS " + quote(c.Name)
				break
			}
		}
	}
	return "(SELECT " + expression + " FROM (SELECT " + row + "))"
}

// tokens follows https://sqlite.org/lang_keywords.html as far as finding brackets and names needs.
var tokens = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|(?:'[^']*')+|(?:"[^"]*")+|(?:\x60[^\x60]*\x60)+|\[[^\]]*\]|[\w$\x{80}-\x{10FFFF}]+|.`)

func unquote(token string) string {
	if mark := token[:1]; strings.Contains("\"`[", mark) {
		return strings.ReplaceAll(token[1:len(token)-1], mark+mark, mark)
	}
	return token
}

var (
	sortOrder   = regexp.MustCompile(`(?i)([\s)])(?:ASC|DESC)\s*$`)
	whereClause = regexp.MustCompile(`(?i)^\s*WHERE\b`)
)

// splitIndex returns the terms of a CREATE INDEX and the condition of a partial one, without comments.
func splitIndex(sql string) (terms []string, partial string) {
	depth, closed, text := 0, false, ""
	for _, token := range tokens.FindAllString(sql, -1) {
		if strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") {
			token = " "
		}
		switch {
		case closed:
		case depth == 0 && token == "(":
			text, token, depth = "", "", 1
		case depth == 1 && (token == "," || token == ")"):
			terms = append(terms, sortOrder.ReplaceAllString(text, "$1"))
			text, token, closed = "", "", token == ")"
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
		text += token
	}
	return terms, strings.TrimSpace(whereClause.ReplaceAllString(text, ""))
}
