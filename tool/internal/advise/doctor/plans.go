package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// plan is a statement whose query plan has a costly step.
type plan struct {
	Statement
	costs
	// remaining is what is left with the advised indexes.
	remaining costs
	advised   []advisedIndex
}

// costs are steps of https://sqlite.org/eqp.html, in SQLite's words.
type costs struct {
	scans, sorts []string
	// constraints counts the terms that searches use, an equality twice.
	constraints int
}

func (e *exam) fullScans() error {
	return e.reportPlans(func(c costs) []string { return c.scans },
		"No index on its columns avoids this. Unless it is meant to read every row, narrow it, index its expression, or use FTS5 to search text.")
}

func (e *exam) temporarySorts() error {
	return e.reportPlans(func(c costs) []string { return c.sorts },
		"No index on its columns gives this order. That is harmless if few rows match.")
}

func (e *exam) reportPlans(steps func(costs) []string, withoutIndex string) error {
	if err := e.loadPlans(); err != nil {
		return err
	}
	for _, p := range e.plans {
		if len(steps(p.costs)) == 0 {
			continue
		}
		f := Finding{Problem: p.Origin + ": " + strings.Join(steps(p.costs), "; ")}
		if len(steps(p.remaining)) >= len(steps(p.costs)) {
			f.Severity, f.Remedy = Advice, withoutIndex
		} else {
			var statements []string
			for _, a := range p.advised {
				statements = append(statements, e.propose(a.table, &schema.Index{Terms: a.terms}))
			}
			f.Table, f.SQL = p.advised[0].table.Name, lines(statements...)
		}
		e.add(f)
	}
	return nil
}

func (e *exam) loadPlans() error {
	if e.plans != nil || len(e.Statements) == 0 {
		return nil
	}
	e.plans = []*plan{}
	if err := e.loadUses(); err != nil {
		return err
	}
	return e.withAdvisor(func(a *advisor) error {
		for _, statement := range e.Statements {
			err := e.loadPlan(a, statement)
			if e.needsTheApplication(statement) {
				err = e.tolerate("the plan of "+statement.Origin, err)
			}
			if err != nil {
				return fmt.Errorf("%s: %s", statement.Origin, userdb.Message(err))
			}
		}
		return nil
	})
}

func (e *exam) loadPlan(a *advisor, statement Statement) (err error) {
	p := &plan{Statement: statement}
	if p.costs, err = e.costsOf(e.conn, p.SQL); err != nil || p.steps() == 0 {
		return err
	}
	if p.advised, p.remaining, err = a.advise(p.SQL); err != nil {
		p.remaining = p.costs
		e.plans = append(e.plans, p)
		return e.tolerate("indexes for "+p.Origin, err)
	}
	if p.advised == nil {
		// What the advisor's plan lacks, SQLite chose from the statistics: rightly, if the tables are small.
		if small, err := e.allSmall(a.tables); err != nil || small && p.remaining.steps() == 0 {
			return err
		}
		p.remaining = p.costs
	}
	e.plans = append(e.plans, p)
	return nil
}

func (e *exam) allSmall(tables []*schema.Table) (bool, error) {
	for _, t := range tables {
		if rows, err := e.countRows(t); err != nil || rows >= smallTableRows {
			return false, err
		}
	}
	return true, nil
}

func explain(conn *sqlite3.Conn, sql string) (steps []string, err error) {
	err = userdb.EachRow(conn, "EXPLAIN QUERY PLAN "+sql[sqltext.Start(sql):], func(row *sqlite3.Stmt) error {
		steps = append(steps, row.ColumnText(3))
		return nil
	})
	return steps, err
}

var (
	scanStep     = regexp.MustCompile(`(?s)^SCAN (.+?)(?: USING (?:COVERING )?INDEX (.+?))?(?: LEFT-JOIN)?$`)
	subqueryStep = regexp.MustCompile(`(?s)^(?:CO-ROUTINE|MATERIALIZE) (.+)$`)
	notATable    = regexp.MustCompile(`VIRTUAL TABLE|CONSTANT ROW|VALUES CLAUSE|^SCAN \(`)
)

func (e *exam) costsOf(conn *sqlite3.Conn, sql string) (c costs, err error) {
	steps, err := explain(conn, sql)
	var subqueries []string
	for _, step := range steps {
		if match := subqueryStep.FindStringSubmatch(step); match != nil {
			subqueries = append(subqueries, aliasesOf(match[1], sql)...)
		}
		switch scan := scanStep.FindStringSubmatch(step); {
		case strings.Contains(step, "USE TEMP B-TREE"):
			c.sorts = append(c.sorts, step)
		case scan != nil && !notATable.MatchString(step) && !slices.Contains(subqueries, schema.Fold(scan[1])) && !e.isPartialIndex(scan[2]):
			c.scans = append(c.scans, step)
		case strings.Contains(step, " USING AUTOMATIC "): // an index that each call builds from a scan
			if !slices.Contains(subqueries, schema.Fold(strings.Fields(step)[1])) {
				c.scans = append(c.scans, step)
			}
		case strings.HasPrefix(step, "SEARCH "):
			c.constraints += strings.Count(step, "?") + strings.Count(step, "=?")
		}
	}
	// A scan that is in the right order and filters nothing ends at the LIMIT.
	if len(c.scans) == 1 && len(c.sorts) == 0 && schema.HasKeyword(sql, "limit") &&
		!schema.HasKeyword(sql, "where", "count", "sum", "total", "avg", "max", "min") && !strings.Contains(c.scans[0], "AUTOMATIC") {
		c.scans = nil
	}
	return c, err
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

func (e *exam) isPartialIndex(name string) bool {
	return slices.ContainsFunc(e.schema.Tables, func(t *schema.Table) bool {
		return slices.ContainsFunc(t.Indexes, func(index *schema.Index) bool { return index.Name == name && index.Where != "" })
	})
}
