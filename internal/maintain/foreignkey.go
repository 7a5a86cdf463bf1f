package maintain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/sqltext"
)

// foreignKey is one of the main database: https://sqlite.org/foreignkeys.html
type foreignKey struct {
	child, parent string
	from, to      []string // to is empty for the parent's primary key
	plainRowID    bool     // the child surely has rowids, under the name _rowid_
}

func (k foreignKey) equal(other foreignKey) bool {
	return k.child == other.child && k.parent == other.parent && slices.Equal(k.from, other.from) && slices.Equal(k.to, other.to)
}

const listKeys = `
	SELECT t.name, k."table", k.seq, k."from", k."to", t.sql NOT LIKE '%rowid%'
	FROM main.sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k
	WHERE t.type = 'table' AND t.sql LIKE '%references%'
	ORDER BY t.name, k.id, k.seq`

func foreignKeys(c *conn.Conn) (keys []foreignKey, err error) {
	rows, err := c.Inspect(listKeys)
	for _, row := range rows {
		if row[2] == "0" {
			keys = append(keys, foreignKey{child: row[0], parent: row[1], plainRowID: row[5] == "1"})
		}
		key := &keys[len(keys)-1]
		if key.from = append(key.from, row[3]); row[4] != "" {
			key.to = append(key.to, row[4])
		}
	}
	return keys, err
}

// isMismatch recognises a key whose parent columns are missing or not unique.
func isMismatch(err error) bool {
	return err != nil && strings.Contains(err.Error(), "foreign key mismatch")
}

// orphan is a row that has no parent.
type orphan struct {
	row    string // may be empty
	values string
}

// orphans returns up to limit of the orphans among the rows that meet a condition. A negative limit is none.
func (k foreignKey) orphans(c *conn.Conn, condition string, limit int) ([]orphan, error) {
	child := sqltext.Quote(k.child)
	if _, err := c.Inspect("EXPLAIN PRAGMA main.foreign_key_check(" + child + ")"); err != nil {
		return nil, err
	}
	parentColumns, err := k.parentColumns(c)
	if err != nil {
		return nil, err
	}
	conditions, row := []string{condition}, "''"
	var values, matches []string
	for i, name := range k.from {
		column := "c." + sqltext.Quote(name)
		conditions = append(conditions, column+" IS NOT NULL")
		// A rebuilt column may hold the same number as another type.
		values = append(values, fmt.Sprintf("hex(iif(typeof(%[1]s) = 'real' AND %[1]s = round(%[1]s), CAST(%[1]s AS INTEGER), %[1]s))", column))
		if parentColumns != nil {
			// The plus leaves the affinity and the collation to the parent.
			matches = append(matches, "p."+parentColumns[i]+" = +"+column)
		}
	}
	if matches != nil {
		conditions = append(conditions, "NOT EXISTS (SELECT 1 FROM main."+sqltext.Quote(k.parent)+" p WHERE "+strings.Join(matches, " AND ")+")")
	}
	if k.plainRowID {
		row = "'row ' || c._rowid_"
	}
	rows, err := c.Inspect(fmt.Sprintf("SELECT %s, %s FROM main.%s c WHERE %s LIMIT %d",
		row, strings.Join(values, " || ' ' || "), child, strings.Join(conditions, " AND "), limit))
	orphans := make([]orphan, len(rows))
	for i, row := range rows {
		orphans[i] = orphan{row[0], row[1]}
	}
	return orphans, err
}

// primaryKey has the collations of the key's index, which may differ from those of the columns.
const primaryKey = `
	SELECT t.name, x.coll FROM pragma_table_xinfo(?1, 'main') t
	LEFT JOIN pragma_index_xinfo((SELECT name FROM pragma_index_list(?1, 'main') WHERE origin = 'pk'), 'main') x ON x.key AND x.cid = t.cid
	WHERE t.pk ORDER BY t.pk`

// parentColumns returns SQL for each, or nil if there is no such table.
func (k foreignKey) parentColumns(c *conn.Conn) (columns []string, err error) {
	if len(k.to) > 0 {
		if found, err := c.Inspect("SELECT 1 FROM pragma_table_xinfo(?, 'main') LIMIT 1", k.parent); len(found) == 0 {
			return nil, err
		}
		for _, name := range k.to {
			columns = append(columns, sqltext.Quote(name))
		}
		return columns, nil
	}
	rows, err := c.Inspect(primaryKey, k.parent)
	for _, row := range rows {
		column := sqltext.Quote(row[0])
		if row[1] != "" {
			column += " COLLATE " + sqltext.Quote(row[1])
		}
		columns = append(columns, column)
	}
	return columns, err
}
