package conn

import (
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/value"
)

// A savepoint copies each page that a write touches, which is a third of the cost of a
// small insert. Most writes need none: SQLite undoes a failed statement by itself. That
// leaves three reasons for one, and a statement's program shows whether any can arise:
// FAIL, which keeps half a statement; a deferred foreign key, which fails after it;
// and a statement that lasts long enough to be cancelled.

const (
	// explainAfterRuns is about when reading the program starts to pay.
	explainAfterRuns = 32
	briefArgBytes    = 64 << 10
)

// verdict is what is known of a statement's program, in one compilation of the schema.
type verdict struct {
	runs     int
	schema   int // 0 until the program has been read
	needless bool
}

// NeedsNoSavepoint reports whether s, as a write of its own in the open transaction,
// is over in moments and takes effect either whole or not at all.
func (s *Stmt) NeedsNoSavepoint(args *value.Args) bool {
	v := &s.verdict
	if v.runs++; v.runs <= explainAfterRuns || !s.changes || s.Script() || args.Lists != nil || argBytes(args) > briefArgBytes {
		return false
	}
	schema, err := s.c.schemaCompilation()
	if err != nil {
		return false
	}
	if v.schema != schema {
		program, err := s.c.strings("EXPLAIN " + s.SQL)
		v.schema, v.needless = schema, err == nil && !slices.ContainsFunc(program, needsSavepoint)
	}
	return v.needless
}

func argBytes(args *value.Args) (n int) {
	for i := range args.Values {
		n += len(args.Values[i].Data)
	}
	return n
}

// schemaCompilation is a number that changes with the schema, whoever changed it: SQLite then compiles
// every statement again. Between the writes that have no savepoint, nobody can.
func (c *Conn) schemaCompilation() (int, error) {
	if c.schemaSeen == 0 {
		if err := c.TakeSnapshot(); err != nil {
			return 0, err
		}
		c.schemaSeen = 1 + c.control[readSchema].Status(sqlite3.STMTSTATUS_REPREPARE, false)
	}
	return c.schemaSeen, nil
}

// plainOpcodes leaves out loops, triggers and virtual tables, and whatever a later SQLite adds.
// https://sqlite.org/opcode.html
var plainOpcodes = strings.Fields(`
	Init Transaction Goto Noop OpenRead OpenWrite Close Once
	Variable Integer Int64 Real String8 Blob Null SoftNull Copy SCopy IntCopy
	Add AddImm Subtract Multiply Divide Remainder Concat BitAnd BitOr Not And Or Cast
	Eq Ne Lt Le Gt Ge If IfNot IsNull NotNull IsTrue ZeroOrNull
	Affinity RealAffinity TypeCheck MustBeInt MakeRecord Column Rowid IdxRowid NewRowid
	SeekRowid SeekGE IdxGT DeferredSeek FinishSeek NotExists NoConflict Found NotFound FkIfZero
	Insert IdxInsert Delete IdxDelete`)

var briefFunctions = []string{"current_timestamp", "current_date", "datetime", "date", "unixepoch", "strftime", "length"}

// needsSavepoint judges one row of EXPLAIN.
func needsSavepoint(instruction []string) bool {
	const onErrorFail = "3"
	switch opcode, p1, p2, p4 := instruction[1], instruction[2], instruction[3], instruction[5]; opcode {
	case "Halt", "HaltIfNull":
		return p2 == onErrorFail
	case "FkCounter":
		return p1 != "0" // deferred
	case "Function", "PureFunc":
		name, _, _ := strings.Cut(p4, "(")
		return !slices.Contains(briefFunctions, name)
	default:
		return !slices.Contains(plainOpcodes, opcode)
	}
}
