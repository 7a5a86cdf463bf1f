package doctor

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

const salvage = "No SQL mends this. Stop the application, keep a copy of the file with its -wal, and restore a backup. " +
	"Without one, the sqlite3 shell's .recover command saves what can still be read."

// The messages of PRAGMA integrity_check that need a different answer than salvage.
var (
	indexMessage      = regexp.MustCompile(`(?s)^(?:row \d+ missing from|wrong # of entries in) index (.+)$`)
	fullTextMessage   = regexp.MustCompile(`(?s)^(?:malformed inverted index for FTS5 table main\.(.+)|fts5: .* table "(.+)")$`)
	contentlessOption = regexp.MustCompile(`(?i)\bcontent\s*=\s*(''|"")`)
)

const (
	unvalidatedMessage = "unable to validate the inverted index"
	keyOrderMessage    = "row not in PRIMARY KEY order"
	shownMessages      = 3
)

func (e *exam) corruption() error {
	messages, err := e.integrityMessages("integrity_check")
	if errors.Is(err, sqlite3.ERROR) {
		messages, err = e.integrityByTable()
	}
	if err != nil || len(messages) == 0 {
		return err
	}

	var repairs []string
	for _, message := range messages {
		repairs = append(repairs, e.rebuildFor(message))
	}
	f := Finding{Problem: strings.Join(messages[:min(len(messages), shownMessages)], "; "), Remedy: salvage}
	if len(messages) > shownMessages {
		f.Problem += "; and more"
	}
	if !slices.Contains(repairs, "") {
		slices.Sort(repairs)
		f.SQL = lines(slices.Compact(repairs)...)
		f.Remedy = "Only indexes disagree with their tables, so they can be rebuilt. Keep a copy of the file first, and check again afterwards."
	}
	e.add(f)
	return nil
}

func (e *exam) integrityMessages(pragma string) (messages []string, err error) {
	err = userdb.EachRow(e.conn, "PRAGMA main."+pragma, func(row *sqlite3.Stmt) error {
		text := row.ColumnText(0)
		if pages, ok := strings.CutPrefix(text, "*** in database main ***\n"); ok {
			messages = append(messages, strings.Split(pages, "\n")...)
		} else if strings.HasPrefix(text, unvalidatedMessage) {
			e.skip("%s", text)
		} else if text != "ok" {
			messages = append(messages, text)
		}
		return nil
	})
	if isCorruption(err) {
		return append(messages, userdb.Message(err)), nil
	}
	return messages, err
}

// integrityByTable checks what it can of a schema that needs the application's
// own collations or functions: each table that does not, and then all pages.
func (e *exam) integrityByTable() (messages []string, err error) {
	for _, o := range e.schema.Objects {
		if o.Type != "table" {
			continue
		}
		found, err := e.integrityMessages("integrity_check(" + sqlite3.Quote(o.Name) + ")")
		if err := e.tolerate("whether the indexes of "+quote(o.Name)+" match it", err); err != nil {
			return nil, err
		}
		messages = append(messages, found...)
	}
	if err := e.conn.AnyCollationNeeded(); err != nil || len(messages) > 0 {
		return messages, err
	}
	messages, err = e.integrityMessages("quick_check")
	// The stand-in collations do not know the true order.
	messages = slices.DeleteFunc(messages, func(m string) bool { return strings.HasPrefix(m, keyOrderMessage) })
	return messages, e.tolerate("the structure of all pages", err)
}

// rebuildFor returns the SQL that rebuilds the index a message is about, if any.
func (e *exam) rebuildFor(message string) string {
	if match := indexMessage.FindStringSubmatch(message); match != nil {
		return "REINDEX main." + quote(match[1]) + ";"
	}
	if match := fullTextMessage.FindStringSubmatch(message); match != nil {
		name := match[1] + match[2]
		if slices.ContainsFunc(e.schema.Objects, func(o schema.Object) bool { return o.Name == name && !contentlessOption.MatchString(o.SQL) }) {
			return fmt.Sprintf("INSERT INTO %[1]s (%[1]s) VALUES ('rebuild');", quote(name))
		}
	}
	return ""
}

// checkViolations does what integrity_check leaves out on a read-only connection.
func (e *exam) checkViolations() error {
	return e.eachTable(func(t *schema.Table) error {
		rules := t.Checks()
		if len(rules) == 0 {
			return nil
		}
		offenders := fmt.Sprintf("FROM %s WHERE NOT (%s)", quote(t.Name), strings.Join(rules, " AND "))
		n, err := userdb.Integer(e.conn, "SELECT count(*) "+offenders)
		if n > 0 {
			e.add(Finding{
				Table: t.Name, Problem: fmt.Sprintf("%s has %s against its CHECK constraints", quote(t.Name), display.Count(n, "row")),
				Remedy: "Correct the rows if you can. The SQL deletes them.",
				SQL:    withoutForeignKeys(e.deleteRows(t, offenders, nil)...), ChangesData: true,
			})
		}
		return err
	})
}
