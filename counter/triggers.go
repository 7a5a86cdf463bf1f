package counter

import (
	"fmt"
	"net/url"
	"strings"
)

// format numbers the tables and triggers below. A counter whose text differs is made afresh.
const format = 1

// names are those of a counter's objects. All but the first three are quoted.
type names struct {
	tableName, column, prefix      string
	table, counts, state, suspects string
}

func newNames(table, column string) names {
	prefix := "litepace_count(" + url.PathEscape(table)
	if column != "" {
		prefix += "," + url.PathEscape(column)
	}
	prefix = strings.ToLower(prefix) + ")"
	return names{table, column, prefix, quote(table), quote(prefix), quote(prefix + "state"), quote(prefix + "suspects")}
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var triggers = []string{"before_insert", "after_insert", "before_update", "after_update", "after_rekey", "before_delete", "after_delete", "replaced"}

func (n names) objects() []string {
	objects := []string{n.prefix, n.prefix + "state", n.prefix + "suspects"}
	for _, trigger := range triggers {
		objects = append(objects, n.prefix+trigger)
	}
	return objects
}

func (n names) dropSQL() string {
	script := ""
	for _, trigger := range triggers {
		script += "DROP TRIGGER IF EXISTS " + quote(n.prefix+trigger) + ";"
	}
	return script + "DROP TABLE IF EXISTS " + n.counts + "; DROP TABLE IF EXISTS " + n.state + "; DROP TABLE IF EXISTS " + n.suspects + ";"
}

// keyOf is the key of a row. A total is the count of the key NULL.
func (n names) keyOf(row string) string {
	if n.column == "" {
		return "NULL"
	}
	return row + "." + quote(n.column)
}

// addSQL uses no conflict clause, because that of the statement which fires a trigger would override it.
func (n names) addSQL(key, amount string) string {
	return fmt.Sprintf(`
  UPDATE %[1]s SET n = n + %[3]s WHERE key IS %[2]s;
  INSERT INTO %[1]s SELECT %[2]s, %[3]s WHERE changes() = 0;`, n.counts, key, amount)
}

func (n names) subtractSQL(key string) string {
	return n.addSQL(key, "-1") + fmt.Sprintf("\n  DELETE FROM %s WHERE key IS %s AND n = 0;", n.counts, key)
}

func (n names) correctionsSQL() string {
	actual := "SELECT NULL AS key, count(*) AS n FROM " + n.table
	if n.column != "" {
		actual = "SELECT " + n.keyOf(n.table) + " AS key, count(*) AS n FROM " + n.table + " GROUP BY 1"
	}
	return "SELECT key, sum(n) AS n FROM (" + actual + " UNION ALL SELECT key, -n FROM " + n.counts + ") GROUP BY 1 HAVING sum(n) <> 0"
}

// define returns the statements that make the counter.
//
// Rows that REPLACE deletes fire no trigger, unless the connection has recursive triggers.
// So before each write the rows it conflicts with are noted as suspects, and afterwards those
// that are gone are subtracted. A suspect's cause is the row being updated, or empty for an
// insert: the table's other triggers may update it while the outer write is under way.
func (n names) define(s shape) []string {
	id := func(format, separator string) string { // %[1]s is a column, %[2]d its number and %[3]s its collation
		parts := make([]string, len(s.identity))
		for i, term := range s.identity {
			parts[i] = fmt.Sprintf(format, term.expression, i, term.collation)
		}
		return strings.Join(parts, separator)
	}
	isRow := func(row string) string { return id(n.escaped()+".%[1]s COLLATE %[3]s = "+row+".%[1]s", " AND ") }
	suspect := func(cause, conflict string) string {
		return fmt.Sprintf("\n  INSERT INTO %s SELECT %s, false, %s, %s FROM %s WHERE %s;",
			n.suspects, cause, n.keyOf(n.table), id(n.escaped()+".%[1]s", ", "), n.table, conflict)
	}
	convict := func(cause, written string) string {
		return fmt.Sprintf("\n  UPDATE %s SET gone = true WHERE cause = %s AND NOT EXISTS (SELECT 1 FROM %s WHERE %s AND NOT (%s));",
			n.suspects, cause, n.table, id(n.escaped()+".%[1]s COLLATE %[3]s = "+strings.ReplaceAll(n.suspects, "%", "%%")+".id%[2]d", " AND "), written)
	}
	acquit := func(condition string) string { return "\n  DELETE FROM " + n.suspects + " WHERE " + condition + ";" }
	trigger := func(name, event, body string) string {
		return "CREATE TRIGGER " + quote(n.prefix+name) + " " + event + " BEGIN" + body + "\nEND"
	}

	updated, isOld := id("quote(OLD.%[1]s)", " || ',' || "), id("id%[2]d = OLD.%[1]s", " AND ")
	beforeInsert, beforeUpdate := acquit("true"), acquit("cause = "+updated)
	for _, conflict := range s.conflicts {
		beforeInsert += suspect("''", conflict)
		beforeUpdate += suspect(updated, conflict+" AND NOT ("+isRow("OLD")+")")
	}
	definition := []string{
		"CREATE TABLE " + n.counts + "(key " + s.keyType + " UNIQUE, n INTEGER NOT NULL)",
		"CREATE TABLE " + n.state + "(format INTEGER NOT NULL, filler TEXT NOT NULL, ready INTEGER NOT NULL)",
		"CREATE TABLE " + n.suspects + "(cause, gone, key, " + id("id%[2]d", ", ") + ")",
		trigger("before_insert", "BEFORE INSERT ON "+n.table, beforeInsert),
		trigger("after_insert", "AFTER INSERT ON "+n.table, n.addSQL(n.keyOf("NEW"), "1")+convict("''", isRow("NEW"))),
		trigger("before_update", "BEFORE UPDATE ON "+n.table, beforeUpdate),
		trigger("after_update", "AFTER UPDATE ON "+n.table, convict(updated, isRow("NEW"))+acquit(isOld+" AND NOT ("+id("id%[2]d = NEW.%[1]s", " AND ")+")")),
		trigger("before_delete", "BEFORE DELETE ON "+n.table, acquit(isOld)),
		// What an update replaces can cascade to the updated row, which then fires no AFTER UPDATE.
		trigger("after_delete", "AFTER DELETE ON "+n.table, n.subtractSQL(n.keyOf("OLD"))+convict(updated, "false")),
		// A row can be suspected through several indexes, and must be subtracted once.
		trigger("replaced", "AFTER UPDATE ON "+n.suspects, n.subtractSQL("NEW.key")+acquit(id("id%[2]d = NEW.id%[2]d", " AND "))),
	}
	if n.column != "" {
		changed := "AFTER UPDATE ON " + n.table + " WHEN " + n.keyOf("OLD") + " IS NOT " + n.keyOf("NEW")
		definition = append(definition, trigger("after_rekey", changed, n.subtractSQL(n.keyOf("OLD"))+n.addSQL(n.keyOf("NEW"), "1")))
	}
	return definition
}

// escaped is the table's name for use in a format.
func (n names) escaped() string { return strings.ReplaceAll(n.table, "%", "%%") }
