package queryplan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// request is what a statement asks of one table, in one order of its joins.
type request struct {
	table *schema.Table
	// equal and ranged are the terms that it filters by, and order is the one that it wants the rows in.
	equal, ranged, order []schema.Term
	used                 []*schema.Column
}

// listener is a virtual table in an ordinary one's place. SQLite asks a virtual table how it would
// serve each set of constraints, and so tells what an index could do: https://sqlite.org/vtab.html#the_xbestindex_method
type listener struct {
	planner *Planner
	table   *schema.Table
}

func (p *Planner) listen() error {
	declare := func(conn *sqlite3.Conn, _, _, name string, _ ...string) (listener, error) {
		t := p.schema.Table(name)
		var columns []string
		for _, c := range t.Columns {
			columns = append(columns, fmt.Sprintf("%s %s COLLATE %s", schema.Quote(c.Name), c.Affinity(), schema.Quote(c.Collation)))
		}
		return listener{p, t}, conn.DeclareVTab("CREATE TABLE x(" + strings.Join(columns, ", ") + ")")
	}
	//nolint:staticcheck // its successor is a generic method, which needs Go 1.27
	if err := sqlite3.CreateModule(p.listening, "listener", declare, declare); err != nil {
		return err
	}
	for _, t := range p.schema.Tables {
		create(p.listening, "CREATE VIRTUAL TABLE "+schema.Quote(t.Name)+" USING listener")
	}
	return nil
}

func (l listener) BestIndex(info *sqlite3.IndexInfo) error {
	r, claimed := request{table: l.table}, 0
	for i, constraint := range info.Constraint {
		terms, collation := &r.ranged, strings.ToUpper(info.Collation(i))
		switch constraint.Op {
		case sqlite3.INDEX_CONSTRAINT_EQ, sqlite3.INDEX_CONSTRAINT_IS:
			terms = &r.equal
		case sqlite3.INDEX_CONSTRAINT_ISNULL:
			terms, collation = &r.equal, ""
		case sqlite3.INDEX_CONSTRAINT_LIKE:
			collation = "NOCASE"
		case sqlite3.INDEX_CONSTRAINT_GLOB:
			collation = "BINARY"
		case sqlite3.INDEX_CONSTRAINT_GT, sqlite3.INDEX_CONSTRAINT_GE, sqlite3.INDEX_CONSTRAINT_LT, sqlite3.INDEX_CONSTRAINT_LE:
		default:
			continue
		}
		if !constraint.Usable {
			continue
		}
		// Only if a constraint is claimed does SQLite ask again, for the orders of the join that lack it.
		claimed++
		info.ConstraintUsage[i].ArgvIndex = claimed
		if term := l.term(constraint.Column); term.Column != nil {
			if collation != "" {
				term.Collation = collation
			}
			*terms = withTerms(*terms, term)
		}
	}
	for _, by := range info.OrderBy {
		term := l.term(by.Column)
		if term.Column == nil {
			break
		}
		term.Descending = by.Desc
		r.order = append(r.order, term)
	}
	for i, c := range l.table.Columns {
		if info.ColumnsUsed>>min(i, 63)&1 != 0 { // the last bit stands for all later columns
			r.used = append(r.used, c)
		}
	}
	info.EstimatedCost = math.Pow(10, float64(6-min(claimed, 5)))
	l.planner.requests = append(l.planner.requests, r)
	return nil
}

// term has no column for a rowid that has no name.
func (l listener) term(column int) schema.Term {
	c := l.table.RowID
	if column >= 0 {
		c = l.table.Columns[column]
	}
	if c == nil {
		return schema.Term{}
	}
	return schema.Term{Column: c, Collation: c.Collation}
}

func (listener) Open() (sqlite3.VTabCursor, error)      { return nil, errors.ErrUnsupported }
func (listener) Update(...sqlite3.Value) (int64, error) { return 0, errors.ErrUnsupported }
func (listener) Destroy() error                         { return nil }

// withTerms appends those whose values the key does not have yet.
func withTerms(key []schema.Term, terms ...schema.Term) []schema.Term {
	key = slices.Clip(key)
	for _, term := range terms {
		if !slices.ContainsFunc(key, term.SameValues) {
			key = append(key, term)
		}
	}
	return key
}
