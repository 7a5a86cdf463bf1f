package doctor

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/userdb"
)

// patient is a database under test.
type patient struct {
	*testing.T
	path string
	Options
}

func newPatient(t *testing.T, sql string) *patient {
	p := &patient{T: t, path: filepath.Join(t.TempDir(), "app.db")}
	p.exec("PRAGMA journal_mode = wal; PRAGMA foreign_keys = off;" + sql)
	return p
}

// thousand is a table of the numbers i from 1 to 1000.
const thousand = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i FROM n)"

func (p *patient) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *patient) with(use func(*sqlite3.Conn) error) {
	p.Helper()
	p.must(userdb.With(p.Context(), userdb.URI(p.path, "_pragma=synchronous(off)"), use))
}

func (p *patient) exec(sql string) {
	p.Helper()
	p.with(func(conn *sqlite3.Conn) error {
		if err := conn.Exec(sql); err != nil {
			return fmt.Errorf("%w in:\n%s", err, sql)
		}
		return nil
	})
}

// wantRows compares the first column of a query's rows, joined by |.
func (p *patient) wantRows(query, want string) {
	p.Helper()
	var rows []string
	p.with(func(conn *sqlite3.Conn) error {
		return userdb.EachRow(conn, query, func(row *sqlite3.Stmt) error {
			rows = append(rows, row.ColumnText(0))
			return nil
		})
	})
	if got := strings.Join(rows, "|"); got != want {
		p.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (p *patient) examine() *Report {
	p.Helper()
	report, err := Examine(p.Context(), p.path, p.Options)
	p.must(err)
	return report
}

// wantFindings expects these and no others, each given as the start of "check: problem".
func (p *patient) wantFindings(wants ...string) *Report {
	p.Helper()
	report := p.examine()
	matches := len(report.Findings) == len(wants)
	for i := 0; matches && i < len(wants); i++ {
		matches = strings.HasPrefix(report.Findings[i].Check+": "+report.Findings[i].Problem, wants[i])
	}
	if !matches {
		p.Fatalf("want %q, got:\n%s", wants, report.Text())
	}
	return report
}

// cure expects the findings, runs their SQL, and expects a clean report.
func (p *patient) cure(wants ...string) {
	p.Helper()
	p.exec(p.wantFindings(wants...).Script(true))
	if report := p.wantFindings(); len(report.Skipped) > 0 {
		p.Errorf("skipped %q", report.Skipped)
	}
}
