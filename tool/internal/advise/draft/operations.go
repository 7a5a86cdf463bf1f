package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// operation is an [[operation]] table.
type operation struct {
	Name   string          `toml:"name"`
	Weight int             `toml:"weight"`
	SQL    string          `toml:"sql"`
	Args   []generate.Spec `toml:"args,inline,omitempty"`
	Expect *expectation    `toml:"expect,inline,omitempty"`
}

type expectation struct {
	Rows int `toml:"rows"`
}

// About four calls in five read.
const (
	lookupWeight = 6
	searchWeight = 2
	writeWeight  = 1
)

// operationsOn returns what an application typically does with a table, without arguments.
func operationsOn(t *schema.Table, hasRows bool) (operations []operation) {
	table, one := schema.Quote(t.Name), &expectation{Rows: 1}
	key := t.PrimaryKey
	if key == nil && t.Column("rowid") == nil {
		key = []*schema.Column{{Name: "rowid"}}
	}
	if hasRows && key != nil {
		operations = append(operations, operation{
			Name: "get " + t.Name, Weight: lookupWeight, SQL: fmt.Sprintf("SELECT * FROM %s WHERE %s", table, equal(key)), Expect: one,
		})
	}
	for _, columns := range searchKeys(t) {
		if hasRows {
			operations = append(operations, operation{
				Name: fmt.Sprintf("find %s by %s", t.Name, strings.Join(schema.Names(columns), ", ")), Weight: searchWeight,
				SQL: fmt.Sprintf("SELECT * FROM %s WHERE %s LIMIT 20", table, equal(columns)),
			})
		}
	}
	operations = append(operations, operation{Name: "add " + t.Name, Weight: writeWeight, SQL: insert(t)})
	if column := changeable(t); hasRows && key != nil && column != nil {
		operations = append(operations, operation{
			Name: "update " + t.Name, Weight: writeWeight,
			SQL: fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s", table, schema.Quote(column.Name), equal(key)),
		})
	}
	return operations
}

func equal(columns []*schema.Column) string {
	var terms []string
	for _, c := range columns {
		terms = append(terms, schema.Quote(c.Name)+" = ?")
	}
	return strings.Join(terms, " AND ")
}

// searchKeys returns the columns that each index is there to search by:
// all of a unique one, and the first of any other, whose later ones usually sort.
func searchKeys(t *schema.Table) (keys [][]*schema.Column) {
	for _, index := range t.Indexes {
		var columns []*schema.Column
		for _, term := range index.Terms {
			if term.Column == nil || columns != nil && !index.Unique {
				break
			}
			columns = append(columns, term.Column)
		}
		same := func(other []*schema.Column) bool { return slices.Equal(other, columns) }
		if columns != nil && index.Where == "" && !same(t.PrimaryKey) && !slices.ContainsFunc(keys, same) {
			keys = append(keys, columns)
		}
	}
	return keys
}

func insert(t *schema.Table) string {
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool { return c.Generated || c == t.RowID })
	if len(columns) == 0 {
		return fmt.Sprintf("INSERT INTO %s DEFAULT VALUES", schema.Quote(t.Name))
	}
	// A key made of other tables' keys, as in a table of links, cannot be new each time.
	conflict := ""
	if slices.ContainsFunc(t.Indexes, func(index *schema.Index) bool {
		return index.Unique && !slices.ContainsFunc(index.Terms, func(term schema.Term) bool { return !refers(t, term.Column) })
	}) {
		conflict = " ON CONFLICT DO NOTHING"
	}
	return fmt.Sprintf("INSERT INTO %s(%s) VALUES (?%s)%s", schema.Quote(t.Name), schema.List(columns), strings.Repeat(", ?", len(columns)-1), conflict)
}

func refers(t *schema.Table, c *schema.Column) bool {
	return slices.ContainsFunc(t.ForeignKeys, func(key *schema.ForeignKey) bool { return slices.Contains(key.Columns, c) })
}

// changeable returns the last column that no key or index has, so that changing it spoils no search.
func changeable(t *schema.Table) *schema.Column {
	for _, c := range slices.Backward(t.Columns) {
		indexed := slices.ContainsFunc(t.Indexes, func(index *schema.Index) bool {
			return slices.ContainsFunc(index.Terms, func(term schema.Term) bool { return term.Column == c })
		})
		if !indexed && !c.Generated && c != t.RowID && !refers(t, c) {
			return c
		}
	}
	return nil
}
