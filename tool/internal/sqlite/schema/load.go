package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Load reads the schema of conn's main database.
func Load(conn *sqlite3.Conn) (*Schema, error) {
	s := &Schema{}
	definitions := map[string]string{}
	err := userdb.EachRow(conn, "SELECT type, name, tbl_name, sql FROM sqlite_schema ORDER BY rowid", func(row *sqlite3.Stmt) error {
		o := Object{row.ColumnText(0), row.ColumnText(1), row.ColumnText(2), row.ColumnText(3)}
		s.Objects = append(s.Objects, o)
		if o.Type != "trigger" { // triggers have names of their own
			definitions[o.Name] = o.SQL
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := s.listTables(conn, definitions); err != nil {
		return nil, err
	}
	for _, t := range s.Tables {
		if err := t.loadColumns(conn); err != nil {
			return nil, err
		}
		if err := cmp.Or(t.loadIndexes(conn, definitions), t.loadForeignKeys(conn)); err != nil {
			return nil, err
		}
	}
	for _, t := range s.Tables {
		for _, key := range t.ForeignKeys {
			key.resolve(s.Table(key.ParentName))
		}
	}
	return s, nil
}

var (
	internalTable = regexp.MustCompile(`(?i)^(sqlite_|_litestream_|_litepace_|litepace_count\()`)
	oldFTS        = regexp.MustCompile(`(?i)\busing\s+fts[34]\b`)
	oldFTSTables  = []string{"content", "segments", "segdir", "docsize", "stat"}
)

func (s *Schema) listTables(conn *sqlite3.Conn, definitions map[string]string) error {
	var unknownModules []string
	err := userdb.EachRow(conn, "PRAGMA main.table_list", func(row *sqlite3.Stmt) error {
		switch name, kind := row.ColumnText(1), row.ColumnText(2); {
		case kind == "virtual" && row.ColumnInt(3) == 0:
			unknownModules = append(unknownModules, name)
		case kind == "table" && !internalTable.MatchString(name):
			s.Tables = append(s.Tables, &Table{
				Name: name, SQL: definitions[name], WithoutRowID: row.ColumnBool(4), Strict: row.ColumnBool(5),
			})
		}
		return nil
	})
	// Only its module can say which tables serve a virtual table. Without it, go by their names.
	for _, virtual := range unknownModules {
		s.Tables = slices.DeleteFunc(s.Tables, func(t *Table) bool {
			suffix, found := strings.CutPrefix(t.Name, virtual+"_")
			return found && (!oldFTS.MatchString(definitions[virtual]) || slices.Contains(oldFTSTables, suffix))
		})
	}
	slices.SortFunc(s.Tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	return err
}

// pragma avoids the pragma_ functions, which a table of the same name would hide.
func pragma(conn *sqlite3.Conn, name, subject string, visit func(row *sqlite3.Stmt) error) error {
	return userdb.EachRow(conn, "PRAGMA main."+name+"("+sqlite3.Quote(subject)+")", visit)
}

func (t *Table) loadColumns(conn *sqlite3.Conn) error {
	keyPosition := map[*Column]int{}
	err := pragma(conn, "table_xinfo", t.Name, func(row *sqlite3.Stmt) (err error) {
		c := &Column{
			Name: row.ColumnText(1), Type: row.ColumnText(2), NotNull: row.ColumnBool(3),
			HasDefault: row.ColumnType(4) != sqlite3.NULL, Generated: row.ColumnInt(6) != 0,
		}
		t.Columns = append(t.Columns, c)
		if keyPosition[c] = row.ColumnInt(5); keyPosition[c] > 0 {
			t.PrimaryKey = append(t.PrimaryKey, c)
		}
		_, c.Collation, _, _, _, err = conn.TableColumnMetadata("main", t.Name, c.Name)
		c.Collation = strings.ToUpper(cmp.Or(c.Collation, "binary"))
		return err
	})
	slices.SortFunc(t.PrimaryKey, func(a, b *Column) int { return keyPosition[a] - keyPosition[b] })
	return err
}

func (t *Table) loadIndexes(conn *sqlite3.Conn, definitions map[string]string) error {
	if len(t.PrimaryKey) == 1 {
		t.RowID = t.PrimaryKey[0] // unless an index turns up for it
	}
	err := pragma(conn, "index_list", t.Name, func(row *sqlite3.Stmt) error {
		index := &Index{Name: row.ColumnText(1), SQL: definitions[row.ColumnText(1)], Unique: row.ColumnBool(2)}
		t.Indexes = append(t.Indexes, index)
		if row.ColumnText(3) == "pk" {
			t.RowID = nil
		}
		var expressions []string
		expressions, index.Where = parseIndex(index.SQL)
		return pragma(conn, "index_xinfo", index.Name, func(row *sqlite3.Stmt) error {
			if !row.ColumnBool(5) { // not part of the key
				return nil
			}
			term := Term{Descending: row.ColumnBool(3), Collation: strings.ToUpper(row.ColumnText(4))}
			if column := row.ColumnInt(1); column >= 0 {
				term.Column = t.Columns[column]
			} else if position := row.ColumnInt(0); position < len(expressions) {
				term.Expression = expressions[position]
			}
			index.Terms = append(index.Terms, term)
			return nil
		})
	})
	slices.Reverse(t.Indexes) // SQLite lists the newest first
	return err
}

func (t *Table) loadForeignKeys(conn *sqlite3.Conn) error {
	return pragma(conn, "foreign_key_list", t.Name, func(row *sqlite3.Stmt) error {
		if row.ColumnInt(1) == 0 {
			t.ForeignKeys = slices.Insert(t.ForeignKeys, 0, &ForeignKey{ID: row.ColumnInt(0), ParentName: row.ColumnText(2)})
		}
		key := t.ForeignKeys[0]
		key.Columns = append(key.Columns, t.Column(row.ColumnText(3)))
		if row.ColumnType(4) != sqlite3.NULL {
			key.parentColumnNames = append(key.parentColumnNames, row.ColumnText(4))
		}
		return nil
	})
}

func (k *ForeignKey) resolve(parent *Table) {
	if k.Parent = parent; parent == nil {
		return
	}
	var columns []*Column
	for _, name := range k.parentColumnNames {
		columns = append(columns, parent.Column(name))
	}
	if columns == nil {
		columns = parent.PrimaryKey
	}
	if len(columns) == len(k.Columns) && !slices.Contains(columns, nil) {
		k.ParentColumns = columns
	}
}
