package conn

import (
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/sqltext"
)

// traits is what SQLite's authorizer reveals about a statement as it is compiled.
// https://sqlite.org/c3ref/set_authorizer.html
type traits struct {
	writes    bool     // must run on the writer
	changes   bool     // an INSERT, UPDATE or DELETE
	inserts   bool     // and it may insert
	schema    bool     // changes the schema, which can take long
	alone     bool     // cannot run inside a transaction
	vacuum    bool     // and is VACUUM
	attach    bool     // or is ATTACH
	detach    bool     // or is DETACH
	pragma    bool     // may take effect as it is compiled, so it is never cached
	savepoint bool     // opens, releases or undoes one
	temporary bool     // changes the temporary database
	extremes  bool     // calls min or max
	lastRowID bool     // calls last_insert_rowid
	counters  bool     // or changes, or total_changes
	control   string   // BEGIN, COMMIT or ROLLBACK
	drops     string   // the table of a DROP TABLE
	local     string   // why it only makes sense inside a transaction
	targets   Tables   // what it inserts into, updates or deletes from, also by triggers and foreign keys
	intents   []intent // for a Maintainer
	refusal   string   // why it may not run here
}

// savepointPrefix starts the names of our own savepoints.
const savepointPrefix = "litepace_"

// These pragmas take an argument and still change nothing.
var inspectingPragmas = []string{
	"table_info", "table_xinfo", "table_list", "index_info", "index_xinfo", "index_list",
	"foreign_key_list", "foreign_key_check", "integrity_check", "quick_check",
}

// authorizer fills in the traits of a user's statement as it is compiled.
type authorizer struct {
	c   *Conn
	t   *traits
	sql string
}

func (a authorizer) authorize(action engine.Action, first, second, database, trigger string) engine.Verdict {
	c, t := a.c, a.t
	if c.role == Maintainer {
		t.noteIntent(action, first, second)
	}
	switch action {
	case engine.Call:
		t.noteFunction(strings.ToLower(second), c.role == Reader && trigger == "" && sqltext.Calls(a.sql, second))
	case engine.Insert, engine.Update, engine.Delete:
		t.changes, t.temporary = true, t.temporary || database == "temp"
		t.inserts = t.inserts || action == engine.Insert && trigger == ""
		t.targets.add(strings.ToLower(first))
	case engine.Pragma:
		return a.authorizePragma(strings.ToLower(first), second, database)
	case engine.Transaction:
		t.control = first
		return c.refuseIfShared(t, first+" cannot span calls on a shared writer; use Write or BeginTx, or Maintain for a migration")
	case engine.Attach, engine.Detach:
		t.alone, t.attach, t.detach = true, action == engine.Attach, action == engine.Detach
		return c.refuseIfShared(t, "ATTACH and DETACH would reach one connection only; use OnConnect, or Maintain")
	case engine.Savepoint:
		t.local, t.savepoint = "a savepoint needs a transaction; use Write or BeginTx", true
		if c.role != Plain && strings.HasPrefix(strings.ToLower(second), savepointPrefix) {
			t.refusal = "savepoint names that start with " + savepointPrefix + " are reserved"
			return engine.Deny
		}
	case engine.CreateTempTable, engine.CreateTempView, engine.CreateTempTrigger:
		database = "temp" // for a trigger, SQLite names that of its table
		fallthrough
	case engine.CreateTable, engine.CreateView, engine.CreateVirtualTable:
		if t.schema = true; database == "temp" {
			t.local = "a temporary object would reach one connection only; use it inside one Write, or use OnConnect"
		}
	case engine.Analyze:
		t.schema, c.analyzed = true, true
	case engine.DropTable:
		t.schema, t.drops = true, first
	default:
		t.schema = true
	}
	return engine.Allow
}

func (t *traits) noteFunction(name string, standsAlone bool) {
	switch name {
	case "min", "max":
		t.extremes = true
	case "total_changes":
		t.counters = true
	case "last_insert_rowid", "changes":
		t.counters, t.lastRowID = true, t.lastRowID || name == "last_insert_rowid"
		if standsAlone {
			t.local = name + "() knows nothing of other calls; use the Result of Exec, or RETURNING"
		}
	}
}

func (a authorizer) authorizePragma(name, argument, database string) engine.Verdict {
	c, t := a.c, a.t
	t.pragma = true
	_, _, hasArgument := sqltext.Pragma(a.sql)
	hasArgument = hasArgument || argument != ""
	switch {
	case name == "wal_checkpoint" && c.db.Supervised:
		return engine.Ignore // it would wait out the busy timeout for Litestream's read lock
	case name == "wal_checkpoint":
		t.writes, t.alone = true, true
	case name == "optimize" || name == "incremental_vacuum":
		t.writes, t.schema = true, true
		c.analyzed = c.analyzed || name == "optimize"
	case !hasArgument && (name == "schema_version" || name == "user_version"):
		t.pragma = false // these are read when they run, like a query
	case !hasArgument || slices.Contains(inspectingPragmas, name):
	case name == "user_version" || name == "application_id":
		t.writes, t.temporary = true, strings.EqualFold(database, "temp")
	case name == "defer_foreign_keys":
		t.writes = true
		if c.role == Reader {
			return engine.Ignore
		}
		c.user.deferredKeys, t.writes = true, c.role != Plain
	case name == "foreign_keys" && c.role == Maintainer:
		// A migration that ends by turning them on would make the next one's DROP TABLE cascade.
		return engine.Ignore
	default:
		t.alone = true
		if main := database == "" || database == "main"; main && !c.noteSetting(name, argument) {
			return engine.Ignore
		}
		return c.refuseIfShared(t, "PRAGMA "+name+" would change a setting of one connection only; use Options or OnConnect, or Maintain")
	}
	return engine.Allow
}

func (c *Conn) refuseIfShared(t *traits, refusal string) engine.Verdict {
	if c.role == Maintainer || c.role == Plain || c.role == settingUp {
		return engine.Allow
	}
	t.refusal = refusal
	return engine.Deny
}

// complete adds what the authorizer cannot tell.
func (s *Stmt) complete() error {
	t := &s.traits
	if sqltext.First(s.SQL).Is("explain") { // nothing of what was seen will run
		*t = traits{pragma: t.pragma}
		return nil
	}
	if s.c.profile.Lax {
		s.noteQuestions()
	}
	// PRAGMA journal_mode counts as a write even when it only asks.
	t.writes = t.writes || !s.raw.ReadOnly() && (!t.pragma || t.changes)
	// Of a CREATE that finds its virtual table in place, the authorizer sees only an INSERT into sqlite_schema.
	t.schema = t.schema || t.changes && sqltext.First(s.SQL).Is("create")
	if t.schema || !t.writes {
		// What was seen were changes to sqlite_schema, or the set-up of a virtual table.
		t.changes, t.inserts = false, false
	}
	if !t.writes || t.changes || t.schema || t.pragma || t.control != "" {
		return nil
	}
	// VACUUM has no authorizer action, but it has an opcode.
	program, err := s.c.explain(s.SQL)
	t.vacuum = slices.ContainsFunc(program, func(i instruction) bool { return i.opcode == "Vacuum" })
	t.alone = t.alone || t.vacuum
	return err
}
