package queryplan

import (
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// Access is what a statement touches, with its triggers and foreign keys, which a [Plan] leaves out.
type Access struct {
	// Reads names the tables and indexes that it searches or walks, and Writes those that it may change.
	Reads, Writes []string
	// Tables names those that any of these belong to.
	Tables []string
	// Scans names the tables that it may walk from end to end.
	Scans []string
}

// The values of a loop's P5 that make SQLite count its steps as those of a scan.
const fullScanStep, automaticIndexStep = 1, 3

// AccessOf reads the bytecode of q: https://sqlite.org/opcode.html
func AccessOf(conn *sqlite3.Conn, q Query) (a Access, err error) {
	byRoot := map[int]schema.Object{}
	err = userdb.EachRow(conn, "SELECT rootpage, name, tbl_name FROM sqlite_schema WHERE rootpage > 0", func(row *sqlite3.Stmt) error {
		byRoot[row.ColumnInt(0)] = schema.Object{Name: row.ColumnText(1), Table: row.ColumnText(2)}
		return nil
	})
	if err != nil {
		return a, err
	}
	cursors := map[int]schema.Object{}
	err = explain(conn, "EXPLAIN ", q, func(row *sqlite3.Stmt) {
		opcode, cursor := row.ColumnText(1), row.ColumnInt(2)
		switch opcode {
		case "Init": // a trigger numbers its cursors anew
			clear(cursors)
		case "OpenRead", "OpenWrite", "ReopenIdx":
			if row.ColumnInt(4) != 0 { // not the main database
				return
			}
			cursors[cursor] = byRoot[row.ColumnInt(3)]
			add(&a.Tables, cursors[cursor].Table)
			if opcode == "OpenWrite" {
				add(&a.Writes, cursors[cursor].Name)
			}
		case "SeekGE", "SeekGT", "SeekLE", "SeekLT", "SeekRowid", "Rewind", "Last", "Count", "Found", "NotFound":
			add(&a.Reads, cursors[cursor].Name)
		case "Next", "Prev":
			if counter := row.ColumnInt(6); counter == fullScanStep || counter == automaticIndexStep {
				add(&a.Scans, cursors[cursor].Table)
			}
		}
	})
	return a, err
}

func add(names *[]string, name string) {
	if name != "" && !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
}
