package queryplan

import (
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// Candidate is an index that the schema does not have.
type Candidate struct {
	Table *schema.Table
	Terms []schema.Term
	// Covering says that its last terms only spare the statement a visit to the table.
	Covering bool
}

// Key spells the table and the terms, and so tells candidates apart.
func (c Candidate) Key() string {
	return schema.Quote(c.Table.Name) + " (" + schema.ListTerms(c.Terms) + ")"
}

// Same reports whether the two are one index.
func (c Candidate) Same(other Candidate) bool {
	return c.Table == other.Table && slices.Equal(c.Terms, other.Terms)
}

const (
	maxKeyTerms      = 5
	maxCoveringTerms = 7
	// maxCandidates bounds the work for a statement with very many joins or conditions.
	maxCandidates = 120
)

// Candidates returns the indexes that the planner would consider for q's filters, joins, ordering and grouping.
// For each table, the narrower come first.
func (p *Planner) Candidates(q Query) ([]Candidate, error) {
	requests, err := p.requestsOf(q.SQL)
	if err != nil {
		return nil, err
	}
	var all []Candidate
	for _, r := range requests {
		for _, c := range r.candidates() {
			if len(all) < maxCandidates && !c.exists() && !slices.ContainsFunc(all, c.Same) {
				all = append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Candidate) int { return len(a.Terms) - len(b.Terms) })
	// An expression may be one that no index can hold.
	if all, err = p.keep(all, func(c Candidate) (bool, error) { return true, p.with([]Candidate{c}, func() error { return nil }) }); err != nil {
		return nil, err
	}
	return p.keep(all, func(c Candidate) (bool, error) {
		if used, err := p.uses(q, c, nil); used || err != nil {
			return used, err
		}
		// An index for a join may serve only once the other tables have theirs.
		return p.uses(q, c, slices.DeleteFunc(slices.Clone(all), func(other Candidate) bool { return other.Table == c.Table || other.Covering }))
	})
}

// keep takes an error in SQL for a no.
func (p *Planner) keep(candidates []Candidate, wanted func(Candidate) (bool, error)) (kept []Candidate, _ error) {
	for _, c := range candidates {
		if ok, err := wanted(c); err != nil && !errors.Is(err, sqlite3.ERROR) {
			return nil, err
		} else if ok && err == nil {
			kept = append(kept, c)
		}
	}
	return kept, nil
}

func (p *Planner) uses(q Query, c Candidate, others []Candidate) (used bool, err error) {
	err = p.with(append(others, c), func() error {
		access, err := AccessOf(p.scratch, q)
		used = slices.Contains(access.Reads, c.Key())
		return err
	})
	return used, err
}

func (r request) candidates() (candidates []Candidate) {
	if r.findsOneRow() {
		return nil
	}
	keys := [][]schema.Term{r.equal}
	for _, term := range r.ranged {
		keys = append(keys, withTerms(r.equal, term))
		if len(r.order) > 0 && r.order[0].SameValues(term) {
			keys = keys[:len(keys)-1] // the key for the order serves the range too
		}
	}
	if len(r.order) > 0 {
		// SQLite walks an index either way. But only one in the statement's own direction leaves ties in the order of the table.
		if r.order[0].Descending {
			keys = append(keys, withTerms(r.equal, reversed(r.order)...))
		}
		keys = append(keys, withTerms(r.equal, r.order...))
	}
	for _, term := range r.equal { // which more statements can share
		candidates = append(candidates, Candidate{Table: r.table, Terms: []schema.Term{term}})
	}
	for _, key := range keys {
		if key = r.withoutRowID(key); len(key) > 0 {
			candidates = append(candidates, Candidate{Table: r.table, Terms: key[:min(len(key), maxKeyTerms)]})
		}
	}
	for i, key := range keys {
		if len(r.order) > 0 && r.order[0].Descending && i == len(keys)-1 {
			break // the columns that follow decide the ties
		}
		wide := key
		for _, c := range r.used {
			if c != r.table.RowID && !slices.ContainsFunc(key, func(t schema.Term) bool { return t.Column == c }) {
				wide = withTerms(wide, schema.Term{Column: c, Collation: c.Collation})
			}
		}
		if len(wide) > len(key) && len(wide) <= maxCoveringTerms {
			candidates = append(candidates, Candidate{Table: r.table, Terms: wide, Covering: true})
		}
	}
	return candidates
}

// withoutRowID drops a last term that every index ends with anyway.
func (r request) withoutRowID(key []schema.Term) []schema.Term {
	last := len(key) - 1
	if last < 0 || key[last].Column == nil || key[last].Column != r.table.RowID {
		return key
	}
	if key[last].Descending {
		return key // unless the reversed key serves, it takes the rowid itself
	}
	return key[:last]
}

func reversed(order []schema.Term) []schema.Term {
	order = slices.Clone(order)
	for i := range order {
		order[i].Descending = !order[i].Descending
	}
	return order
}

func (r request) findsOneRow() bool {
	lacks := func(term schema.Term) bool { return !slices.ContainsFunc(r.equal, term.SameValues) }
	return r.table.RowID != nil && slices.ContainsFunc(r.equal, func(t schema.Term) bool { return t.Column == r.table.RowID }) ||
		slices.ContainsFunc(r.table.Indexes, func(index *schema.Index) bool {
			return index.Unique && index.Where == "" && !slices.ContainsFunc(index.Terms, lacks)
		})
}

// exists reports whether the table itself, or one of its indexes, does c's work.
func (c Candidate) exists() bool {
	return c.Terms[0].Column != nil && c.Terms[0].Column == c.Table.RowID ||
		slices.ContainsFunc(c.Table.Indexes, func(index *schema.Index) bool { return index.Covers(&schema.Index{Terms: c.Terms}) })
}
