package queryplan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Planner tries indexes on an empty copy of a schema, where they cost nothing to build.
type Planner struct {
	schema *schema.Schema
	// scratch is that copy. In the other, each table is a listener.
	scratch, listening *sqlite3.Conn
	requests           []request
}

// WithPlanner calls use with a planner for s. Without foreignKeys, it leaves out the searches that those cause.
func WithPlanner(ctx context.Context, s *schema.Schema, foreignKeys bool, use func(*Planner) error) error {
	return userdb.With(ctx, ":memory:", func(scratch *sqlite3.Conn) error {
		return userdb.With(ctx, ":memory:", func(listening *sqlite3.Conn) error {
			p := &Planner{schema: s, scratch: scratch, listening: listening}
			_, keysErr := scratch.Config(sqlite3.DBCONFIG_ENABLE_FKEY, foreignKeys)
			if err := cmp.Or(keysErr, scratch.AnyCollationNeeded(), listening.AnyCollationNeeded(), p.listen()); err != nil {
				return err
			}
			// Virtual tables come first, since they make their own tables.
			objects := slices.Clone(s.Objects)
			slices.SortStableFunc(objects, func(a, b schema.Object) int { return creationOrder(a) - creationOrder(b) })
			for _, o := range objects {
				// SQLite's own tables fail, as does whatever exists already. If a statement needs one that failed, its own error will say so.
				create(scratch, o.SQL)
				if o.Type == "table" || o.Type == "view" {
					create(listening, o.SQL)
				}
			}
			return cmp.Or(ctx.Err(), use(p))
		})
	})
}

func creationOrder(o schema.Object) int {
	if o.Virtual() {
		return 0
	}
	return 1
}

func create(conn *sqlite3.Conn, sql string) {
	if stmt, _, err := conn.Prepare(sql); err == nil && stmt != nil {
		_, _ = stmt.Exec(), stmt.Close()
	}
}

// with calls use while the empty copy has the indexes.
func (p *Planner) with(indexes []Candidate, use func() error) (err error) {
	if err := p.scratch.Exec("BEGIN"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.scratch.Exec("ROLLBACK")) }()
	for _, c := range indexes {
		if err := p.scratch.Exec(c.Table.CreateIndex(&schema.Index{Name: c.Key(), Terms: c.Terms})); err != nil {
			return err
		}
	}
	return use()
}

// Tables returns those that q touches.
func (p *Planner) Tables(q Query) (tables []*schema.Table, err error) {
	access, err := AccessOf(p.scratch, q)
	for _, name := range access.Tables {
		if t := p.schema.Table(name); t != nil {
			tables = append(tables, t)
		}
	}
	return tables, err
}

const maxAdvised = 3

// Advise returns indexes that spare q some scans or sorts, and the plan with them. It knows nothing of the data.
func (p *Planner) Advise(q Query) (advised []Candidate, best Plan, err error) {
	planWith := func(indexes []Candidate) (plan Plan, err error) {
		err = p.with(indexes, func() (err error) {
			plan, err = Explain(p.scratch, p.schema, q)
			return err
		})
		return plan, err
	}
	if best, err = planWith(nil); err != nil {
		return nil, best, err
	}
	candidates, err := p.Candidates(q)
	for err == nil && best.Costly() > 0 && len(advised) < maxAdvised {
		before, choice := best, -1
		for i, c := range candidates {
			if c.Covering || slices.ContainsFunc(advised, c.Same) {
				continue
			}
			plan, err := planWith(append(slices.Clip(advised), c))
			if err != nil {
				return nil, before, err
			}
			if plan.compare(best) < 0 && (len(plan.Scans) < len(before.Scans) || len(plan.Sorts) < len(before.Sorts)) {
				best, choice = plan, i
			}
		}
		if choice < 0 {
			break
		}
		advised = append(advised, candidates[choice])
	}
	return advised, best, err
}
