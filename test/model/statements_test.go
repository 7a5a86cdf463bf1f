package model

import (
	"fmt"
	"slices"
	"strings"
)

// A template is a statement that gets new arguments for each use.
type template struct {
	statement
	columns []string // whose kind of value each parameter takes
}

func (g *generator) fill(t template) statement {
	for _, column := range t.columns {
		t.Args = append(t.Args, g.value(column))
	}
	return t.statement
}

// value draws from few values, so that they collide, and now and then gives one that breaks a constraint.
func (g *generator) value(column string) any {
	switch {
	case column == "day":
		return g.day()
	case column == "v" && g.chance(4), column == "ref" && g.chance(25):
		return nil
	case column == "v":
		return g.word()
	case column == "k" && g.chance(3):
		return "text"
	default:
		return g.key()
	}
}

func (g *generator) key() int64 { return int64(g.between(1, 8)) }

func (g *generator) day() string {
	if g.chance(10) {
		return "now" // which an index on date(day) rejects while the statement runs
	}
	return fmt.Sprintf("2024-01-%02d", g.between(1, 4))
}

func (g *generator) word() string {
	if g.chance(5) {
		return "bad" // which checks and triggers reject
	}
	return pick(g, "ash", "birch", "cedar", "elm", "fir", "oak", "pine", "yew")
}

// table favours the first, so that calls meet there.
func (g *generator) table() string { return pick(g, g.tables[0], pick(g, g.tables...)) }

func (g *generator) conflictClause() string {
	if g.sometimes("rollbacks", 15) {
		return " OR ROLLBACK"
	}
	return pick(g, "", " OR ABORT", " OR FAIL", " OR IGNORE", " OR REPLACE", " OR REPLACE")
}

func (g *generator) anyWrite() template {
	switch {
	case g.chance(30):
		return pick(g, g.favourites...)
	case g.sometimes("FTS5", 12):
		return g.writeDocs()
	case g.sometimes("counters", 5):
		counter := pick(g, "last_insert_rowid()", "changes()")
		return template{statement: statement{SQL: "INSERT INTO log(what) VALUES (" + counter + ")", Effect: inserts, Table: "log", Refusal: counterOnReader}}
	default:
		return g.write()
	}
}

func (g *generator) write() template {
	table := g.table()
	modify := func(format string, columns ...string) template {
		return template{statement{SQL: fmt.Sprintf(format, g.conflictClause(), table), Effect: modifies}, columns}
	}
	// Rows are found by their key, so that no query plan decides which of them fails first.
	switch g.IntN(16) {
	case 0:
		return modify("UPDATE%s %s SET k = ?, day = ?, v = ? WHERE id = ?", "k", "day", "v", "id")
	case 1:
		return modify("UPDATE%s %s NOT INDEXED SET k = k + 1, ref = ? WHERE id >= ?", "ref", "id")
	case 2:
		return modify("UPDATE%s %s SET id = ? WHERE id = ?", "id", "id")
	case 3:
		return modify("DELETE FROM %[2]s WHERE id = ?", "id")
	case 4:
		return modify("DELETE FROM %[2]s NOT INDEXED WHERE id > ?", "id")
	case 5, 6, 7, 8:
		return g.upsert(table)
	default:
		return g.insert(g.conflictClause(), table, pick(g, 1, 3))
	}
}

// favourite is mostly an insert of one row, as the hot statement of an application is.
// It often replaces, since such a statement has changed something by the time that it fails.
func (g *generator) favourite() template {
	if g.chance(60) {
		return g.insert(pick(g, " OR REPLACE", g.conflictClause()), g.table(), 1)
	}
	return g.write()
}

func (g *generator) insert(clause, table string, rows int) template {
	columns := allColumns
	if g.chance(70) {
		columns = columns[1:]
	}
	return template{statement{SQL: insertSQL(clause, table, columns, rows), Effect: inserts, Table: table}, slices.Repeat(columns, rows)}
}

func (g *generator) upsert(table string) template {
	t := g.insert(g.conflictClause(), table, pick(g, 1, 1, 3))
	t.SQL += " ON CONFLICT" + pick(g, " DO NOTHING", "(k) DO NOTHING", "(k) DO UPDATE SET v = excluded.v, day = excluded.day", " DO UPDATE SET k = k + 1")
	return t
}

func insertSQL(clause, table string, columns []string, rows int) string {
	row := "(?" + strings.Repeat(", ?", len(columns)-1) + ")"
	return fmt.Sprintf("INSERT%s INTO %s(%s) VALUES %s", clause, table, strings.Join(columns, ", "), row+strings.Repeat(", "+row, rows-1))
}

func (g *generator) writeDocs() template {
	switch g.IntN(4) {
	case 0:
		return template{statement{SQL: "DELETE FROM docs WHERE rowid = ?", Effect: modifies}, []string{"id"}}
	case 1:
		return template{statement{SQL: "UPDATE docs SET v = ? WHERE rowid = ?", Effect: modifies}, []string{"v", "id"}}
	default:
		columns, rows := []string{"rowid", "v"}, g.between(1, 2)
		return template{statement{SQL: insertSQL(g.conflictClause(), "docs", columns, rows), Effect: inserts, Table: "docs"}, slices.Repeat(columns, rows)}
	}
}

func (g *generator) returning() statement {
	t := g.write()
	if g.chance(30) {
		t = pick(g, g.favourites...)
	}
	t.SQL += " RETURNING *"
	return g.fill(t)
}

func reading(query string, args ...any) statement {
	return statement{SQL: query, Args: args, Effect: reads}
}

func (g *generator) read() statement {
	switch {
	case g.sometimes("FTS5", 15):
		return reading("SELECT rowid, v FROM docs WHERE docs MATCH ? ORDER BY rowid", g.word())
	case g.sometimes("counters", 10):
		return statement{SQL: "SELECT last_insert_rowid(), changes()", Effect: reads, Refusal: counterOnReader}
	case g.sometimes("counters", 5):
		return reading("SELECT total_changes()")
	case g.sometimes("pragmas", 10):
		return reading(pick(g, "PRAGMA user_version", "SELECT name FROM pragma_table_info('"+g.table()+"')"))
	case g.sometimes("views", 10):
		return reading("SELECT * FROM summary ORDER BY 1")
	default:
		return g.readTable(g.table())
	}
}

func (g *generator) readTable(table string) statement {
	switch g.IntN(4) {
	case 0:
		return reading(fmt.Sprintf("SELECT id FROM %s INDEXED BY %[1]s_%s ORDER BY id", table, pick(g, indexes...).name))
	case 1:
		return reading("SELECT * FROM "+table+" WHERE k = ? ORDER BY id", g.key())
	default:
		return reading("SELECT * FROM " + table + " ORDER BY id")
	}
}

func (g *generator) pragma() statement {
	return statement{SQL: pick(g, "PRAGMA defer_foreign_keys = ON", fmt.Sprint("PRAGMA user_version = ", g.key()))}
}

func (g *generator) forbidden() statement {
	query := pick(g, "BEGIN", "COMMIT", "ROLLBACK", "PRAGMA foreign_keys = OFF", "PRAGMA recursive_triggers = ON", "ATTACH ':memory:' AS other")
	return statement{SQL: query, Refusal: connectionState}
}

func (g *generator) record() record {
	r := record{ID: g.key(), K: g.key(), Day: g.day(), V: g.word()}
	if g.chance(75) {
		r.Ref = new(g.key())
	}
	return r
}

// values returns all but the ID.
func (r record) values() []any {
	var ref any
	if r.Ref != nil {
		ref = *r.Ref
	}
	return []any{r.K, ref, r.Day, r.V}
}

// insertMany takes a number of rows that the library sends as one statement. Of several faulty
// rows, the division into statements would decide which is reported.
func (g *generator) insertMany(table string) call {
	rows, conflict := pick(g, 1, 2, 4), g.IntN(3)
	b := &bulk{Table: table, Rows: several(rows, g.record), Ignore: conflict == 1, Update: conflict == 2}
	s := statement{SQL: insertSQL("", table, allColumns, rows), Effect: inserts, Table: table}
	if b.Ignore {
		s.SQL += " ON CONFLICT DO NOTHING"
	} else if b.Update {
		s.SQL += " ON CONFLICT(k) DO UPDATE SET v = excluded.v"
	}
	for _, r := range b.Rows {
		s.Args = append(append(s.Args, r.ID), r.values()...)
	}
	return call{Via: viaInsertMany, Bulk: b, Script: []statement{s}}
}

func (g *generator) updateMany(table string) call {
	c := call{Via: viaUpdateMany, Bulk: &bulk{Table: table, Rows: several(g.between(1, 3), g.record)}}
	for _, r := range c.Bulk.Rows {
		c.Script = append(c.Script, statement{
			SQL: "UPDATE " + table + " SET k = ?, ref = ?, day = ?, v = ? WHERE id = ?", Args: append(r.values(), r.ID), Effect: modifies,
		})
	}
	return c
}
