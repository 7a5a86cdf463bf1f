package watch

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/fifo"
	"github.com/litepace/litepace/internal/value"
)

// Result is what one run found. Watchers share it, so each reads a copy of Rows.
type Result struct {
	Columns *value.Columns
	Rows    value.Buffer
	Sources conn.Tables

	digest digest
}

// digest stands for the rows, so that they need not be kept to tell whether they have changed.
type digest struct {
	rows int
	sum  uint64
}

var seed = maphash.MakeSeed()

// Add is a [conn.Visitor].
func (r *Result) Add(columns *value.Columns, row []value.Value) (more bool, err error) {
	if r.Columns = columns; row == nil {
		return false, nil
	}
	r.Rows.Add(row)
	r.digest.rows++
	for _, cell := range row {
		contents := uint64(cell.Int)
		switch cell.Kind {
		case value.Null:
			contents = 0
		case value.Text, value.Blob:
			contents = maphash.String(seed, cell.Data)
		default:
		}
		r.digest.sum = maphash.Comparable(seed, [3]uint64{r.digest.sum, uint64(cell.Kind), contents})
	}
	return true, nil
}

// query is one statement with its arguments.
type query struct {
	key, sql string
	args     value.Args
	ctx      context.Context // ends when the last watcher leaves
	cancel   context.CancelFunc
	watchers int

	sources conn.Tables
	places  []place

	stale     bool // a commit may have changed it since its last run began
	running   bool
	newcomers bool // a watcher waits for its first rows
	slow      bool // its last run was
	lane      *lane
	turn      fifo.Entry[*query] // in lane, unless that is nil

	digest digest  // of the last result
	result *Result // nil while every watcher has seen it

	// These are nil until somebody waits for them.
	current *signal // the end of the run in progress
	next    *signal // the end of the one after it
	change  *signal // the end of a run whose rows differ from digest
}

// place is a query's entry in the list of one subject.
type place struct {
	subject subject
	entry   fifo.Entry[*query]
}

// newQuery copies args, whose memory is the caller's.
func newQuery(ctx context.Context, key, sql string, args *value.Args) *query {
	q := &query{key: key, sql: key[len(key)-len(sql):]}
	q.args = value.Args{Values: value.AppendClone(nil, args.Values), Names: slices.Clone(args.Names)}
	for _, list := range args.Lists {
		q.args.Lists = append(q.args.Lists, value.AppendClone(nil, list))
	}
	q.ctx, q.cancel = context.WithCancel(ctx)
	q.turn.Value = q
	return q
}

// keyOf is the same only for equal queries. It ends with the SQL.
func keyOf(sql string, args *value.Args) string {
	var key strings.Builder
	var room [binary.MaxVarintLen64]byte
	number := func(n int64) { key.Write(binary.AppendVarint(room[:0], n)) }
	text := func(s string) {
		number(int64(len(s)))
		key.WriteString(s)
	}
	values := func(list []value.Value) {
		number(int64(len(list)))
		for _, v := range list {
			number(int64(v.Kind))
			number(v.Int)
			text(v.Data)
		}
	}
	values(args.Values)
	number(int64(len(args.Names)))
	for _, name := range args.Names {
		text(name)
	}
	for _, list := range args.Lists { // Values says how many there are
		values(list)
	}
	key.WriteString(sql)
	return key.String()
}

func (q *query) wanted() bool { return q.next.waiting()+q.change.waiting() > 0 }

// forgetRows keeps an idle watcher small, whatever the size of its result.
func (q *query) forgetRows() {
	if q.change.waiting() == q.watchers {
		q.result = nil
	}
}
