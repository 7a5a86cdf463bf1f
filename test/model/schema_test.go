package model

import (
	"fmt"
	"slices"
)

const createDocs = "CREATE VIRTUAL TABLE IF NOT EXISTS docs USING fts5(v)"

var allColumns = []string{"id", "k", "ref", "day", "v"}

func (g *generator) firstSchema() []statement {
	script := []statement{{SQL: "CREATE TABLE log(id INTEGER PRIMARY KEY, what)"}}
	if g.has("FTS5") {
		script = append(script, statement{SQL: createDocs})
	}
	return append(script, g.newTables(g.between(1, 3))...)
}

// newTables adds tables with some indexes and rows. Each may be the child of the one before.
func (g *generator) newTables(n int) (script []statement) {
	for range n {
		table := string(rune('a' + len(g.tables)))
		g.tables = append(g.tables, table)
		script = append(script, g.createTable(table, table))
		if g.chance(75) {
			script = append(script, g.someIndexes(table)...)
		}
		script = append(script, statement{Effect: inserts, Table: table, SQL: fmt.Sprintf(
			"INSERT INTO %s VALUES (1, 1, NULL, '2024-01-01', 'ash'), (2, 3, %s, '2024-01-02', 'elm'), (4, 5, NULL, '2024-01-03', 'oak')",
			table, pick(g, "NULL", "1", "2", "4"))})
	}
	return script
}

func (g *generator) dropTable(table string) statement {
	return statement{SQL: "DROP TABLE " + pick(g, "", "IF EXISTS ", "IF EXISTS ") + table, Effect: drops, Table: table}
}

// createTable defines a table under a name of its own or, for a rebuild, another.
func (g *generator) createTable(name, table string) statement {
	var id, ref, v, options string
	if g.sometimes("AUTOINCREMENT", 40) {
		id = " AUTOINCREMENT"
	}
	if i := slices.Index(g.tables, table); i > 0 && g.chance(80) {
		ref = " REFERENCES " + g.tables[i-1] +
			pick(g, "", " ON DELETE CASCADE", " ON DELETE CASCADE ON UPDATE CASCADE", " ON DELETE SET NULL", " ON DELETE RESTRICT")
		if g.sometimes("deferred keys", 60) {
			ref += " DEFERRABLE INITIALLY DEFERRED"
		}
	}
	if g.sometimes("checks", 70) {
		v = pick(g, " NOT NULL", " NOT NULL ON CONFLICT FAIL", " CHECK (v <> 'bad')")
	}
	if g.sometimes("STRICT", 70) {
		options = " STRICT"
	}
	return statement{SQL: fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s(id INTEGER PRIMARY KEY%s, k INTEGER, ref INTEGER%s, day TEXT, v TEXT%s)%s", name, id, ref, v, options)}
}

var indexes = []struct{ name, kind, on string }{
	{"k", "UNIQUE INDEX", "k"},
	{"day", "INDEX", "date(day)"},
	{"v", "UNIQUE INDEX", "v, ref"},
}

func createIndex(table string, i int) statement {
	index := indexes[i]
	return statement{SQL: fmt.Sprintf("CREATE %s IF NOT EXISTS %s_%s ON %[2]s(%[4]s)", index.kind, table, index.name, index.on)}
}

func (g *generator) someIndexes(table string) (script []statement) {
	for _, i := range g.Perm(len(indexes))[:g.between(2, len(indexes))] {
		script = append(script, createIndex(table, i))
	}
	return script
}

func (g *generator) trigger(table string) string {
	raise := pick(g, "ABORT, 'no'", "FAIL, 'no'", "IGNORE")
	if g.sometimes("rollbacks", 30) {
		raise = "ROLLBACK, 'no'"
	}
	action := pick(g, "INSERT INTO log(what) VALUES (new.k)", "SELECT RAISE("+raise+") WHERE new.v = 'bad'")
	if g.sometimes("FTS5", 30) {
		action = "INSERT INTO docs(v) VALUES (new.v)"
	}
	return fmt.Sprintf("%s %s ON %s BEGIN %s; END", pick(g, "BEFORE", "AFTER"), pick(g, "INSERT", "UPDATE"), table, action)
}

func (g *generator) schemaChange(table string) statement {
	ddl := func(format string, args ...any) statement { return statement{SQL: fmt.Sprintf(format, args...)} }
	switch {
	case g.sometimes("drops", 20):
		return g.dropTable(table)
	case g.sometimes("drops", 40):
		return g.createTable(table, table)
	case g.sometimes("triggers", 30):
		return ddl("CREATE TRIGGER %s_t%d %s", table, g.IntN(2), g.trigger(table))
	case g.sometimes("triggers", 10):
		return ddl("DROP TRIGGER IF EXISTS %s_t%d", table, g.IntN(2))
	case g.sometimes("new columns", 25):
		return ddl("ALTER TABLE %s %s", table, pick(g, "ADD COLUMN extra INTEGER DEFAULT 7", "DROP COLUMN extra"))
	case g.sometimes("views", 20):
		return ddl("%s", pick(g, "CREATE VIEW summary AS SELECT k, count(*) FROM "+table+" GROUP BY k", "DROP VIEW IF EXISTS summary"))
	case g.sometimes("FTS5", 10):
		return ddl("%s", pick(g, createDocs, createDocs, "DROP TABLE IF EXISTS docs"))
	case g.sometimes("partial indexes", 20):
		return ddl("CREATE UNIQUE INDEX IF NOT EXISTS %s_recent ON %[1]s(v) WHERE date(day) > '2024-01-02'", table)
	case g.chance(35):
		return ddl("DROP INDEX IF EXISTS %s_%s", table, pick(g, indexes...).name)
	default:
		return createIndex(table, g.IntN(len(indexes)))
	}
}

// rebuild changes a table's constraints as SQLite's manual says to.
func (g *generator) rebuild(table string) []statement {
	return []statement{
		g.createTable("rebuilt", table),
		{SQL: "INSERT INTO rebuilt SELECT id, k, ref, day, v FROM " + table + " ORDER BY id", Effect: inserts, Table: "rebuilt"},
		{SQL: "DROP TABLE " + table, Effect: drops, Table: table},
		{SQL: "ALTER TABLE rebuilt RENAME TO " + table},
	}
}

// temporary makes an object that hides or watches one of the main tables.
func (g *generator) temporary() statement {
	table := g.table()
	return statement{Refusal: needsWrite, SQL: pick(g,
		"CREATE TEMP TABLE "+table+"(id INTEGER PRIMARY KEY, k INTEGER, ref INTEGER, day TEXT, v TEXT)",
		"CREATE TEMP TABLE scratch AS SELECT * FROM "+table,
		"CREATE TEMP VIEW summary AS SELECT 'temporary'",
		"CREATE TEMP TRIGGER watch "+g.trigger(table),
	)}
}
