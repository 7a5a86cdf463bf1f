package dataset

import (
	"errors"
	"regexp"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// inspection is what SQLite says about a statement once it is prepared.
type inspection struct {
	params        int
	columns       []string
	declaredTypes []string
	writes        bool
	// insertsInto is the table of an INSERT statement.
	insertsInto string
	// updates is the table of an UPDATE statement.
	updates string
	// alsoChanges lists tables that it updates or deletes from, or its triggers write.
	alsoChanges []string
}

func inspect(conn *sqlite3.Conn, sql string) (found inspection, err error) {
	controlsConnection := false
	err = conn.SetAuthorizer(func(action sqlite3.AuthorizerActionCode, table, _, _, trigger string) sqlite3.AuthorizerReturnCode {
		switch action {
		case sqlite3.AUTH_INSERT, sqlite3.AUTH_UPDATE, sqlite3.AUTH_DELETE:
			if action == sqlite3.AUTH_UPDATE && found.insertsInto == "" && len(found.alsoChanges) == 0 {
				found.updates = table
			}
			if action == sqlite3.AUTH_INSERT && trigger == "" && found.insertsInto == "" {
				found.insertsInto = table
			} else {
				found.alsoChanges = append(found.alsoChanges, table)
			}
		case sqlite3.AUTH_TRANSACTION, sqlite3.AUTH_SAVEPOINT, sqlite3.AUTH_ATTACH, sqlite3.AUTH_DETACH:
			controlsConnection = true
		}
		return sqlite3.AUTH_OK
	})
	if err != nil {
		return found, err
	}
	stmt, rest, err := conn.Prepare(sql)
	if err := errors.Join(err, conn.SetAuthorizer(nil)); err != nil {
		return found, errors.Join(err, stmt.Close())
	}
	defer stmt.Close()
	if stmt == nil {
		return found, errors.New("sql has no statement")
	}
	// As in the library, so that a mistyped column cannot become text.
	strict, _, err := conn.Prepare(sqltext.OnlyNames(sql))
	if err := errors.Join(err, strict.Close()); err != nil {
		return found, err
	}
	if controlsConnection {
		return found, errors.New("sql cannot control a transaction or attach a database, since connections are pooled; [[operation.step]] tables make a transaction")
	}
	if next, _, err := conn.Prepare(rest); err != nil || next != nil {
		return found, errors.Join(errors.New("sql must be a single statement; give each its own [[operation.step]] to make a transaction"), next.Close())
	}

	found.writes = !stmt.ReadOnly()
	for _, param := range sqltext.Parameters(sql) {
		found.params = max(found.params, param.Argument+1)
	}
	for i := range stmt.ColumnCount() {
		found.columns = append(found.columns, stmt.ColumnName(i))
		found.declaredTypes = append(found.declaredTypes, stmt.ColumnDeclType(i))
	}
	return found, nil
}

// conflictWords finds the clauses by which an insert removes rows, or keeps some
// after an error. The authorizer reports neither. A false match only spares a
// table its audit.
var conflictWords = regexp.MustCompile(`(?i)\b(replace\s+into|(or|conflict)\s+(replace|fail))\b`)

// growsByItsInserts reports whether table is a real one that never replaces rows.
func growsByItsInserts(conn *sqlite3.Conn, table string) (grows bool, err error) {
	query := "SELECT sql FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 AND name = " + sqlite3.Quote(table)
	err = userdb.EachRow(conn, query, func(row *sqlite3.Stmt) error {
		grows = !conflictWords.MatchString(row.ColumnText(0))
		return nil
	})
	return grows, err
}
