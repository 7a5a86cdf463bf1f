package conn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/litepace/litepace/internal/engine"
)

// Tables are some tables of the main database, by their names in lower case.
type Tables struct {
	Names []string
	All   bool // they are not known, so it may be any
}

// mostTables keeps add quick.
const mostTables = 64

func (t *Tables) add(name string) {
	switch {
	case t.All || slices.Contains(t.Names, name):
	case len(t.Names) == mostTables:
		t.All = true
	default:
		t.Names = append(t.Names, name)
	}
}

// Equal also asks for the same order.
func (t Tables) Equal(other Tables) bool {
	return t.All == other.All && slices.Equal(t.Names, other.Names)
}

// Sources returns the tables that a query reads. They come from its program, because the
// authorizer is not told of them all. The caller must not change them.
func (s *Stmt) Sources() Tables {
	if s.sources == nil && !s.pragma {
		s.sources = s.c.findSources(s.SQL)
	}
	if s.sources == nil {
		return Tables{All: true}
	}
	return *s.sources
}

// tablesAt names the tables of some root pages, and says which are written without the
// authorizer's hearing of it: SQLite's own, and those in which a virtual table keeps its rows.
const tablesAt = `
	SELECT tbl_name, tbl_name LIKE 'sqlite\_%' ESCAPE '\' OR EXISTS (
		SELECT 1 FROM main.sqlite_schema v WHERE v.type = 'table' AND v.rootpage = 0 AND t.tbl_name LIKE v.name || '_%')
	FROM main.sqlite_schema t WHERE instr(?1, ' ' || rootpage || ' ')`

// findSources returns nil after an error.
func (c *Conn) findSources(query string) *Tables {
	program, err := c.explain(query)
	if err != nil {
		return nil
	}
	roots := " "
	for _, i := range program {
		switch {
		case i.opcode == "VOpen" && !c.readsNoTable(i.p4):
			return &Tables{All: true}
		case (i.opcode == "OpenRead" || i.opcode == "ReopenIdx") && i.p3 == 0:
			roots += strconv.Itoa(i.p2) + " "
		}
	}
	rows, err := c.Inspect(tablesAt, roots)
	if err != nil {
		return nil
	}
	sources := new(Tables)
	for _, row := range rows {
		sources.add(strings.ToLower(row[0]))
		sources.All = sources.All || row[1] == "1"
	}
	return sources
}

// readsNoTable reports whether a virtual table is a function of its arguments alone.
// A program knows it only by its address, which is the same in every program of the connection.
func (c *Conn) readsNoTable(address string) bool {
	for _, name := range []string{engine.ListTable, "json_each", "json_tree", "generate_series"} {
		program, _ := c.explain("SELECT 1 FROM " + name + "(?)") // without it, the sources stay unknown
		if slices.ContainsFunc(program, func(i instruction) bool { return i.opcode == "VOpen" && i.p4 == address }) {
			namesakes, err := c.Inspect("SELECT 1 FROM main.sqlite_schema WHERE name = ?1 COLLATE NOCASE", name)
			return err == nil && len(namesakes) == 0
		}
	}
	return false
}
