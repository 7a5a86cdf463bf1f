package needs

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

var (
	lack = regexp.MustCompile(`(?s)no such (function|collation|module|tokenizer)(?: sequence)?: (.+)$`)
	// An application may give its function the name of a built-in one, with other arguments.
	overload = regexp.MustCompile(`(?s)wrong number of arguments to (function) (.+)\(\)$`)
	// These show that a function which has a stand-in is an aggregate.
	notAggregate = regexp.MustCompile(`may not be used as a window function|may not be used with non-aggregate|non-aggregate query`)
)

// compileWithStandIns supplies what SQLite misses, until o compiles or fails for another reason.
func (f *finder) compileWithStandIns(o schema.Object) error {
	for {
		err := f.compile(o)
		if !errors.Is(err, sqlite3.ERROR) {
			return err
		}
		match := lack.FindStringSubmatch(err.Error())
		if match == nil {
			match = overload.FindStringSubmatch(err.Error())
		}
		if match == nil {
			if notAggregate.MatchString(err.Error()) && f.callsStandIn(o) {
				return nil
			}
			return err
		}
		need := Need{Kind: Kind(match[1]), Name: schema.Fold(match[2])}
		f.note(Need{need.Kind, need.Name, true})
		if need.Kind == Tokenizer || f.standIns[need] {
			return err
		}
		f.standIns[need] = true
		if err := f.standIn(need); err != nil {
			return err
		}
	}
}

func (f *finder) callsStandIn(o schema.Object) (calls bool) {
	for need := range f.standIns {
		if need.Kind == Function && sqltext.Calls(o.SQL, need.Name) {
			f.note(need)
			calls = true
		}
	}
	return calls
}

func (f *finder) standIn(need Need) error {
	switch need.Kind {
	case Function:
		return f.conn.CreateFunction(need.Name, -1, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, func(sqlite3.Context, ...sqlite3.Value) {})
	case Collation:
		return f.conn.CreateCollation(need.Name, bytes.Compare)
	}
	//nolint:staticcheck // its successor is a generic method, which needs Go 1.27
	return sqlite3.CreateModule(f.conn, need.Name, declareTable, declareTable)
}

// declareTable takes a module's arguments for columns, as most modules do, and adds the hidden ones of FTS4.
func declareTable(conn *sqlite3.Conn, _, _, table string, args ...string) (emptyTable, error) {
	var columns []string
	for _, arg := range args {
		if tokens := sqltext.Tokens(arg); len(tokens) > 0 && !tokens[0].Is("tokenize") && !slices.ContainsFunc(tokens, isEquals) {
			columns = append(columns, tokens[0].Text)
		}
	}
	if columns == nil {
		columns = []string{"content"}
	}
	if conn.DeclareVTab("CREATE TABLE x("+strings.Join(columns, ", ")+", "+sqltext.Quote(table)+" HIDDEN, docid HIDDEN)") == nil {
		return emptyTable{}, nil
	}
	return emptyTable{}, conn.DeclareVTab("CREATE TABLE x(content)")
}

func isEquals(t sqltext.Token) bool { return t.Is("=") }

// emptyTable is only ever compiled against.
type emptyTable struct{}

func (emptyTable) BestIndex(*sqlite3.IndexInfo) error     { return nil }
func (emptyTable) Open() (sqlite3.VTabCursor, error)      { return nil, errors.ErrUnsupported }
func (emptyTable) Update(...sqlite3.Value) (int64, error) { return 0, errors.ErrUnsupported }
func (emptyTable) Destroy() error                         { return nil }
