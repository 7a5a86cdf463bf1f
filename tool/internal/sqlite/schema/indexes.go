package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// TermsOf returns the key that holds the columns as they are.
func TermsOf(columns []*Column) (terms []Term) {
	for _, c := range columns {
		terms = append(terms, Term{Column: c, Collation: c.Collation})
	}
	return terms
}

// ChildTerms returns the key by which SQLite looks for a parent's children, which has the parent's collations.
func (k *ForeignKey) ChildTerms() []Term {
	terms := TermsOf(k.Columns)
	for i, parent := range k.ParentColumns {
		if parent != k.Parent.RowID {
			terms[i].Collation = parent.Collation
		}
	}
	return terms
}

// SameValues ignores the direction.
func (t Term) SameValues(other Term) bool {
	return t.Column == other.Column && t.Expression == other.Expression && t.Collation == other.Collation
}

// LeadsWith reports whether the index narrows a search by the wanted terms as far as any could.
func (index *Index) LeadsWith(wanted []Term) bool {
	if len(index.Terms) < len(wanted) && !index.Unique {
		return false
	}
	for _, term := range index.Terms[:min(len(wanted), len(index.Terms))] {
		if !slices.ContainsFunc(wanted, term.SameValues) {
			return false
		}
	}
	return true
}

// Covers reports whether the index serves the searches, orders and constraint of narrow.
func (index *Index) Covers(narrow *Index) bool {
	if index.Where != narrow.Where || len(index.Terms) < len(narrow.Terms) {
		return false
	}
	if narrow.Unique && (!index.Unique || len(index.Terms) > len(narrow.Terms)) {
		return false
	}
	backwards := index.Terms[0].Descending != narrow.Terms[0].Descending
	return slices.EqualFunc(index.Terms[:len(narrow.Terms)], narrow.Terms, func(w, n Term) bool {
		return w.SameValues(n) && (w.Descending != n.Descending) == backwards
	})
}

// ListTerms spells a key as CREATE INDEX takes it.
func ListTerms(terms []Term) string {
	texts := make([]string, len(terms))
	for i, term := range terms {
		if texts[i] = term.Expression; term.Column != nil {
			if texts[i] = Quote(term.Column.Name); term.Collation != term.Column.Collation {
				texts[i] += " COLLATE " + Quote(term.Collation)
			}
		}
		if term.Descending {
			texts[i] += " DESC"
		}
	}
	return strings.Join(texts, ", ")
}

// CreateIndex returns the statement that adds a proposed index to t.
func (t *Table) CreateIndex(index *Index) string {
	kind := "INDEX"
	if index.Unique {
		kind = "UNIQUE INDEX"
	}
	return fmt.Sprintf("CREATE %s IF NOT EXISTS %s ON %s (%s);", kind, Quote(index.Name), Quote(t.Name), ListTerms(index.Terms))
}

var notInName = regexp.MustCompile(`[^\pL\pN_]+`)

// ReserveIndexName returns a new name for an index of t with these terms.
func (s *Schema) ReserveIndexName(t *Table, terms []Term) string {
	name := t.Name
	for _, term := range terms {
		if term.Column != nil {
			name += "_" + term.Column.Name
		} else {
			name += "_" + strings.TrimRight(term.Expression, `)'"`)
		}
	}
	name = s.UnusedName(notInName.ReplaceAllString(name, "_") + "_idx")
	s.Objects = append(s.Objects, Object{Name: name})
	return name
}

// UnusedName returns name, with a number if the schema has it already.
func (s *Schema) UnusedName(name string) string {
	candidate := name
	for n := 2; slices.ContainsFunc(s.Objects, func(o Object) bool { return SameName(o.Name, candidate) }); n++ {
		candidate = fmt.Sprintf("%s_%d", name, n)
	}
	return candidate
}
