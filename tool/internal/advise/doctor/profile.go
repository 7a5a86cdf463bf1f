package doctor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/value"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// profile is what one pass over a table learns about its values.
type profile struct {
	rows    int64 // 0 if no column needed the pass
	columns []*columnProfile
	err     error
}

type columnProfile struct {
	*schema.Column
	table *schema.Table
	// types counts values by sqlite3.Datatype. It is incomplete in a STRICT table.
	types [sqlite3.NULL + 1]int64
	// hugeInteger is set by an integer that a REAL would round.
	hugeInteger bool
	times       timeProfile
	// notTimes counts the text that is no time, in a column that scans as one.
	notTimes    int64
	scansAsTime bool
}

// errFewerColumns restarts a pass that has lost interest in a column.
var errFewerColumns = errors.New("fewer columns")

// probeRows is where a pass considers that. Most columns show at once that they hold no times.
const probeRows = 100

func (e *exam) profile(t *schema.Table) *profile {
	if p := e.profiles[t]; p != nil {
		return p
	}
	p := &profile{}
	e.profiles[t] = p
	for _, c := range t.Columns {
		p.columns = append(p.columns, &columnProfile{Column: c, table: t, times: newTimeProfile(c), scansAsTime: scansAsTime(c)})
	}
	for p.err = errFewerColumns; errors.Is(p.err, errFewerColumns); {
		p.err = p.scan(e.conn, t)
	}
	return p
}

func (c *columnProfile) settled() bool {
	return c.Column == c.table.RowID || c.table.Strict && (c.Generated || c.times.ruledOut)
}

func (p *profile) scan(conn *sqlite3.Conn, t *schema.Table) error {
	open := slices.DeleteFunc(slices.Clone(p.columns), (*columnProfile).settled)
	var columns []*schema.Column
	for _, c := range open {
		columns = append(columns, c.Column)
		clear(c.types[:])
		clear(c.times.formats)
		c.notTimes = 0
	}
	if p.rows = 0; len(open) == 0 {
		return nil
	}
	return userdb.EachRow(conn, fmt.Sprintf("SELECT %s FROM %s", schema.List(columns), quote(t.Name)), func(row *sqlite3.Stmt) error {
		for i, c := range open {
			c.observe(row, i)
		}
		if p.rows++; p.rows == probeRows && slices.ContainsFunc(open, (*columnProfile).settled) {
			return errFewerColumns
		}
		return nil
	})
}

func (c *columnProfile) observe(row *sqlite3.Stmt, i int) {
	kind := row.ColumnType(i)
	c.types[kind]++
	if kind == sqlite3.TEXT && c.scansAsTime {
		if _, ok := value.ParseTime(row.ColumnText(i)); !ok {
			c.notTimes++
		}
	}
	switch {
	case kind == sqlite3.INTEGER:
		n := row.ColumnInt64(i)
		c.hugeInteger = c.hugeInteger || n > 1<<53 || n < -1<<53
		if !c.times.ruledOut {
			c.times.observeNumber(float64(n))
		}
	case c.times.ruledOut:
	case kind == sqlite3.FLOAT:
		c.times.observeNumber(row.ColumnFloat(i))
	case kind == sqlite3.TEXT:
		c.times.observeText(row.ColumnRawText(i))
	case kind == sqlite3.BLOB:
		c.times.ruledOut = true
	}
}

// eachColumn visits the columns that an UPDATE could mend.
func (e *exam) eachColumn(visit func(*columnProfile)) error {
	return e.eachTable(func(t *schema.Table) error {
		p := e.profile(t)
		for _, c := range p.columns {
			if p.err == nil && !c.Generated {
				visit(c)
			}
		}
		return p.err
	})
}

func (c *columnProfile) update(value, where string) string {
	return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s;", quote(c.table.Name), quote(c.Name), value, where)
}
