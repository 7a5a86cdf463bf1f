// Package queryplan says how SQLite runs a statement, and which indexes could serve it better.
// SQLite's planner is the judge throughout: no conclusion rests on a reading of the SQL alone.
package queryplan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Query is one statement. Args may be left out, but the plan for LIKE depends on them.
type Query struct {
	SQL  string
	Args []sqlvalue.Value
}

// Plan holds steps of https://sqlite.org/eqp.html, in SQLite's words.
type Plan struct {
	Steps []string
	// Scans and Sorts are the costly ones.
	Scans, Sorts []string
	// constraints counts the terms that searches use, an equality twice.
	constraints int
}

// Costly counts the scans and sorts.
func (p Plan) Costly() int { return len(p.Scans) + len(p.Sorts) }

// compare puts the cheaper plan first. A search with a sort beats a scan in the right order.
func (p Plan) compare(other Plan) int {
	return cmp.Or(len(p.Scans)-len(other.Scans), len(p.Sorts)-len(other.Sorts), other.constraints-p.constraints)
}

var (
	scanStep     = regexp.MustCompile(`(?s)^SCAN (.+?)(?: USING (?:COVERING )?INDEX (.+?))?(?: LEFT-JOIN)?$`)
	subqueryStep = regexp.MustCompile(`(?s)^(?:CO-ROUTINE|MATERIALIZE) (.+)$`)
	notATable    = regexp.MustCompile(`VIRTUAL TABLE|CONSTANT ROW|VALUES CLAUSE|^SCAN \(`)
)

// Explain returns the plan of q on conn, whose schema is s.
func Explain(conn *sqlite3.Conn, s *schema.Schema, q Query) (p Plan, err error) {
	var subqueries []string
	err = explain(conn, "EXPLAIN QUERY PLAN ", q, func(row *sqlite3.Stmt) {
		step := row.ColumnText(3)
		p.Steps = append(p.Steps, step)
		if match := subqueryStep.FindStringSubmatch(step); match != nil {
			subqueries = append(subqueries, aliasesOf(match[1], q.SQL)...)
		}
		switch scan := scanStep.FindStringSubmatch(step); {
		case strings.Contains(step, "USE TEMP B-TREE"):
			p.Sorts = append(p.Sorts, step)
		case scan != nil && !notATable.MatchString(step) && !slices.Contains(subqueries, schema.Fold(scan[1])) && !isPartialIndex(s, scan[2]):
			p.Scans = append(p.Scans, step)
		case strings.Contains(step, " USING AUTOMATIC "): // an index that each call builds from a scan
			if !slices.Contains(subqueries, schema.Fold(strings.Fields(step)[1])) {
				p.Scans = append(p.Scans, step)
			}
		case strings.HasPrefix(step, "SEARCH "):
			p.constraints += strings.Count(step, "?") + strings.Count(step, "=?")
		}
	})
	// A scan that is in the right order and filters nothing ends at the LIMIT.
	if len(p.Scans) == 1 && len(p.Sorts) == 0 && schema.HasKeyword(q.SQL, "limit") &&
		!schema.HasKeyword(q.SQL, "where", "count", "sum", "total", "avg", "max", "min") && !strings.Contains(p.Scans[0], "AUTOMATIC") {
		p.Scans = nil
	}
	return p, err
}

func explain(conn *sqlite3.Conn, prefix string, q Query, visit func(row *sqlite3.Stmt)) error {
	stmt, _, err := conn.Prepare(prefix + q.SQL[sqltext.Start(q.SQL):])
	if err != nil {
		return err
	}
	defer stmt.Close()
	for i := range min(len(q.Args), stmt.BindCount()) {
		if err := userdb.Bind(stmt, i+1, &q.Args[i]); err != nil {
			return err
		}
	}
	for stmt.Step() {
		visit(stmt)
	}
	return stmt.Err()
}

// aliasesOf returns name and the words that follow it in sql, since a plan calls a subquery by its alias.
func aliasesOf(name, sql string) []string {
	names := []string{schema.Fold(name)}
	tokens := slices.DeleteFunc(sqltext.Tokens(sql), func(t sqltext.Token) bool { return t.Is("as") })
	for i := 1; i < len(tokens); i++ {
		if schema.SameName(schema.Unquote(tokens[i-1].Text), name) {
			names = append(names, schema.Fold(schema.Unquote(tokens[i].Text)))
		}
	}
	return names
}

func isPartialIndex(s *schema.Schema, name string) bool {
	return slices.ContainsFunc(s.Tables, func(t *schema.Table) bool {
		return slices.ContainsFunc(t.Indexes, func(index *schema.Index) bool { return index.Name == name && index.Where != "" })
	})
}
