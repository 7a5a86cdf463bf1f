package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

func termsOf(columns []*schema.Column) (terms []schema.Term) {
	for _, c := range columns {
		terms = append(terms, schema.Term{Column: c, Collation: c.Collation})
	}
	return terms
}

func sameValues(a, b schema.Term) bool {
	return a.Column == b.Column && a.Expression == b.Expression && a.Collation == b.Collation
}

// leadsWith reports whether index narrows a search by the wanted terms as far as any could.
func leadsWith(index *schema.Index, wanted []schema.Term) bool {
	if len(index.Terms) < len(wanted) && !index.Unique {
		return false
	}
	for _, term := range index.Terms[:min(len(wanted), len(index.Terms))] {
		if !slices.ContainsFunc(wanted, func(w schema.Term) bool { return sameValues(w, term) }) {
			return false
		}
	}
	return true
}

// covers reports whether wide serves the searches, orders and constraint of narrow.
func covers(wide, narrow *schema.Index) bool {
	if wide.Where != narrow.Where || len(wide.Terms) < len(narrow.Terms) {
		return false
	}
	if narrow.Unique && (!wide.Unique || len(wide.Terms) > len(narrow.Terms)) {
		return false
	}
	backwards := wide.Terms[0].Descending != narrow.Terms[0].Descending
	return slices.EqualFunc(wide.Terms[:len(narrow.Terms)], narrow.Terms, func(w, n schema.Term) bool {
		return sameValues(w, n) && (w.Descending != n.Descending) == backwards
	})
}

func (e *exam) redundantIndexes() error {
	return e.eachTable(func(t *schema.Table) error {
		kept := slices.Clone(t.Indexes)
		if t.RowID != nil {
			kept = append(kept, &schema.Index{Unique: true, Terms: termsOf(t.PrimaryKey)})
		}
		coveredBy := func(index *schema.Index) int {
			return slices.IndexFunc(kept, func(other *schema.Index) bool { return other != index && covers(other, index) })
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

var notInName = regexp.MustCompile(`[^\pL\pN_]+`)

// propose returns the SQL that adds an index to t. It drops the earlier proposals that this makes
// redundant. Only a unique index, whose SQL is never in the default script, also replaces the file's own.
func (e *exam) propose(t *schema.Table, index *schema.Index) string {
	serves := func(earlier *schema.Index) bool { return covers(earlier, index) && earlier.Unique == index.Unique }
	if i := slices.IndexFunc(e.proposed[t], serves); i >= 0 {
		return e.proposed[t][i].SQL
	}
	name := t.Name
	for _, term := range index.Terms {
		name += "_" + term.Column.Name
	}
	index.Name = e.unusedName(notInName.ReplaceAllString(name, "_") + "_idx")
	e.schema.Objects = append(e.schema.Objects, schema.Object{Name: index.Name})

	statements := []string{createIndex(t, index), "ANALYZE " + quote(index.Name) + ";"}
	replaceable := e.proposed[t]
	if index.Unique {
		replaceable = slices.Concat(t.Indexes, replaceable)
	}
	for _, old := range replaceable {
		if covers(index, old) && e.droppable(old) {
			statements = append(statements, dropIndex(old))
		}
	}
	index.SQL = lines(statements...)
	e.proposed[t] = append(slices.DeleteFunc(e.proposed[t], func(old *schema.Index) bool { return covers(index, old) }), index)
	return index.SQL
}

func createIndex(t *schema.Table, index *schema.Index) string {
	terms := make([]string, len(index.Terms))
	for i, term := range index.Terms {
		terms[i] = quote(term.Column.Name)
		if term.Collation != term.Column.Collation {
			terms[i] += " COLLATE " + quote(term.Collation)
		}
		if term.Descending {
			terms[i] += " DESC"
		}
	}
	kind := "INDEX"
	if index.Unique {
		kind = "UNIQUE INDEX"
	}
	return fmt.Sprintf("CREATE %s IF NOT EXISTS %s ON %s (%s);", kind, quote(index.Name), quote(t.Name), strings.Join(terms, ", "))
}
