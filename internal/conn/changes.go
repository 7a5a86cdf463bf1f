package conn

import (
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
)

// TableChanges is what a Maintainer may have done to one table of the main database.
type TableChanges struct {
	Reshaped  bool // it was dropped or renamed, so the name may mean another table now
	Redefined bool // it may be new, or have lost an index
	LostRows  bool
	Inserted  bool
	Updated   map[string]bool // columns, in lower case

	// The rows that were inserted or updated lie in this range, if the table has rowids.
	FirstRowID, LastRowID int64
	wrote                 bool
}

// intent is a change that the authorizer has seen in a statement.
type intent struct {
	action        sqlite3.AuthorizerActionCode
	table, column string
}

func (t *traits) noteIntent(action sqlite3.AuthorizerActionCode, first, second string) {
	switch action {
	case sqlite3.AUTH_UPDATE, sqlite3.AUTH_DROP_TABLE, sqlite3.AUTH_DROP_VTABLE, sqlite3.AUTH_CREATE_TABLE, sqlite3.AUTH_CREATE_VIEW:
		t.intents = append(t.intents, intent{action, first, second})
	case sqlite3.AUTH_ALTER_TABLE, sqlite3.AUTH_DROP_INDEX:
		t.intents = append(t.intents, intent{action: action, table: second})
	default:
	}
}

func (c *Conn) noteIntents(s *Stmt) {
	for _, i := range s.intents {
		switch changes := c.changesOf(i.table); i.action {
		case sqlite3.AUTH_UPDATE:
			changes.Updated[strings.ToLower(i.column)] = true
		case sqlite3.AUTH_DROP_INDEX, sqlite3.AUTH_CREATE_TABLE, sqlite3.AUTH_CREATE_VIEW:
			changes.Redefined = true
		case sqlite3.AUTH_ALTER_TABLE:
			renames := slices.ContainsFunc(sqltext.Tokens(s.SQL), func(t sqltext.Token) bool { return t.Is("rename") })
			changes.Reshaped = changes.Reshaped || renames
		default:
			changes.Reshaped = true
		}
	}
}

// noteRow sees the rows that REPLACE deletes too, which the authorizer knows nothing of.
func (c *Conn) noteRow(row sqlite3.PreUpdateData) {
	changes := c.changesOf(row.Table)
	if row.Op == sqlite3.AUTH_DELETE {
		changes.LostRows = true
		return
	}
	if changes.Inserted = changes.Inserted || row.Op == sqlite3.AUTH_INSERT; !changes.wrote {
		changes.wrote, changes.FirstRowID, changes.LastRowID = true, row.NewRowID, row.NewRowID
	}
	changes.FirstRowID, changes.LastRowID = min(changes.FirstRowID, row.NewRowID), max(changes.LastRowID, row.NewRowID)
}

func (c *Conn) changesOf(table string) *TableChanges {
	table = strings.ToLower(table)
	changes := c.changed[table]
	if changes == nil {
		changes = &TableChanges{Updated: map[string]bool{}}
		c.changed[table] = changes
	}
	return changes
}

// Changes errs on the side of too many: it keeps those that were
// rolled back, and those of tables of the same name in other databases.
func (c *Conn) Changes(table string) TableChanges { return *c.changesOf(table) }

// ForgetChanges starts [Conn.Changes] afresh.
func (c *Conn) ForgetChanges() { clear(c.changed) }
