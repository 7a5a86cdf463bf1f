package model

import (
	"fmt"
	"slices"
	"strings"
)

// A program runs its rounds one after another, on a new database.
type program []round

// A round runs its calls at the same time.
type round struct {
	calls []call
	// queued lines the calls up behind a busy writer, so that they share commits on any machine.
	queued bool
	// watches are live queries, which last for the round.
	watches []string
}

// entry is a way into the library.
type entry string

const (
	viaExec       entry = "Exec"
	viaGet        entry = "Get"
	viaSelect     entry = "Select"
	viaEach       entry = "Each"
	viaInsertMany entry = "InsertMany"
	viaUpdateMany entry = "UpdateMany"
	viaSQLExec    entry = "sql.Exec"
	viaSQLQuery   entry = "sql.Query"
	viaWrite      entry = "Write"
	viaRead       entry = "Read"
	viaBeginTx    entry = "BeginTx"
	viaBeginRead  entry = "read-only BeginTx"
	viaMaintain   entry = "Maintain"
	viaBackup     entry = "Backup"
	viaClose      entry = "Close"
	viaProcess    entry = "second process"
	viaGoroutines entry = "goroutines" // each call of the body gets one, and they share the Tx
	viaOuterDB    entry = "db.Exec"    // with the context of a Write callback
)

// ending is how a transaction's callback ends.
type ending string

const (
	commits ending = ""
	fails   ending = "then fails"
	panics  ending = "then panics"
)

// A call either runs a script or is a transaction with a body.
type call struct {
	Via    entry
	Script []statement
	Bulk   *bulk // for InsertMany and UpdateMany, whose Script is the equivalent SQL

	Body    []call // Each may have one too, which its loop runs at the first row
	GivesUp bool   // the first error in the body ends the transaction
	Ending  ending

	StandIn  bool // through package stdlib, where a statement on its own commits by itself
	Alone    bool
	Prepared bool // through a sql.Stmt that lasts as long as the DB
	Breaks   bool // out of the loop of Each, at the first row
	NoKeys   bool // the second process has foreign keys off, and so can leave orphans
	CancelAt int  // the context ends when it is asked for its error this often
	Dawdles  bool // the context is slow to answer, which widens races
}

// bulk holds the arguments of InsertMany or UpdateMany.
type bulk struct {
	Table          string
	Rows           []record
	Ignore, Update bool // on conflict
}

// record is a row of any of the tables, which differ in their constraints only.
type record struct {
	ID, K  int64
	Ref    *int64
	Day, V string
}

// A statement carries what the model needs to know of it, so that the model parses no SQL.
type statement struct {
	SQL     string
	Args    []any
	Effect  effect
	Table   string // that it inserts into or drops
	Refusal refusal
}

type effect int

const (
	other effect = iota
	reads
	inserts
	modifies // UPDATE or DELETE
	drops
)

// refusal names one of the library's documented refusals.
type refusal string

const (
	connectionState refusal = "a setting, ATTACH or a literal BEGIN"
	needsWrite      refusal = "a temporary object or savepoint on its own"
	counterOnReader refusal = "last_insert_rowid() or changes() in a query on its own"
	scriptAsQuery   refusal = "a query of several statements"
	cascadingDrop   refusal = "a DROP TABLE that would cascade"
	newOrphan       refusal = "a new orphan in Maintain"
)

func (c call) isQuery() bool {
	return slices.Contains([]entry{viaGet, viaSelect, viaEach, viaSQLQuery}, c.Via)
}

func (c call) isSnapshot() bool { return c.Via == viaRead || c.Via == viaBeginRead }

// onlyReads reports whether the call needs no writer.
func (c call) onlyReads() bool {
	return c.isSnapshot() || c.Via == viaBackup || c.isQuery() && c.Script[0].Effect == reads
}

// text joins the script into what one Exec takes.
func (c call) text() (query string, args []any) {
	var parts []string
	for _, s := range c.Script {
		parts, args = append(parts, s.SQL), append(args, s.Args...)
	}
	return strings.Join(parts, "; "), args
}

// runBody is a transaction's callback, for the library and the reference alike.
func (c call) runBody(run func(call) answer) (body []answer, err class) {
	for _, step := range c.Body {
		a := run(step)
		if body = append(body, a); a.Err != success && c.GivesUp {
			return body, a.Err
		}
	}
	return body, class(c.Ending)
}

// throughStandIn moves to package stdlib the calls that leave no state on a connection.
// The rest stay beside them, but for a Close among others, which a sql.DB does not wait for.
func (p program) throughStandIn() program {
	for i := range p {
		r := &p[i]
		if len(r.calls) > 1 {
			r.calls = slices.DeleteFunc(r.calls, func(c call) bool { return c.Via == viaClose })
		}
		for j := range r.calls {
			c := &r.calls[j]
			if c.Via == viaExec && len(c.Script) == 1 {
				c.Via = viaSQLExec
			}
			// After a failure SQLite may have ended the transaction, and would commit each later statement.
			if c.Via == viaBeginTx && !slices.ContainsFunc(c.Body, func(step call) bool { return !step.stateless() }) {
				c.StandIn, c.GivesUp = true, true
			}
			c.StandIn = c.StandIn || c.stateless()
		}
	}
	return p
}

func (c call) stateless() bool {
	if c.Via != viaSQLExec && c.Via != viaSQLQuery || len(c.Script) != 1 || c.Script[0].Refusal != "" {
		return false
	}
	query, _ := c.text()
	return !strings.Contains(query, "changes()") && !strings.Contains(query, "last_insert_rowid()")
}

// withoutCounters drops what package stdlib, like SQLite, keeps from a connection's earlier statements.
func (c call) withoutCounters(a answer) answer {
	for i := range a.Body {
		a.Body[i] = c.Body[i].withoutCounters(a.Body[i])
	}
	if a.LastID = 0; len(c.Script) == 1 && c.Script[0].Effect != inserts && c.Script[0].Effect != modifies {
		a.Affected = 0
	}
	return a
}

func (p program) String() string {
	var b strings.Builder
	for i, r := range p {
		fmt.Fprintf(&b, "round %d", i+1)
		if r.queued {
			b.WriteString(", queued behind a Write")
		}
		b.WriteString(":\n")
		for _, query := range r.watches {
			b.WriteString("  Watch: " + query + "\n")
		}
		for _, c := range r.calls {
			c.print(&b, "  ")
		}
	}
	return b.String()
}

func (c call) print(b *strings.Builder, indent string) {
	b.WriteString(indent + string(c.Via))
	note := func(applies bool, text string) {
		if applies {
			b.WriteString(", " + text)
		}
	}
	note(c.StandIn, "through stdlib")
	note(c.Alone, "alone")
	note(c.Prepared, "prepared")
	note(c.Breaks, "breaks at the first row")
	note(c.NoKeys, "foreign keys off")
	note(c.Dawdles, "slow context")
	note(c.CancelAt > 0, fmt.Sprint("cancelled at check ", c.CancelAt))
	note(c.GivesUp, "gives up at an error")
	note(c.Ending != commits, string(c.Ending))
	if query, args := c.text(); len(args) > 0 {
		fmt.Fprintf(b, ": %s  %s", query, formatRow(args))
	} else if query != "" {
		b.WriteString(": " + query)
	}
	b.WriteString("\n")
	for _, step := range c.Body {
		step.print(b, indent+"  ")
	}
}
