// Package needs finds what a database asks of the build of SQLite that opens it.
//
// It compiles each table, index, view and trigger on an empty copy of the schema, with the cgo-free
// engine's SQLite and settings. Whatever is missing gets a stand-in, so that one lack hides no other.
package needs

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Kind is a kind of need.
type Kind string

// The first four are in SQLite's words.
const (
	Function  Kind = "function"
	Collation Kind = "collation"
	Module    Kind = "module"
	Tokenizer Kind = "tokenizer"
	// QuotedText is text in double quotes, which SQLite takes for text only if it is no column's name.
	QuotedText Kind = "double-quoted text"
	// Repair is needed by what compiles nowhere. Its name is SQLite's error.
	Repair Kind = "repair"
)

// Need is something that not every build of SQLite has.
type Need struct {
	Kind Kind
	Name string
	// Missing says that the cgo-free engine lacks it.
	Missing bool
}

// Use is one object's need.
type Use struct {
	schema.Object
	Need
}

// Statement is the type of an object that is not stored, but is run by the application.
const Statement = "statement"

// Find returns the needs of the objects, which are a whole schema and any statements.
func Find(ctx context.Context, objects []schema.Object) ([]Use, error) {
	f := &finder{standIns: map[Need]bool{}, virtual: map[string][]Need{}}
	err := userdb.With(ctx, ":memory:", func(conn *sqlite3.Conn) error {
		f.conn = conn
		return cmp.Or(conn.Exec("PRAGMA foreign_keys = off"), conn.SetAuthorizer(f.observe), f.examineAll(objects))
	})
	return f.uses, err
}

type finder struct {
	conn *sqlite3.Conn
	uses []Use
	// standIns and the keys of virtual are folded.
	standIns map[Need]bool
	virtual  map[string][]Need
	// found holds the needs of the object at hand.
	found []Need
}

func (f *finder) examineAll(objects []schema.Object) error {
	each := func(visit func(schema.Object) error, wanted func(schema.Object) bool) (err error) {
		for _, o := range objects {
			if err == nil && o.SQL != "" && wanted(o) {
				err = visit(o)
			}
		}
		return err
	}
	is := func(kind string) func(schema.Object) bool {
		return func(o schema.Object) bool { return o.Type == kind }
	}
	// Virtual tables come first, since they make their own tables. A view may name a later one.
	return cmp.Or(
		each(f.examine, schema.Object.Virtual),
		each(f.examineTable, func(o schema.Object) bool { return o.Type == "table" && !o.Virtual() }),
		each(f.examine, is("index")),
		each(f.declareView, is("view")),
		each(f.examine, is("view")),
		each(f.declareTrigger, is("trigger")),
		each(f.examine, is("trigger")),
		each(f.examine, is(Statement)))
}

func (f *finder) examineTable(o schema.Object) error {
	if strings.HasPrefix(o.Name, "sqlite_stat") {
		return f.conn.Exec("ANALYZE sqlite_schema")
	}
	exists, err := userdb.Integer(f.conn, "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = ?", o.Name)
	if err != nil || exists > 0 || strings.HasPrefix(o.Name, "sqlite_") {
		return err
	}
	return f.examine(o)
}

var noSuchColumn = regexp.MustCompile(`(?s)no such column: (.+)$`)

func (f *finder) examine(o schema.Object) error {
	f.found = nil
	strict := o
	if !o.Virtual() { // whose arguments are the module's to read
		strict.SQL = sqltext.OnlyNames(o.SQL)
	}
	err := f.compileWithStandIns(strict)
	if err != nil && strict != o {
		column := noSuchColumn.FindStringSubmatch(err.Error())
		if err = f.compileWithStandIns(o); err == nil && column != nil {
			f.note(Need{Kind: QuotedText, Name: column[1]})
		}
	}
	if err != nil && !errors.Is(err, sqlite3.ERROR) {
		return err
	}
	f.noteCollations(o)
	if o.Virtual() {
		f.note(Need{Kind: Module, Name: moduleOf(o)})
		f.virtual[schema.Fold(o.Name)] = slices.Clone(f.found)
	} else if err != nil {
		for _, token := range sqltext.Tokens(o.SQL) { // SQLite may have stopped before it told of them
			f.note(f.virtual[schema.Fold(schema.Unquote(token.Text))]...)
		}
	}
	// A stand-in only guesses at a module's columns, so an error may be its own.
	if err != nil && !slices.ContainsFunc(f.found, func(n Need) bool { return n.Missing && (n.Kind == Module || n.Kind == Tokenizer) }) {
		f.note(Need{Kind: Repair, Name: userdb.Message(err), Missing: true})
	}
	for _, need := range f.found {
		f.uses = append(f.uses, Use{o, need})
	}
	return nil
}

func (f *finder) observe(action sqlite3.AuthorizerActionCode, table, function, _, _ string) sqlite3.AuthorizerReturnCode {
	switch action {
	case sqlite3.AUTH_FUNCTION:
		f.note(Need{Kind: Function, Name: function})
	case sqlite3.AUTH_READ, sqlite3.AUTH_INSERT, sqlite3.AUTH_UPDATE, sqlite3.AUTH_DELETE:
		f.note(f.virtual[schema.Fold(table)]...)
	}
	return sqlite3.AUTH_OK
}

// noteCollations reads the text, since SQLite has no callback for a collation that it finds.
func (f *finder) noteCollations(o schema.Object) {
	tokens := sqltext.Tokens(o.SQL)
	for i := 1; i < len(tokens); i++ {
		if tokens[i-1].Is("collate") {
			f.note(Need{Kind: Collation, Name: schema.Unquote(tokens[i].Text)})
		}
	}
	if o.Type == "index" { // which takes its columns' collations too
		_ = userdb.EachRow(f.conn, "PRAGMA index_xinfo("+sqlite3.Quote(o.Name)+")", func(row *sqlite3.Stmt) error {
			f.note(Need{Kind: Collation, Name: row.ColumnText(4)})
			return nil
		}) // an index that could not be made has been noted
	}
}

// note adds those needs that some engine does not meet as it comes.
func (f *finder) note(needs ...Need) {
	for _, need := range needs {
		if need.Kind != QuotedText && need.Kind != Repair {
			need.Name = schema.Fold(need.Name)
			need.Missing = need.Missing || f.standIns[Need{Kind: need.Kind, Name: need.Name}]
		}
		if need.Kind == Function && need.Missing && slices.Contains(fts4Functions, need.Name) {
			continue // they come with the table that they are called on
		}
		if tag, has := need.OnC(); (need.Missing || tag != "" || !has || need.Kind == QuotedText) && !slices.Contains(f.found, need) {
			f.found = append(f.found, need)
		}
	}
}
