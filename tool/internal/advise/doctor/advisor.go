package doctor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// advisor finds the indexes that improve a statement's plan by trying them on an
// empty copy of the schema. So SQLite's planner judges, not a reading of the SQL.
type advisor struct {
	exam    *exam
	scratch *sqlite3.Conn

	// These belong to the statement at hand.
	sql     string
	tables  []*schema.Table
	columns map[*schema.Table][]*schema.Column
}

type advisedIndex struct {
	table *schema.Table
	terms []schema.Term
}

const (
	maxAdvisedIndexes = 3
	maxAdvisedTerms   = 5
	// maxCandidates bounds the columns tried for a table, since all pairs of them are.
	maxCandidates = 12
)

func (e *exam) withAdvisor(use func(*advisor) error) error {
	return userdb.With(e.conn.GetInterrupt(), ":memory:", func(scratch *sqlite3.Conn) error {
		_, ddlErr := scratch.Config(sqlite3.DBCONFIG_DQS_DDL, true)
		_, dmlErr := scratch.Config(sqlite3.DBCONFIG_DQS_DML, true)
		// The searches for foreign keys have a check of their own.
		const noForeignKeys = "PRAGMA foreign_keys = off"
		_, keysErr := e.conn.Config(sqlite3.DBCONFIG_ENABLE_FKEY, false)
		if err := cmp.Or(ddlErr, dmlErr, keysErr, scratch.AnyCollationNeeded(), scratch.Exec(noForeignKeys)); err != nil {
			return err
		}
		for _, o := range e.schema.Objects {
			if o.Type == "trigger" || o.SQL == "" {
				continue
			}
			// SQLite's own tables fail, as do those of virtual tables. If a
			// statement needs one that failed, its own error will say so.
			if stmt, _, err := scratch.Prepare(o.SQL); err == nil {
				_, _ = stmt.Exec(), stmt.Close()
			}
		}
		return use(&advisor{exam: e, scratch: scratch})
	})
}

func (c costs) steps() int { return len(c.scans) + len(c.sorts) }

// compare puts the cheaper plan first. A search with a sort beats a scan in the right order.
func (c costs) compare(other costs) int {
	return cmp.Or(len(c.scans)-len(other.scans), len(c.sorts)-len(other.sorts), other.constraints-c.constraints)
}

// advise returns indexes that spare sql some scans or sorts, and what remains with them.
func (a *advisor) advise(sql string) (advised []advisedIndex, remaining costs, err error) {
	if remaining, err = a.start(sql); err != nil {
		return nil, remaining, err
	}
	if err := a.scratch.Exec("BEGIN"); err != nil {
		return nil, remaining, err
	}
	defer func() { err = errors.Join(err, a.scratch.Exec("ROLLBACK")) }()
	for remaining.steps() > 0 && len(advised) < maxAdvisedIndexes {
		best, bestCosts := advisedIndex{}, remaining
		for _, t := range a.tables {
			terms, c, err := a.bestIndex(t, remaining)
			if err != nil {
				return nil, remaining, err
			}
			if c.compare(bestCosts) < 0 && (len(c.scans) < len(remaining.scans) || len(c.sorts) < len(remaining.sorts)) {
				best, bestCosts = advisedIndex{t, terms}, c
			}
		}
		if best.table == nil {
			break
		}
		advised, remaining = append(advised, best), bestCosts
		name := a.exam.unusedName("advised" + string(rune('a'+len(advised))))
		if err := a.scratch.Exec(createIndex(best.table, &schema.Index{Name: name, Terms: best.terms})); err != nil {
			return nil, remaining, err
		}
	}
	return advised, remaining, nil
}

// start learns which columns sql reads, with those that it names last, as in WHERE and ORDER BY, first.
func (a *advisor) start(sql string) (costs, error) {
	a.sql, a.tables, a.columns = sql, nil, map[*schema.Table][]*schema.Column{}
	err := a.scratch.SetAuthorizer(func(action sqlite3.AuthorizerActionCode, table, column, _, _ string) sqlite3.AuthorizerReturnCode {
		if t := a.exam.schema.Table(table); t != nil && action == sqlite3.AUTH_READ {
			if !slices.Contains(a.tables, t) {
				a.tables = append(a.tables, t)
			}
			if c := t.Column(column); c != nil && !slices.Contains(a.columns[t], c) {
				a.columns[t] = append(a.columns[t], c)
			}
		}
		return sqlite3.AUTH_OK
	})
	c, planErr := a.exam.costsOf(a.scratch, sql)

	lastMention := map[string]int{}
	for i, token := range sqltext.Tokens(sql) {
		lastMention[schema.Fold(schema.Unquote(token.Text))] = i
	}
	for t, columns := range a.columns {
		slices.SortStableFunc(columns, func(x, y *schema.Column) int {
			return lastMention[schema.Fold(y.Name)] - lastMention[schema.Fold(x.Name)]
		})
		a.columns[t] = columns[:min(len(columns), maxCandidates)]
		slices.Reverse(a.columns[t])
	}
	return c, errors.Join(err, planErr, a.scratch.SetAuthorizer(nil))
}

// bestIndex grows a key for as long as another term improves the plan.
func (a *advisor) bestIndex(t *schema.Table, best costs) (key []schema.Term, _ costs, err error) {
	var candidates []schema.Term
	for _, term := range termsOf(a.columns[t]) {
		candidates = append(candidates, term)
		if schema.HasKeyword(a.sql, "desc") {
			candidates = append(candidates, schema.Term{Column: term.Column, Collation: term.Collation, Descending: true})
		}
		if schema.HasKeyword(a.sql, "nocase") && term.Collation != "NOCASE" {
			candidates = append(candidates, schema.Term{Column: term.Column, Collation: "NOCASE"})
		}
	}
	for improved := true; improved; {
		improved = false
		trials := withOneMore(key, candidates)
		if key == nil { // an order of two terms gains nothing from one
			for _, single := range trials {
				trials = append(trials, withOneMore(single, candidates)...)
			}
		}
		for _, trial := range trials {
			c, err := a.try(t, trial)
			if err != nil {
				return nil, best, err
			}
			if c.compare(best) < 0 {
				key, best, improved = trial, c, true
			}
		}
	}
	return key, best, nil
}

// withOneMore returns key with each candidate at each position, or only at the end of a single term.
func withOneMore(key, candidates []schema.Term) (keys [][]schema.Term) {
	for _, term := range candidates {
		if len(key) == maxAdvisedTerms || slices.ContainsFunc(key, func(k schema.Term) bool { return k.Column == term.Column }) {
			continue
		}
		for i := len(key); i >= 0 && (i > 0 || len(key) != 1); i-- {
			if i > 0 || !term.Descending {
				keys = append(keys, slices.Insert(slices.Clone(key), i, term))
			}
		}
	}
	return keys
}

func (a *advisor) try(t *schema.Table, key []schema.Term) (costs, error) {
	index := &schema.Index{Name: a.exam.unusedName("trial"), Terms: key}
	if err := a.scratch.Exec(createIndex(t, index)); err != nil {
		return costs{}, err
	}
	c, err := a.exam.costsOf(a.scratch, a.sql)
	return c, errors.Join(err, a.scratch.Exec(dropIndex(index)))
}
