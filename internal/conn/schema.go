package conn

import (
	"strings"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/sqltext"
)

// childKeys lists the foreign keys through which deleting from a table changes
// another one, each with the condition that finds the rows which use it.
const childKeys = `
	SELECT t.name, group_concat(format('"%w" IS NOT NULL', k."from"), ' AND ')
	FROM main.sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k
	WHERE t.type = 'table' AND t.name <> ?1 COLLATE NOCASE AND k."table" = ?1 COLLATE NOCASE
		AND k.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT')
	GROUP BY t.name, k.id`

// checkDrop refuses a DROP TABLE whose implicit DELETE would silently change other tables.
func (s *Stmt) checkDrop() error {
	if s.drops == "" || s.c.role == Maintainer || s.c.role == Plain {
		return nil
	}
	if enforced, err := s.c.pragma("foreign_keys"); err != nil || enforced == "0" {
		return err
	}
	keys, err := s.c.Inspect(childKeys, s.drops)
	if err != nil {
		return err
	}
	for _, key := range keys {
		child, condition := key[0], key[1]
		rows, err := s.c.Inspect("SELECT 1 FROM main." + sqltext.Quote(child) + " WHERE " + condition + " LIMIT 1")
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return dberr.New(dberr.Auth, s.SQL, "dropping table %s would delete or change rows of %s through a foreign key; "+
				"run migrations inside Maintain, which keeps them", s.drops, child)
		}
	}
	return nil
}

// TableColumn describes a column of a table.
type TableColumn struct {
	Name      string
	Key       bool // part of the primary key
	RowID     bool // an INTEGER PRIMARY KEY, which SQLite assigns when given NULL
	Generated bool
}

// A primary key that has no index of its own is the rowid.
const tableColumns = `
	SELECT name, pk > 0, hidden,
		pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')
	FROM pragma_table_xinfo(?1)`

// TableColumns describes the columns of a table, in order.
func (c *Conn) TableColumns(table string) ([]TableColumn, error) {
	if strings.IndexByte(table, 0) >= 0 {
		return nil, dberr.New(dberr.Misuse, "", "the table name %q contains a NUL byte", table)
	}
	rows, err := c.inspectOften(tableColumns, table)
	if err == nil && len(rows) == 0 {
		err = dberr.New(dberr.Generic, "", "no such table: %s", table)
	}
	columns := make([]TableColumn, len(rows))
	for i, row := range rows {
		columns[i] = TableColumn{Name: row[0], Key: row[1] == "1", Generated: row[2] == "2" || row[2] == "3", RowID: row[3] == "1"}
	}
	return columns, err
}
