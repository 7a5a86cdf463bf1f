package needs

import (
	"errors"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// compile has SQLite compile all of o. Tables and indexes stay, if they can be made.
func (f *finder) compile(o schema.Object) error {
	name := sqltext.Quote(o.Name)
	switch o.Type {
	case Statement:
		return f.prepare("EXPLAIN " + o.SQL[sqltext.Start(o.SQL):]) // since a PRAGMA can act while it is compiled
	case "view":
		if err := errors.Join(f.run("DROP VIEW IF EXISTS "+name), f.run(o.SQL)); err != nil {
			return err
		}
		return f.prepare("SELECT * FROM " + name)
	case "trigger":
		if err := f.run(o.SQL); err != nil {
			return err
		}
		return errors.Join(f.fire(o), f.run("DROP TRIGGER "+name))
	case "table":
		if err := f.run("DROP TABLE IF EXISTS " + name); err != nil { // from an earlier try
			return err
		}
	}
	if err := f.run(o.SQL); err != nil || o.Type == "index" || o.Virtual() {
		return err
	}
	return f.compileDefaults(o)
}

// prepare and run take only the first statement, as SQLite does with a stored schema.
func (f *finder) prepare(sql string) error {
	stmt, _, err := f.conn.Prepare(sql)
	if err != nil {
		return err
	}
	return stmt.Close()
}

func (f *finder) run(sql string) error {
	return userdb.EachRow(f.conn, sql, func(*sqlite3.Stmt) error { return nil })
}

// compileDefaults is needed because CREATE TABLE does not look up the functions of a default.
func (f *finder) compileDefaults(o schema.Object) error {
	return userdb.EachRow(f.conn, "PRAGMA table_xinfo("+sqlite3.Quote(o.Name)+")", func(row *sqlite3.Stmt) error {
		if expression := row.ColumnText(4); len(sqltext.Tokens(expression)) > 1 {
			return f.prepare("SELECT " + expression)
		}
		return nil
	})
}

// fire compiles a statement that sets the trigger off.
func (f *finder) fire(trigger schema.Object) error {
	table := sqltext.Quote(trigger.Table)
	event, _ := eventOf(trigger)
	if event == "delete" {
		return f.prepare("DELETE FROM " + table)
	}
	var columns []string
	err := userdb.EachRow(f.conn, "PRAGMA table_info("+sqlite3.Quote(trigger.Table)+")", func(row *sqlite3.Stmt) error {
		columns = append(columns, sqltext.Quote(row.ColumnText(1)))
		return nil
	})
	if err != nil || len(columns) == 0 {
		return err
	}
	nulls := "NULL" + strings.Repeat(", NULL", len(columns)-1)
	if event == "insert" {
		return f.prepare("INSERT INTO " + table + " VALUES (" + nulls + ")")
	}
	return f.prepare("UPDATE " + table + " SET (" + strings.Join(columns, ", ") + ") = (" + nulls + ")")
}

// eventOf returns delete, insert or update, and whether the trigger is INSTEAD OF it.
func eventOf(trigger schema.Object) (event string, instead bool) {
	tokens := sqltext.Tokens(trigger.SQL)
	i := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("delete") || t.Is("insert") || t.Is("update") })
	if i < 1 {
		return "", false
	}
	return schema.Fold(tokens[i].Text), tokens[i-1].Is("of")
}

func (f *finder) declareView(view schema.Object) error { return ignoreSQLError(f.run(view.SQL)) }

// declareTrigger lets others write to a view, while each trigger is compiled without the rest.
func (f *finder) declareTrigger(trigger schema.Object) error {
	event, instead := eventOf(trigger)
	if !instead {
		return nil
	}
	return ignoreSQLError(f.run("CREATE TRIGGER " + sqltext.Quote("stand-in for "+trigger.Name) +
		" INSTEAD OF " + event + " ON " + sqltext.Quote(trigger.Table) + " BEGIN SELECT 1; END"))
}

// ignoreSQLError is for an object that will be examined, and blamed, later.
func ignoreSQLError(err error) error {
	if errors.Is(err, sqlite3.ERROR) {
		return nil
	}
	return err
}

func moduleOf(table schema.Object) string {
	tokens := sqltext.Tokens(table.SQL)
	return schema.Unquote(tokens[slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("using") })+1].Text)
}
