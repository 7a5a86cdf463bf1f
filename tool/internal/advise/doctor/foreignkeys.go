package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

var builtInCollations = []string{"BINARY", "NOCASE", "RTRIM"}

func describeKey(t *schema.Table, key *schema.ForeignKey) string {
	return fmt.Sprintf("%s (%s)", quote(t.Name), schema.List(key.Columns))
}

func (e *exam) foreignKeyViolations() error {
	return e.eachTable(func(t *schema.Table) error {
		orphans, err := e.countOrphans(t)
		for _, key := range t.ForeignKeys {
			if n := orphans[key.ID]; n > 0 {
				e.add(Finding{
					Table:   t.Name,
					Problem: fmt.Sprintf("%s has %s with no parent in %s", describeKey(t, key), display.Count(n, "row"), quote(key.ParentName)),
					Remedy: "Insert the missing parents if they should exist. Otherwise the SQL sets the key to NULL or, " +
						"where it cannot be NULL, deletes the rows and those that depend on them.",
					SQL: withoutForeignKeys(e.removeOrphans(t, key, nil)...), ChangesData: true,
				})
			}
		}
		return err
	})
}

// countOrphans counts by the ID of the foreign key.
func (e *exam) countOrphans(t *schema.Table) (map[int]int64, error) {
	orphans := map[int]int64{}
	checkable := slices.DeleteFunc(slices.Clone(t.ForeignKeys), func(key *schema.ForeignKey) bool {
		if slices.ContainsFunc(key.ParentColumns, func(c *schema.Column) bool { return !slices.Contains(builtInCollations, c.Collation) }) {
			e.skip("the parents of %s: their key needs the application's collation", describeKey(t, key))
			return true
		}
		return key.Parent != nil && !hasUniqueParent(key) // brokenForeignKeys reports it
	})
	if len(checkable) == len(t.ForeignKeys) {
		return orphans, userdb.EachRow(e.conn, "PRAGMA main.foreign_key_check("+sqlite3.Quote(t.Name)+")", func(row *sqlite3.Stmt) error {
			orphans[row.ColumnInt(3)]++
			return nil
		})
	}
	// The PRAGMA takes all of a table's keys or none.
	for _, key := range checkable {
		n, err := userdb.Integer(e.conn, "SELECT count(*) FROM "+quote(t.Name)+" WHERE "+orphanCondition(t, key))
		if err != nil {
			return nil, err
		}
		orphans[key.ID] = n
	}
	return orphans, nil
}

func orphanCondition(t *schema.Table, key *schema.ForeignKey) string {
	alias := "parent"
	if schema.SameName(t.Name, alias) {
		alias = "grandparent"
	}
	var conditions, matches []string
	for i, c := range key.Columns {
		conditions = append(conditions, quote(c.Name)+" IS NOT NULL")
		if key.ParentColumns != nil {
			// The plus leaves the comparison to the parent's affinity, as a foreign key does.
			matches = append(matches, fmt.Sprintf("%s.%s = +%s", alias, quote(key.ParentColumns[i].Name), qualified(t, c)))
		}
	}
	if matches != nil {
		conditions = append(conditions, fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS %s WHERE %s)",
			quote(key.ParentName), alias, strings.Join(matches, " AND ")))
	}
	return strings.Join(conditions, " AND ")
}

// removeOrphans returns statements. followed holds the keys that led here, since they can form a cycle.
func (e *exam) removeOrphans(t *schema.Table, key *schema.ForeignKey, followed []*schema.ForeignKey) []string {
	// One NULL is enough to exempt a row from a key of several columns.
	for _, c := range slices.Backward(key.Columns) {
		if canBeNull(t, c) && !c.Generated {
			return []string{fmt.Sprintf("UPDATE %s SET %s = NULL WHERE %s;", quote(t.Name), quote(c.Name), orphanCondition(t, key))}
		}
	}
	return e.deleteRows(t, "FROM "+quote(t.Name)+" WHERE "+orphanCondition(t, key), followed)
}

func canBeNull(t *schema.Table, c *schema.Column) bool {
	return !c.NotNull && !slices.Contains(t.PrimaryKey, c)
}

// deleteRows returns statements that delete from t, and leave no new orphans.
func (e *exam) deleteRows(t *schema.Table, fromWhere string, followed []*schema.ForeignKey) []string {
	const maxDepth = 6 // the paths through a dense schema are too many to follow to their ends
	statements := []string{"DELETE " + fromWhere + ";"}
	for _, child := range e.schema.Tables {
		for _, key := range child.ForeignKeys {
			if key.Parent == t && key.ParentColumns != nil && !slices.Contains(followed, key) && len(followed) < maxDepth {
				statements = append(statements, e.removeOrphans(child, key, append(followed, key))...)
			}
		}
	}
	return statements
}

// hasUniqueParent follows https://sqlite.org/foreignkeys.html#fk_indexes.
func hasUniqueParent(key *schema.ForeignKey) bool {
	columns := key.ParentColumns
	if columns == nil {
		return false
	}
	return slices.Equal(columns, key.Parent.PrimaryKey) || slices.ContainsFunc(key.Parent.Indexes, func(index *schema.Index) bool {
		return index.Unique && index.Where == "" && len(index.Terms) == len(columns) && index.LeadsWith(schema.TermsOf(columns))
	})
}

func (e *exam) brokenForeignKeys() error {
	return e.eachTable(func(t *schema.Table) error {
		for _, key := range t.ForeignKeys {
			f := Finding{
				Table: t.Name, Problem: describeKey(t, key) + " refers to ",
				Remedy: "Create what it refers to, or rebuild the table with the right REFERENCES clause.",
			}
			switch {
			case key.Parent == nil:
				f.Problem += quote(key.ParentName) + ", and there is no such ordinary table"
			case key.ParentColumns == nil:
				f.Problem += "a key that " + quote(key.ParentName) + " does not have"
			case !hasUniqueParent(key):
				f.Problem += fmt.Sprintf("%s (%s), which is not unique", quote(key.ParentName), schema.List(key.ParentColumns))
				f.Remedy = "The SQL fails if the parent has duplicates."
				f.Risk = "a unique index refuses duplicates that the application may write"
				f.SQL = e.propose(key.Parent, &schema.Index{Unique: true, Terms: schema.TermsOf(key.ParentColumns)})
			default:
				continue
			}
			e.add(f)
		}
		return nil
	})
}

func (e *exam) unindexedForeignKeys() error {
	return e.eachTable(func(t *schema.Table) error {
		for _, key := range t.ForeignKeys {
			if key.ParentColumns == nil || slices.Contains(key.Columns, t.RowID) {
				continue
			}
			wanted := key.ChildTerms()
			if !slices.ContainsFunc(t.Indexes, func(index *schema.Index) bool { return index.LeadsWith(wanted) && e.holdsAllKeys(t, index, key) }) {
				e.add(Finding{
					Table: t.Name, Problem: fmt.Sprintf("%s refers to %s and has no index", describeKey(t, key), quote(key.ParentName)),
					SQL: e.propose(t, &schema.Index{Terms: wanted}),
				})
			}
		}
		return nil
	})
}

// holdsAllKeys asks SQLite whether a partial index can serve a search by key,
// as one WHERE key IS NOT NULL can.
func (e *exam) holdsAllKeys(t *schema.Table, index *schema.Index, key *schema.ForeignKey) bool {
	if index.Where == "" {
		return true
	}
	query := fmt.Sprintf("SELECT 1 FROM %s INDEXED BY %s WHERE true", quote(t.Name), quote(index.Name))
	for _, c := range key.Columns {
		query += " AND " + quote(c.Name) + " = ?"
	}
	_, err := queryplan.Explain(e.conn, e.schema, queryplan.Query{SQL: query})
	return err == nil
}
