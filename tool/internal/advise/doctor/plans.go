package doctor

import (
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// plan is a statement whose query plan has a costly step.
type plan struct {
	Statement
	queryplan.Plan
	// remaining is what is left with the advised indexes.
	remaining queryplan.Plan
	advised   []queryplan.Candidate
}

func (e *exam) fullScans() error {
	return e.reportPlans(func(p queryplan.Plan) []string { return p.Scans },
		"No index on its columns avoids this. Unless it is meant to read every row, narrow it, index its expression, or use FTS5 to search text.")
}

func (e *exam) temporarySorts() error {
	return e.reportPlans(func(p queryplan.Plan) []string { return p.Sorts },
		"No index on its columns gives this order. That is harmless if few rows match.")
}

func (e *exam) reportPlans(steps func(queryplan.Plan) []string, withoutIndex string) error {
	if err := e.loadPlans(); err != nil {
		return err
	}
	for _, p := range e.plans {
		if len(steps(p.Plan)) == 0 {
			continue
		}
		f := Finding{Problem: p.Origin + ": " + strings.Join(steps(p.Plan), "; ")}
		if len(steps(p.remaining)) >= len(steps(p.Plan)) {
			f.Severity, f.Remedy = Advice, withoutIndex
		} else {
			var statements []string
			for _, a := range p.advised {
				statements = append(statements, e.propose(a.Table, &schema.Index{Terms: a.Terms}))
			}
			f.Table, f.SQL = p.advised[0].Table.Name, lines(statements...)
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
	// The searches for foreign keys have a check of their own.
	if _, err := e.conn.Config(sqlite3.DBCONFIG_ENABLE_FKEY, false); err != nil {
		return err
	}
	return queryplan.WithPlanner(e.conn.GetInterrupt(), e.schema, false, func(planner *queryplan.Planner) error {
		for _, statement := range e.Statements {
			err := e.loadPlan(planner, statement)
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

func (e *exam) loadPlan(planner *queryplan.Planner, statement Statement) (err error) {
	p, query := &plan{Statement: statement}, queryplan.Query{SQL: statement.SQL}
	if p.Plan, err = queryplan.Explain(e.conn, e.schema, query); err != nil || p.Costly() == 0 {
		return err
	}
	if p.advised, p.remaining, err = planner.Advise(query); err != nil {
		p.remaining = p.Plan
		e.plans = append(e.plans, p)
		return e.tolerate("indexes for "+p.Origin, err)
	}
	if p.advised == nil {
		// What the planner's plan lacks, SQLite chose from the statistics: rightly, if the tables are small.
		if small, err := e.allSmall(planner, query); err != nil || small && p.remaining.Costly() == 0 {
			return err
		}
		p.remaining = p.Plan
	}
	e.plans = append(e.plans, p)
	return nil
}

func (e *exam) allSmall(planner *queryplan.Planner, query queryplan.Query) (bool, error) {
	tables, err := planner.Tables(query)
	if err != nil {
		return false, err
	}
	for _, t := range tables {
		if rows, err := e.countRows(t); err != nil || rows >= smallTableRows {
			return false, err
		}
	}
	return true, nil
}
