// Package enginetest holds an engine to the contract of package engine.
package enginetest

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/value"
)

// File returns a Config for the database at path, which it may create.
func File(path string) engine.Config {
	return engine.Config{
		Location: engine.Location{Path: path}, Create: true,
		BusyTimeout: 30 * time.Second, MemoryBytes: 128 << 20, Stopped: func() bool { return false },
	}
}

// NewFile is [File] for a database that does not exist yet.
func NewFile(t testing.TB) engine.Config { return File(filepath.Join(t.TempDir(), "test.db")) }

// Conn is a connection that ends with its test. Its own methods fail the test on an error, but for Try.
type Conn struct {
	engine.Conn
	t    testing.TB
	open bool
}

// Open opens a connection.
func Open(t testing.TB, e engine.Engine, config engine.Config) *Conn {
	t.Helper()
	raw, err := e.Open(t.Context(), config)
	must(t, err)
	c := &Conn{raw, t, true}
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// Close does nothing the second time.
func (c *Conn) Close() error {
	if !c.open {
		return nil
	}
	c.open = false
	return c.Conn.Close()
}

// Abandon does nothing after Close.
func (c *Conn) Abandon() {
	if c.open {
		c.open = false
		c.Conn.Abandon()
	}
}

// Stmt compiles one statement.
func (c *Conn) Stmt(sql string) engine.Stmt {
	c.t.Helper()
	stmt, _, err := c.Prepare(sql, nil)
	must(c.t, err)
	return stmt
}

// Run runs a script, and returns its rows as text: "1|a;2|b".
func (c *Conn) Run(script string, args ...value.Value) string {
	c.t.Helper()
	rows, err := c.Try(script, args...)
	must(c.t, err)
	return rows
}

// Try is Run for a script that may fail.
func (c *Conn) Try(script string, args ...value.Value) (string, error) {
	var all []string
	for script != "" {
		stmt, tail, err := c.Prepare(script, nil)
		if stmt == nil {
			return strings.Join(all, ";"), err
		}
		rows, err := fetchAll(stmt, &value.Args{Values: args[:len(stmt.Params())]})
		if all, script = append(all, rows...), tail; !fatal(err) {
			_ = stmt.Close() // it repeats err at most
		}
		if err != nil {
			return strings.Join(all, ";"), err
		}
	}
	return strings.Join(all, ";"), nil
}

func fetchAll(stmt engine.Stmt, args *value.Args) (rows []string, err error) {
	var batch engine.Batch
	for !batch.Done && err == nil {
		batch, err = stmt.Fetch(args, math.MaxInt, true)
		rows = append(rows, format(batch)...)
	}
	if fatal(err) {
		return rows, err
	}
	if resetErr := stmt.Reset(); err == nil {
		err = resetErr
	}
	return rows, err
}

func format(batch engine.Batch) (rows []string) {
	for row := range batch.Rows {
		width := len(batch.Cells) / batch.Rows
		cells := make([]string, width)
		for i := range cells {
			cells[i] = fmt.Sprint(batch.Cells[row*width+i].Any())
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}
