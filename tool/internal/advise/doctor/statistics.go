package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

const (
	// smallTableRows is a size below which no plan is slow.
	smallTableRows = 100
	// staleGrowth is well above the tenfold change at which PRAGMA optimize acts,
	// since the counts that it stores are estimates.
	staleGrowth = 25
)

func (e *exam) statistics() error {
	analyzed := map[string]int64{} // rows, by index
	if slices.ContainsFunc(e.schema.Objects, func(o schema.Object) bool { return o.Name == "sqlite_stat1" }) {
		err := userdb.EachRow(e.conn, "SELECT idx, CAST(stat AS INTEGER) FROM sqlite_stat1", func(row *sqlite3.Stmt) error {
			analyzed[row.ColumnText(0)] = row.ColumnInt64(1)
			return nil
		})
		if err != nil {
			return err
		}
	}
	var tables, statements []string
	err := e.eachTable(func(t *schema.Table) error {
		known := int64(-1) // the fewest rows that the statistics of a whole index speak of
		for _, index := range t.Indexes {
			rows, found := analyzed[index.Name]
			if !found && t.WithoutRowID && index.SQL == "" {
				rows = analyzed[t.Name] // the name that its primary key goes by
			}
			if index.Where == "" && (known < 0 || rows < known) {
				known = rows
			}
		}
		if known < 0 {
			return nil
		}
		rows, err := e.countRows(t)
		if rows >= smallTableRows && rows > known*staleGrowth {
			tables, statements = append(tables, quote(t.Name)), append(statements, "ANALYZE main."+quote(t.Name)+";")
		}
		return err
	})
	if len(statements) > 1 {
		statements = []string{"ANALYZE;"}
	}
	if len(tables) > 0 {
		e.add(Finding{
			Problem: fmt.Sprintf("statistics are missing or far out of date for %s", strings.Join(tables, ", ")),
			Remedy:  "Run PRAGMA optimize now and then to keep them current.",
			SQL:     statements[0],
		})
	}
	return err
}

func (e *exam) countRows(t *schema.Table) (int64, error) {
	if p := e.profiles[t]; p != nil && p.rows > 0 {
		return p.rows, nil
	}
	return userdb.Integer(e.conn, "SELECT count(*) FROM "+quote(t.Name))
}
