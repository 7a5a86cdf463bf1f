package conn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/value"
)

// A savepoint copies each page that a write touches, which is a third of the cost of a small
// insert. A write needs none if its program shows that it is over in moments, so that it need not
// be cancelled, and that nothing can fail once it has made its first change. SQLite's own undoing
// of a failed statement is not relied on: it leaves out the errors that it does not expect.

const (
	// explainAfterRuns is about when reading the program starts to pay.
	explainAfterRuns = 32
	briefArgBytes    = 64 << 10
)

// NeedsNoSavepoint reports whether s, as a write of its own in the open transaction, is over in
// moments and takes effect either whole or not at all, unless it [MayFailHalfway].
func (s *Stmt) NeedsNoSavepoint(args *value.Args) bool {
	if !s.changes || s.Script() || args.Lists != nil || argBytes(args) > briefArgBytes {
		return false
	}
	if s.runs++; s.runs == explainAfterRuns {
		program, err := s.c.explain(s.SQL)
		s.allOrNothing = err == nil && program.allOrNothing()
	}
	// A statement that SQLite compiles for each set of arguments has no one program.
	return s.allOrNothing && s.raw.Compiles() == 0
}

// MayFailHalfway reports whether err is one that any step of a program can meet,
// and that does not end the transaction by itself.
func MayFailHalfway(err error) bool {
	code := dberr.CodeOf(err) & 0xff
	return code == dberr.Corrupt || code == dberr.TooBig
}

func argBytes(args *value.Args) (n int) {
	for i := range args.Values {
		n += len(args.Values[i].Data)
	}
	return n
}

// instruction is one row of EXPLAIN: https://sqlite.org/opcode.html
type instruction struct {
	opcode, p4 string
	p1, p2, p3 int
}

type program []instruction

func (c *Conn) explain(statement string) (program, error) {
	rows, err := c.Inspect("EXPLAIN " + statement)
	p := make(program, len(rows))
	for i, row := range rows {
		p[i] = instruction{opcode: row[1], p4: row[5]}
		p[i].p1, _ = strconv.Atoi(row[2])
		p[i].p2, _ = strconv.Atoi(row[3])
		p[i].p3, _ = strconv.Atoi(row[4])
	}
	return p, err
}

// These leave out loops, triggers, virtual tables, keys that are checked
// at the end, and whatever a later SQLite adds.
var (
	changingOpcodes = strings.Fields(`Insert IdxInsert Delete IdxDelete`)
	jumpingOpcodes  = strings.Fields(`
		Goto Once Eq Ne Lt Le Gt Ge If IfNot IsNull NotNull
		SeekRowid SeekGE IdxGT NotExists NoConflict Found NotFound FkIfZero`)
	plainOpcodes = strings.Fields(`
		Noop OpenRead OpenWrite Close Variable Integer Int64 Real String8 Blob Null SoftNull Copy SCopy IntCopy
		Add AddImm Subtract Multiply Divide Remainder Concat BitAnd BitOr Not And Or Cast IsTrue ZeroOrNull
		Affinity RealAffinity MakeRecord Column Rowid IdxRowid DeferredSeek FinishSeek`)
	fallibleOpcodes = strings.Fields(`Init Transaction Halt HaltIfNull TypeCheck MustBeInt NewRowid`)

	briefFunctions = []string{"current_timestamp", "current_date", "datetime", "date", "unixepoch", "strftime", "length"}
)

func (i instruction) changes() bool { return slices.Contains(changingOpcodes, i.opcode) }
func (i instruction) jumps() bool   { return slices.Contains(jumpingOpcodes, i.opcode) }

func (i instruction) infallible() bool {
	return i.changes() || i.jumps() || slices.Contains(plainOpcodes, i.opcode)
}

func (i instruction) brief() bool {
	if i.opcode == "Function" || i.opcode == "PureFunc" {
		name, _, _ := strings.Cut(i.p4, "(")
		return slices.Contains(briefFunctions, name)
	}
	return i.infallible() || slices.Contains(fallibleOpcodes, i.opcode)
}

func (p program) allOrNothing() bool {
	visited := make([]bool, len(p))
	for at, i := range p {
		if !i.brief() || i.changes() && !p.succeedsFrom(at, visited) {
			return false
		}
	}
	return true
}

// succeedsFrom reports whether every path from an instruction ends without an error.
func (p program) succeedsFrom(at int, visited []bool) bool {
	if visited[at] {
		return true
	}
	visited[at] = true
	switch i := p[at]; {
	case i.opcode == "Halt":
		return i.p1 == 0
	case !i.infallible(), i.jumps() && i.p2 != 0 && !p.succeedsFrom(i.p2, visited):
		return false
	default:
		return i.opcode == "Goto" || p.succeedsFrom(at+1, visited)
	}
}
