package pure

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
)

// registerMissing stands in for a module that this build lacks, since SQLite needs one even to drop a table.
func registerMissing(raw *sqlite3.Conn, module string) error {
	refusal := fmt.Errorf("no such module: %s; the C engine has it (see package native), or else drop the table and use FTS5", module)
	create := func(*sqlite3.Conn, string, string, string, ...string) (*missingTable, error) { return nil, refusal }
	//nolint:staticcheck // its successor is a generic method, which needs Go 1.27
	return sqlite3.CreateModule(raw, module, create, func(raw *sqlite3.Conn, _, schema, table string, args ...string) (*missingTable, error) {
		t := &missingTable{raw, refusal, schema, table, ownTables(module, args)}
		// With its columns declared, a statement gets as far as the refusal.
		columns := []string{sqltext.Quote(table) + " HIDDEN", "docid HIDDEN"}
		for _, arg := range args {
			if tokens := sqltext.Tokens(arg); len(tokens) > 0 && !tokens[0].Is("tokenize") && !isOption(tokens) {
				columns = append(columns, tokens[0].Text)
			}
		}
		if raw.DeclareVTab("CREATE TABLE x("+strings.Join(columns, ",")+", litepace_any)") == nil {
			return t, nil
		}
		return t, raw.DeclareVTab("CREATE TABLE x(litepace_any)")
	})
}

func isOption(tokens []sqltext.Token) bool { return len(tokens) > 1 && tokens[1].Is("=") }

// ownTables returns the endings of the tables that hold a table's index: https://sqlite.org/fts3.html#shadow_tables
func ownTables(module string, args []string) []string {
	if module == "fts4aux" {
		return nil
	}
	endings := []string{"_segments", "_segdir", "_docsize", "_stat"}
	for _, arg := range args {
		if tokens := sqltext.Tokens(arg); isOption(tokens) && tokens[0].Is("content") {
			return endings // a table of that name would be the user's
		}
	}
	return append(endings, "_content")
}

type missingTable struct {
	raw           *sqlite3.Conn
	refusal       error
	schema, table string
	endings       []string
}

func (t *missingTable) BestIndex(*sqlite3.IndexInfo) error     { return t.refusal }
func (t *missingTable) Open() (sqlite3.VTabCursor, error)      { return nil, t.refusal }
func (t *missingTable) Update(...sqlite3.Value) (int64, error) { return 0, t.refusal }
func (t *missingTable) Rename(string) error                    { return t.refusal }

func (t *missingTable) Destroy() (err error) {
	for _, ending := range t.endings {
		err = errors.Join(err, t.raw.Exec("DROP TABLE IF EXISTS "+sqltext.Quote(t.schema)+"."+sqltext.Quote(t.table+ending)))
	}
	return err
}
