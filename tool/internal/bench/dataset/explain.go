package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/cli"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

var (
	missingTable  = regexp.MustCompile(`^no such table: (?:main\.)?(.+)$`)
	missingColumn = regexp.MustCompile(`^(?:no such column: (?:.+\.)?|table .+ has no column named )([^"]+)$`)
	syntaxError   = regexp.MustCompile(`^near "(.*)": syntax error$`)
	commonWords   = strings.Fields("SELECT INSERT UPDATE DELETE CREATE TABLE INDEX FROM WHERE INTO VALUES ORDER GROUP LIMIT JOIN RETURNING")
)

// explainSQL turns SQLite's complaint about the statement at text[start:] into a mistake with its line and a likely fix.
func explainSQL(conn *sqlite3.Conn, place workload.Place, text string, start int, err error) error {
	offset := start + sqltext.Start(text[start:])
	failure, fromSQLite := errors.AsType[*sqlite3.Error](err)
	if !fromSQLite {
		return place.After(text[:offset]).Wrap(err)
	}
	if rest := failure.SQL(); rest != "" && strings.HasSuffix(text, rest) {
		offset = len(text) - len(rest)
	}
	message, fix := userdb.Message(failure), ""
	if match := missingTable.FindStringSubmatch(message); match != nil {
		fix = cli.Suggest(match[1], names(conn, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1"))
		if fix == "" {
			fix = "; check database, or create it in setup"
		}
	} else if match := missingColumn.FindStringSubmatch(message); match != nil {
		fix = cli.Suggest(match[1], columnsOfTablesIn(conn, text[start:]+" "+message))
	} else if syntaxError.MatchString(message) {
		fix = misspeltKeyword(text[start:], offset-start)
	}
	return place.After(text[:offset]).Wrap(errors.New(message + fix))
}

// names returns what it can, since it only serves a hint.
func names(conn *sqlite3.Conn, query string, args ...string) (list []string) {
	_ = userdb.EachRow(conn, query, func(row *sqlite3.Stmt) error {
		list = append(list, row.ColumnText(0))
		return nil
	}, args...)
	return list
}

func columnsOfTablesIn(conn *sqlite3.Conn, sql string) (columns []string) {
	tokens := sqltext.Tokens(sql)
	for _, table := range names(conn, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')") {
		if slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return schema.SameName(schema.Unquote(t.Text), table) }) {
			columns = append(columns, names(conn, "SELECT name FROM pragma_table_xinfo(?)", table)...)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// misspeltKeyword looks at the word where parsing stopped and the one before, which may have passed for an alias.
func misspeltKeyword(sql string, offset int) string {
	tokens := sqltext.Tokens(sql)
	at := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Start >= offset })
	for _, token := range tokens[max(at-1, 0) : at+1] {
		if word := cli.Nearest(token.Text, commonWords); word != "" && schema.Quote(token.Text) == token.Text && len(token.Text) > 3 {
			return fmt.Sprintf("; should %s be %s?", token.Text, word)
		}
	}
	return "; look for a missing comma or bracket, or a keyword that is used as a name without double quotes"
}
