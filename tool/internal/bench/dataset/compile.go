package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/bench/generate"
	"github.com/litepace/litepace/tool/internal/bench/guess"
	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/plan"
	"github.com/litepace/litepace/tool/internal/bench/rowtypes"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/workload"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Compiled is a case's load, checked against its data.
type Compiled struct {
	Job loadgen.Job
	// Audited holds the present row count of each table that the load changes
	// only by plain inserts, and that must therefore grow by exactly those.
	Audited map[string]int64
}

// Compile checks the groups' operations against the data and makes a job of them.
func (d *Dataset) Compile(ctx context.Context, groups []plan.Group) (Compiled, error) {
	c := compiler{dataset: d, auditable: map[string]bool{}}
	c.Job = loadgen.Job{Seed: d.seed, Samples: map[string]*generate.Sample{}}
	err := withConn(ctx, d.path, func(conn *sqlite3.Conn) error {
		c.conn = conn
		return c.compile(groups)
	})
	return c.Compiled, err
}

type compiler struct {
	Compiled
	dataset *Dataset
	conn    *sqlite3.Conn
	guesser *guess.Guesser
	// anchored lists the tables on which the present operation uses same_row.
	anchored []string

	auditable         map[string]bool
	writes, checksums bool
}

func (c *compiler) compile(groups []plan.Group) error {
	// With foreign keys on, the authorizer also reports what cascades.
	if err := c.conn.Exec("PRAGMA foreign_keys = on"); err != nil {
		return err
	}
	for _, group := range groups {
		compiled := loadgen.Group{Clients: group.Clients, Rate: group.Rate}
		for _, op := range group.Operations {
			operation, err := c.operation(op)
			if err != nil {
				return op.Place.Blame(err)
			}
			operation.Statement.Work = target.WorkSteps(op.Work.Duration)
			compiled.Operations = append(compiled.Operations, operation)
		}
		c.Job.Groups = append(c.Job.Groups, compiled)
	}
	if c.writes && c.checksums {
		return errors.New("expect.checksum needs data that stays the same, but the case writes")
	}
	return c.countAuditedTables()
}

func (c *compiler) operation(op workload.Operation) (compiled loadgen.Operation, err error) {
	if c.anchored = nil; op.Steps != nil {
		return c.transaction(op)
	}
	found, args, err := c.prepare(op.Statements()[0])
	if err != nil {
		return compiled, err
	}
	compiled = loadgen.Operation{Name: op.Name, Weight: *op.Weight, Args: args, Repeats: max(op.Batch, 1)}
	if compiled.Statement, err = statement(op, found); err != nil {
		return compiled, err
	}
	c.noteWrites(op, found)
	compiled.Check, err = c.check(op, found)
	return compiled, err
}

func statement(op workload.Operation, found inspection) (s target.Statement, err error) {
	s = target.Statement{
		Name: op.Name, SQL: op.SQL, Params: found.params, Columns: len(found.columns),
		Writes: found.writes, Table: found.insertsInto, Row: op.Row,
	}
	switch {
	case op.Form != "":
		s.Kind = workload.Forms[op.Form]
	case op.Batch > 0 && op.Row != "":
		s.Kind, s.Table, s.Updates = target.Bulk, cmp.Or(s.Table, found.updates), found.updates != ""
	case op.Batch > 0:
		s.Kind = target.Batch
	case s.Columns == 0:
		s.Kind = target.Exec
	case !s.Writes && op.Expect.Rows != nil && *op.Expect.Rows == 1:
		s.Kind = target.Lookup
	default:
		s.Kind = target.Query
	}

	fields := rowtypes.Shapes[op.Row].Columns
	switch {
	case op.Batch > 0 && (s.Columns > 0 || !s.Writes):
		return s, errors.New("batch needs a statement that writes and returns no rows")
	case s.Kind == target.Bulk && (s.Table == "" || s.Params != len(fields)):
		return s, fmt.Errorf("a batch of %s rows must insert or update, with the arguments %s", op.Row, strings.Join(fields, ", "))
	case s.Kind != target.Bulk && op.Row != "" && !slices.EqualFunc(found.columns, fields, strings.EqualFold):
		return s, fmt.Errorf("row %s needs the columns %s, in that order", op.Row, strings.Join(fields, ", "))
	}
	s.Digest, err = digestedColumn(op.Expect, found)
	return s, err
}

// convertedTypes matches the declared types that some drivers turn into a
// time.Time or a bool, whose digests could not agree with the stored value's.
var convertedTypes = regexp.MustCompile(`(?i)^(date|time|datetime|timestamp|boolean)$`)

func digestedColumn(expect workload.Expect, found inspection) (rowtypes.Column, error) {
	column, declared := rowtypes.AllColumns, found.declaredTypes
	switch {
	case expect.Key != "":
		i := slices.IndexFunc(found.columns, func(name string) bool { return strings.EqualFold(name, expect.Key) })
		if i < 0 {
			return 0, fmt.Errorf("expect.key is %q, but the result's columns are %q", expect.Key, found.columns)
		}
		column, declared = rowtypes.Column(i), declared[i:i+1]
	case !expect.Checksum:
		return rowtypes.NoColumn, nil
	}
	if i := slices.IndexFunc(declared, convertedTypes.MatchString); i >= 0 {
		return 0, fmt.Errorf("drivers disagree on a %s column, so it cannot be checked; select it with CAST", declared[i])
	}
	return column, nil
}

func (c *compiler) check(op workload.Operation, found inspection) (loadgen.Check, error) {
	check := loadgen.Check{Key: op.Expect.Key != "", Checksum: op.Expect.Checksum}
	if op.Expect.Rows != nil {
		check.Count, check.Want.Rows = true, *op.Expect.Rows
	}
	c.checksums = c.checksums || check.Checksum
	if !check.Checksum || found.writes {
		return check, nil
	}
	var err error
	check.Want.Sum, err = checksum(c.conn, op)
	return check, err
}

// checksum sums up the answer of a query whose arguments are constants.
func checksum(conn *sqlite3.Conn, op workload.Operation) (sum uint64, err error) {
	stmt, _, err := conn.Prepare(op.SQL)
	if err != nil {
		return 0, err
	}
	defer stmt.Close()
	for i, spec := range op.Args {
		var arg sqlvalue.Value
		generate.New(spec, &generate.Shared{})(&arg, &generate.Source{})
		if err := userdb.Bind(stmt, i+1, &arg); err != nil {
			return 0, err
		}
	}
	values := make([]any, stmt.ColumnCount())
	for stmt.Step() {
		clear(values)
		if err := stmt.Columns(values...); err != nil {
			return 0, err
		}
		sum += rowtypes.DigestAny(values, rowtypes.AllColumns)
	}
	return sum, stmt.Err()
}

func (c *compiler) noteWrites(op workload.Operation, found inspection) {
	c.writes = c.writes || found.writes
	if table := found.insertsInto; table != "" {
		auditable, seen := c.auditable[table]
		c.auditable[table] = (auditable || !seen) && !conflictWords.MatchString(op.SQL)
	}
	for _, table := range found.alsoChanges {
		c.auditable[table] = false
	}
}

func (c *compiler) countAuditedTables() error {
	c.Audited = map[string]int64{}
	maps.DeleteFunc(c.auditable, func(_ string, auditable bool) bool { return !auditable })
	for table := range c.auditable {
		grows, err := growsByItsInserts(c.conn, table)
		if err == nil && grows {
			c.Audited[table], err = countRows(c.conn, table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
