// Package guess chooses generators for a statement's parameters from the schema
// and the data: values that are there for a search, and for a write, values
// that keep to the constraints.
package guess

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// maxParameters bounds the work, which grows with their square.
const maxParameters = 2000

// Guesser guesses for one database.
type Guesser struct {
	Schema *schema.Schema

	conn     *sqlite3.Conn
	examples map[string]any
	err      error // the first that a look at the data met
}

// New returns a guesser for conn's database.
func New(conn *sqlite3.Conn) (*Guesser, error) {
	s, err := schema.Load(conn)
	return &Guesser{Schema: s, conn: conn, examples: map[string]any{}}, err
}

// Arguments returns a generator for each argument of sql that is wanted, or for all if wanted is nil.
func (g *Guesser) Arguments(sql string, wanted []bool) ([]generate.Spec, error) {
	s, parameters := newStatement(sql, g.Schema), sqltext.Parameters(sql)
	if len(parameters) > maxParameters {
		return nil, fmt.Errorf("guess takes statements of up to %d parameters", maxParameters)
	}
	var roles []role
	for _, p := range slices.Backward(parameters) { // the first use of an argument decides
		for len(roles) <= p.Argument {
			roles = append(roles, role{fixed: smallNumber})
		}
		roles[p.Argument] = s.roleOf(slices.Index(s.tokens, p.Token))
	}
	// An upsert is there to meet rows that exist.
	upserts := schema.HasKeyword(sql, "conflict") && schema.HasKeyword(sql, "update")

	specs := make([]generate.Spec, len(roles))
	sampled := map[string][]string{} // by table, the columns taken from its present row
	for i, r := range roles {
		if wanted != nil && (i >= len(wanted) || !wanted[i]) {
			clear(sampled) // the user's own generator may choose another row
			continue
		}
		specs[i] = g.spec(r, roles, upserts)
		if table, column := specs[i].Column(); specs[i].From != "" {
			// A column that comes again begins the next row of an insert, or the next value of a list.
			if slices.Contains(sampled[table], column) {
				sampled[table] = nil
			}
			specs[i].SameRow, sampled[table] = len(sampled[table]) > 0, append(sampled[table], column)
		}
	}
	return specs, g.err
}

func (g *Guesser) spec(r role, all []role, upserts bool) generate.Spec {
	if r.column == nil {
		return r.fixed
	}
	example := g.example(r.table, r.column)
	if r.written {
		if parent, column := parentOf(r.table, r.column); column != nil && g.example(parent, column) != nil {
			return generate.Spec{From: parent.Name + "." + column.Name}
		} else if column != nil && !r.column.NotNull {
			return generate.Spec{Null: true}
		}
		if mustBeNew(r, all) && (!upserts || example == nil) {
			return fresh(r, example)
		}
	}
	if example != nil {
		return generate.Spec{From: r.table.Name + "." + r.column.Name}
	}
	if r.written && !r.column.NotNull && g.HasRows(r.table) {
		return generate.Spec{Null: true} // as in every other row
	}
	return typed(r.column)
}

// HasRows reports whether t has any.
func (g *Guesser) HasRows(t *schema.Table) bool {
	n, err := userdb.Integer(g.conn, "SELECT 1 FROM "+schema.Quote(t.Name)+" LIMIT 1")
	g.err = cmp.Or(g.err, err)
	return n > 0
}

// example returns one of a column's values, or nil if from cannot sample any.
func (g *Guesser) example(t *schema.Table, c *schema.Column) any {
	query := fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL LIMIT 1", schema.Quote(c.Name), schema.Quote(t.Name))
	if _, known := g.examples[query]; !known && c.Name != "" && !strings.Contains(c.Name, ".") {
		row := make([]any, 1)
		g.err = cmp.Or(g.err, userdb.EachRow(g.conn, query, func(stmt *sqlite3.Stmt) error { return stmt.Columns(row...) }))
		g.examples[query] = row[0]
	}
	return g.examples[query]
}

func parentOf(t *schema.Table, c *schema.Column) (*schema.Table, *schema.Column) {
	for _, key := range t.ForeignKeys {
		if i := slices.Index(key.Columns, c); i >= 0 && key.ParentColumns != nil {
			return key.Parent, key.ParentColumns[i]
		}
	}
	return nil, nil
}

// mustBeNew is true for one column of each unique key: the last that is written and refers to no parent.
func mustBeNew(r role, all []role) bool {
	return r.column == r.table.RowID || slices.ContainsFunc(r.table.Indexes, func(index *schema.Index) bool {
		for _, term := range slices.Backward(index.Terms) {
			for _, other := range all {
				inTerm := other.column != nil && (term.Column == other.column ||
					slices.Contains(strings.Fields(term.Expression), schema.Fold(other.column.Name)))
				if parent, _ := parentOf(r.table, other.column); inTerm && other.written && other.table == r.table && parent == nil {
					return index.Unique && other.column == r.column
				}
			}
		}
		return false
	})
}

// fresh returns values that are like the example, and that never repeat.
func fresh(r role, example any) generate.Spec {
	const unique = 16
	text, isText := example.(string)
	blob, isBlob := example.([]byte)
	_, isInteger := example.(int64)
	switch affinity := r.column.Affinity(); {
	case (isInteger || example == nil && affinity == schema.Integer) && !strings.Contains(r.column.Name, "."):
		return generate.Spec{After: r.table.Name + "." + r.column.Name}
	case isText && len(text) == len(uuid.Nil.String()) && uuid.Validate(text) == nil:
		return generate.Spec{UUID: uuidVersion(uuid.MustParse(text)), Format: "text"}
	case isBlob && len(blob) == len(uuid.Nil):
		return generate.Spec{UUID: uuidVersion(uuid.UUID(blob))}
	case isBlob || example == nil && r.column.TypeHas("BLOB"):
		n := int64(min(max(len(blob), unique), 1024))
		return generate.Spec{Blob: generate.Length{n, n}}
	case isText || example == nil && affinity != schema.Real && affinity != schema.Integer:
		n := int64(min(max(len(text), unique), 1024))
		return generate.Spec{Text: generate.Length{n, n}}
	}
	return generate.Spec{Int: []int64{1 << 32, 1 << 52}}
}

func uuidVersion(example uuid.UUID) string {
	if example.Version() == 7 {
		return "v7"
	}
	return "v4"
}

// typed goes by the declaration alone.
func typed(c *schema.Column) generate.Spec {
	switch affinity := c.Affinity(); {
	case c.NamesTime() && affinity == schema.Integer:
		return generate.Spec{Now: "unix"}
	case c.NamesTime() && affinity != schema.Real && !c.TypeHas("BLOB"):
		return generate.Spec{Now: "datetime"}
	case c.TypeHas("BOOL"):
		return generate.Spec{Int: []int64{0, 1}}
	case c.TypeHas("JSON"):
		return generate.Spec{Value: "{}"}
	case c.TypeHas("BLOB"):
		return generate.Spec{Blob: generate.Length{16, 64}}
	case affinity == schema.Text:
		return generate.Spec{Text: generate.Length{8, 24}}
	case affinity == schema.Real:
		return generate.Spec{Real: []float64{1, 100}}
	}
	return generate.Spec{Int: []int64{1, 100}}
}
