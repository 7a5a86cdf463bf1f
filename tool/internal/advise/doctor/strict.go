package doctor

import (
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

func (e *exam) notStrict() error {
	return e.eachTable(func(t *schema.Table) error {
		if t.Strict {
			return nil
		}
		p := e.profile(t)
		if p.err != nil {
			return p.err
		}
		f := Finding{
			Table: t.Name, Problem: quote(t.Name) + " is not STRICT",
			Remedy: "The SQL rebuilds the table, and needs SQLite 3.37 or later in every program that opens the file. " +
				"STRICT has no DATETIME or BOOLEAN, from which database/sql drivers tell a time.Time or a bool: check how you scan those.",
			Risk: "a STRICT table refuses values that the application may write",
		}
		if typed := slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool { return !scansAsTime(c) && !c.TypeHas("BOOL") }); len(typed) > 0 {
			f.Risk = "database/sql would no longer give a time.Time or a bool for " + schema.List(typed)
		}
		if f.SQL, f.ChangesData = e.rebuildStrict(t); f.SQL == "" {
			f.Remedy = "Its primary key holds NULL, which STRICT forbids. Give those rows a key and check again."
		}
		e.add(f)
		return nil
	})
}

// rebuildStrict returns a script that loses nothing even in a shell that goes on
// after an error: a copy that falls short rolls the renaming back, and then
// there is no old table to drop.
func (e *exam) rebuildStrict(t *schema.Table) (script string, changesData bool) {
	var types, statements []string
	var stored []*schema.Column
	for _, c := range e.profile(t).columns {
		if c.types[sqlite3.NULL] > 0 && slices.Contains(t.PrimaryKey, c.Column) {
			return "", false
		}
		name, conversions := c.strictType()
		types, statements = append(types, name), append(statements, conversions...)
		if !c.Generated {
			stored = append(stored, c.Column)
		}
	}
	changesData = len(statements) > 0
	if t.RowID == nil && !t.WithoutRowID && t.Column("rowid") == nil {
		stored = slices.Insert(stored, 0, &schema.Column{Name: "rowid"}) // a full-text index may refer to it
	}

	oldName := e.schema.UnusedName(t.Name + "_old")
	table, old, guard := quote(t.Name), quote(oldName), quote(e.schema.UnusedName("rebuild"))
	statements = append(statements,
		"PRAGMA legacy_alter_table = ON;", // so that views and other tables go on naming the new one
		fmt.Sprintf("ALTER TABLE %s RENAME TO %s;", table, old),
		"PRAGMA legacy_alter_table = OFF;",
		t.StrictSQL(types)+";")
	if t.Autoincrement() {
		statements = append(statements, fmt.Sprintf("INSERT INTO sqlite_sequence SELECT %s, seq FROM sqlite_sequence WHERE name = %s;",
			sqlite3.Quote(t.Name), sqlite3.Quote(oldName)))
	}
	statements = append(statements,
		fmt.Sprintf("CREATE TEMP TABLE %s (copied_all_rows CHECK (copied_all_rows));", guard),
		fmt.Sprintf("DELETE FROM %s;", guard), // sets changes() to 0
		fmt.Sprintf("INSERT INTO %s (%s)\n  SELECT %[2]s FROM %s;", table, schema.List(stored), old),
		fmt.Sprintf("INSERT OR ROLLBACK INTO %s SELECT changes() = count(*) FROM %s;", guard, old),
		fmt.Sprintf("DROP TABLE %s;", guard),
		fmt.Sprintf("DROP TABLE %s;", old))
	for _, o := range e.schema.Objects {
		if o.Type != "table" && o.SQL != "" && schema.SameName(o.Table, t.Name) {
			statements = append(statements, o.Statement())
		}
	}
	for _, index := range e.proposed[t] {
		statements = append(statements, index.SQL)
	}
	return withoutForeignKeys(statements...), changesData
}
