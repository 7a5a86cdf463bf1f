package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

func (e *exam) redundantIndexes() error {
	return e.eachTable(func(t *schema.Table) error {
		kept := slices.Clone(t.Indexes)
		if t.RowID != nil {
			kept = append(kept, &schema.Index{Unique: true, Terms: schema.TermsOf(t.PrimaryKey)})
		}
		coveredBy := func(index *schema.Index) int {
			return slices.IndexFunc(kept, func(other *schema.Index) bool { return other != index && other.Covers(index) })
		}
		var redundant []*schema.Index
		for _, index := range slices.Backward(t.Indexes) { // of two twins, the older stays
			if e.droppable(index) && coveredBy(index) >= 0 {
				redundant = append(redundant, index)
				kept = slices.DeleteFunc(kept, func(other *schema.Index) bool { return other == index })
			}
		}
		for _, index := range slices.Backward(redundant) {
			wide, other := kept[coveredBy(index)], "the primary key or a UNIQUE constraint"
			if wide.SQL != "" {
				other = quote(wide.Name)
			}
			e.add(Finding{
				Table: t.Name, Problem: fmt.Sprintf("%s on %s is covered by %s", quote(index.Name), quote(t.Name), other),
				Remedy: "Keep it if a query names it, or relies on it for rows in rowid order.",
				SQL:    dropIndex(index), Risk: "a query or a migration may name the index",
			})
		}
		return nil
	})
}

func dropIndex(index *schema.Index) string { return "DROP INDEX IF EXISTS " + quote(index.Name) + ";" }

// droppable is false for a constraint's index, and for one that a view or trigger may name.
func (e *exam) droppable(index *schema.Index) bool {
	return index.SQL != "" && !slices.ContainsFunc(e.schema.Objects, func(o schema.Object) bool {
		return (o.Type == "view" || o.Type == "trigger") &&
			strings.Contains(schema.Fold(o.SQL), schema.Fold(index.Name)) && schema.HasKeyword(o.SQL, "indexed")
	})
}

// propose returns the SQL that adds an index to t. It drops the earlier proposals that this makes
// redundant. Only a unique index, whose SQL is never in the default script, also replaces the file's own.
func (e *exam) propose(t *schema.Table, index *schema.Index) string {
	serves := func(earlier *schema.Index) bool { return earlier.Covers(index) && earlier.Unique == index.Unique }
	if i := slices.IndexFunc(e.proposed[t], serves); i >= 0 {
		return e.proposed[t][i].SQL
	}
	index.Name = e.schema.ReserveIndexName(t, index.Terms)
	statements := []string{t.CreateIndex(index), "ANALYZE " + quote(index.Name) + ";"}
	replaceable := e.proposed[t]
	if index.Unique {
		replaceable = slices.Concat(t.Indexes, replaceable)
	}
	for _, old := range replaceable {
		if index.Covers(old) && e.droppable(old) {
			statements = append(statements, dropIndex(old))
		}
	}
	index.SQL = lines(statements...)
	e.proposed[t] = append(slices.DeleteFunc(e.proposed[t], func(old *schema.Index) bool { return index.Covers(old) }), index)
	return index.SQL
}
