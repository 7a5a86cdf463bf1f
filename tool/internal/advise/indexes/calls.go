package indexes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/sqltext"
	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/queryplan"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// operation is one of the workload's, with the calls that stand for it.
type operation struct {
	loadgen.Operation
	// share is its part of the calls of its group.
	group int
	share float64
	// queries has each statement once, with the arguments of its first run. steps gives the query of each step.
	queries []queryplan.Query
	steps   []int
	calls   [][]sqlvalue.Value
	draw    func() []sqlvalue.Value

	candidates []*candidate
	// tables are those that it touches.
	tables []string
	// timings are by plan, and byIndexes by the candidates on its tables.
	timings, byIndexes map[string]*timing
	original           *timing
	unchecked          bool
}

func operationsOf(job loadgen.Job) (operations []*operation) {
	shared := &generate.Shared{Samples: job.Samples}
	for g, group := range job.Groups {
		total := 0
		for _, op := range group.Operations {
			total += op.Weight
		}
		for _, spec := range group.Operations {
			op := &operation{Operation: spec, group: g, share: float64(spec.Weight) / float64(total), timings: map[string]*timing{}, byIndexes: map[string]*timing{}}
			source := &generate.Source{Clients: 1, UnixMilli: time.Now().UnixMilli()}
			source.Seed(job.Seed, 0, len(operations))
			op.draw = drawer(spec, shared, source)
			op.listQueries()
			operations = append(operations, op)
		}
	}
	return operations
}

func drawer(op loadgen.Operation, shared *generate.Shared, source *generate.Source) func() []sqlvalue.Value {
	var generators []generate.Generator
	for _, arg := range op.Args {
		generators = append(generators, generate.New(arg, shared))
	}
	return func() []sqlvalue.Value {
		args := make([]sqlvalue.Value, op.Repeats*len(generators))
		for i := range args {
			generators[i%len(generators)](&args[i], source)
			args[i].Text, args[i].Blob = strings.Clone(args[i].Text), bytes.Clone(args[i].Blob) // a generator reuses its memory
		}
		if op.Statement.Kind != target.Arrays {
			return args
		}
		var arrays []sqlvalue.Value
		for _, array := range sqlvalue.Columns(args, len(generators)) {
			text, _ := json.Marshal(array) // the benchmark itself reports what JSON cannot hold
			arrays = append(arrays, sqlvalue.Of(string(text)))
		}
		return arrays
	}
}

func (op *operation) listQueries() {
	add := func(sql string) {
		numbered := sqltext.Respell(sql, func(p sqltext.Parameter) string { return "?" + strconv.Itoa(p.Argument+1) })
		op.queries = append(op.queries, queryplan.Query{SQL: numbered})
	}
	if op.Statement.Kind != target.Transaction {
		add(op.Statement.SQL)
	}
	for _, step := range op.Statement.Steps {
		if step.Number > len(op.queries) {
			add(step.SQL)
		}
		op.steps = append(op.steps, step.Number-1)
	}
}

// answer sums up what calls returned and changed: rows ignores their order, and order does not.
type answer struct{ rows, order uint64 }

func (a *answer) add(digest uint64) {
	a.rows, a.order = a.rows+sqlvalue.DigestInteger(int64(digest)), sqlvalue.Chain(a.order, digest)
}

// A timer returns the cost of a call on conn.
type timer func(conn *sqlite3.Conn, call func()) time.Duration

func stopwatch(_ *sqlite3.Conn, call func()) time.Duration {
	began := time.Now()
	call()
	return time.Since(began)
}

// caller makes one operation's calls under the present indexes.
type caller struct {
	*lab
	op     *operation
	stmts  []*sqlite3.Stmt
	script *target.Script
	// answer is nil while calls are only timed.
	answer *answer
}

func (l *lab) withCaller(op *operation, use func(*caller) error) error {
	c := &caller{lab: l, op: op, script: target.NewScript(op.Statement)}
	for _, q := range op.queries {
		stmt, _, err := l.conn.Prepare(q.SQL)
		if err != nil {
			return err
		}
		defer stmt.Close()
		c.stmts = append(c.stmts, stmt)
	}
	return use(c)
}

// call undoes a write, but only after its pages have gone to the WAL as a commit's do, since those are most of an index's cost.
func (c *caller) call(args []sqlvalue.Value) (took time.Duration, err error) {
	if !c.op.Statement.Writes {
		took = c.timer(c.conn, func() { err = c.run(args) })
		return took, c.excuse(err)
	}
	if c.answer != nil {
		c.conn.UpdateHook(func(_ sqlite3.AuthorizerActionCode, _, table string, rowID int64) {
			c.answer.rows += sqlvalue.DigestInteger(int64(sqlvalue.DigestText(table)) + rowID)
		})
		defer c.conn.UpdateHook(nil)
	}
	if err := c.conn.Exec("BEGIN"); err != nil {
		return 0, err
	}
	took = c.timer(c.conn, func() { err = cmp.Or(c.run(args), c.conn.CacheFlush()) })
	return took, errors.Join(c.excuse(err), c.rollback())
}

func (c *caller) rollback() error {
	if c.conn.GetAutocommit() {
		return nil
	}
	ctx := c.conn.GetInterrupt()
	c.conn.SetInterrupt(context.WithoutCancel(ctx))
	defer c.conn.SetInterrupt(ctx)
	return c.conn.Exec("ROLLBACK")
}

// excuse takes a failure that is the workload's own doing for part of the answer.
func (c *caller) excuse(err error) error {
	var code sqlite3.ErrorCode
	if errors.As(err, &code) && code != sqlite3.CONSTRAINT && code != sqlite3.ERROR && code != sqlite3.MISMATCH && code != sqlite3.TOOBIG {
		return err
	}
	if err != nil && c.answer != nil {
		c.answer.add(uint64(code))
	}
	return nil
}

func (c *caller) run(args []sqlvalue.Value) error {
	if c.op.Statement.Kind == target.Transaction {
		_, err := c.script.Run(args, func(step int, args []sqlvalue.Value) (int64, []any, error) { return c.step(c.op.steps[step], args) })
		return err
	}
	for params := c.op.Statement.Params; ; args = args[params:] {
		if _, _, err := c.step(0, args[:params]); err != nil || len(args) == params {
			return err
		}
	}
}

func (c *caller) step(query int, args []sqlvalue.Value) (rows int64, first []any, err error) {
	stmt := c.stmts[query]
	if q := &c.op.queries[query]; q.Args == nil {
		q.Args = slices.Clone(args)
	}
	for i := range args {
		if err := userdb.Bind(stmt, i+1, &args[i]); err != nil {
			return 0, nil, err
		}
	}
	for ; err == nil && stmt.Step(); rows++ {
		if rows > 0 && c.answer == nil {
			continue
		}
		row := make([]any, stmt.ColumnCount())
		if err = stmt.Columns(row...); rows == 0 {
			first = row
		}
		if c.answer != nil {
			c.answer.add(digest(row))
		}
	}
	if err = cmp.Or(err, stmt.Reset()); stmt.ColumnCount() == 0 {
		rows = c.conn.Changes()
	}
	if c.answer != nil && err == nil {
		c.answer.add(uint64(rows))
	}
	return rows, first, err
}

// digest rounds floats, since the last bits of a sum depend on the order of its terms.
func digest(row []any) (sum uint64) {
	for _, v := range row {
		if f, ok := v.(float64); ok && f != math.Trunc(f) {
			v, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', 10, 64), 64)
		}
		sum = sqlvalue.Chain(sum, sqlvalue.DigestAny(v))
	}
	return sum
}
