package conn

import (
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/sqltext"
)

// TableChanges is what a Maintainer may have done to one table of the main database.
type TableChanges struct {
	Reshaped  bool // it or a column was dropped or renamed, so a name may mean something else now
	Renamed   bool
	Redefined bool // it may be new, or have lost an index
	LostRows  bool
	Inserted  bool
	Updated   map[string]bool // columns, in lower case

	// The rows that were inserted or updated lie in this range, if the table has rowids.
	FirstRowID, LastRowID int64
	wrote                 bool
}

// intent is a change that the authorizer has seen in a statement or its triggers.
type intent struct {
	action        engine.Action
	table, column string
}

func (t *traits) noteIntent(action engine.Action, first, second string) {
	switch action {
	case engine.Insert, engine.Update, engine.Delete, engine.DropTable, engine.DropVirtualTable, engine.CreateTable, engine.CreateView:
		t.intents = append(t.intents, intent{action, first, second})
	case engine.AlterTable, engine.DropIndex:
		t.intents = append(t.intents, intent{action: action, table: second})
	default:
	}
}

func (c *Conn) noteIntents(s *Stmt) error {
	if len(s.intents) == 0 {
		return nil
	}
	replaces, err := c.mayReplace(s)
	for _, i := range s.intents {
		switch changes := c.changesOf(i.table); i.action {
		case engine.Insert:
			changes.Inserted, changes.LostRows = true, changes.LostRows || replaces
		case engine.Update:
			changes.Updated[strings.ToLower(i.column)], changes.LostRows = true, changes.LostRows || replaces
		case engine.Delete:
			changes.LostRows = true
		case engine.DropIndex, engine.CreateTable, engine.CreateView:
			changes.Redefined = true
		case engine.AlterTable:
			says := func(word string) bool {
				return slices.ContainsFunc(sqltext.Tokens(s.SQL), func(t sqltext.Token) bool { return t.Is(word) })
			}
			changes.Renamed = changes.Renamed || says("rename")
			changes.Reshaped = changes.Reshaped || changes.Renamed || says("drop")
		default:
			changes.Reshaped = true
		}
	}
	return err
}

// mayReplace reports whether REPLACE could delete rows for s. Neither the authorizer nor a hook
// that every build has would tell. The clause may stand in s, in a trigger, or in a constraint.
func (c *Conn) mayReplace(s *Stmt) (bool, error) {
	if !s.changes {
		return false, nil
	}
	if c.replacing.generation != c.generation+1 {
		rows, err := c.Inspect("SELECT sql FROM (SELECT sql FROM main.sqlite_schema UNION ALL SELECT sql FROM temp.sqlite_schema) WHERE sql LIKE '%replace%'")
		if err != nil {
			return true, err
		}
		c.replacing.generation = c.generation + 1
		c.replacing.found = slices.ContainsFunc(rows, func(row []string) bool { return hasReplaceClause(row[0]) })
	}
	return c.replacing.found || hasReplaceClause(s.SQL), nil
}

func hasReplaceClause(sql string) bool {
	tokens := sqltext.Tokens(sql)
	for i, t := range tokens {
		if function := i+1 < len(tokens) && tokens[i+1].Is("("); t.Is("replace") && !function {
			return true
		}
	}
	return false
}

func (c *Conn) watchChanges() {
	c.changed = map[string]*TableChanges{}
	c.raw.WatchRows(func(table string, rowID int64) {
		changes := c.changesOf(table)
		if !changes.wrote {
			changes.wrote, changes.FirstRowID, changes.LastRowID = true, rowID, rowID
		}
		changes.FirstRowID, changes.LastRowID = min(changes.FirstRowID, rowID), max(changes.LastRowID, rowID)
	})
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
