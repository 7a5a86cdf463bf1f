package standin

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	_ "github.com/litepace/litepace/internal/engine/testengine"
	_ "github.com/litepace/litepace/stdlib"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	programs  = flag.Uint64("programs", 30, "how many seeds to try")
)

// callsEach is enough for stdlib to start sharing connections, and for statements to get hot.
const callsEach = 400

func TestSameCallsGiveTheSameAnswers(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		source := randomSource(random)
		peer, ours := open(t, "sqlite3", source), open(t, "litepace", source)
		history := []string{source}
		for _, c := range append([]call{{how: viaExec, query: schema}}, randomCalls(random, callsEach)...) {
			history = append(history, c.String())
			if want, got := peer.answer(c), ours.answer(c); got != want {
				t.Fatalf("with -seed %d on %s, after\n%s\nstdlib: %s\nmattn:  %s",
					seed, source, strings.Join(history[max(1, len(history)-12):], "\n"), got, want)
			}
		}
		if want, got := peer.stored(t), ours.stored(t); got != want {
			t.Fatalf("with -seed %d on %s, the file holds\n%s\nand mattn's holds\n%s", seed, source, got, want)
		}
	}
}

// A program has one connection, as only then is it certain which one a call gets.
type program struct {
	path string
	std  *sql.DB
	tx   *sql.Tx
}

func open(t testing.TB, driver, source string) *program {
	path := filepath.Join(t.TempDir(), "test.db")
	std, err := sql.Open(driver, strings.Replace(source, "PATH", path, 1))
	if err != nil {
		t.Fatal(err)
	}
	std.SetMaxOpenConns(1)
	t.Cleanup(func() { std.Close() })
	if !strings.Contains(source, "PATH") {
		path = ""
	}
	return &program{path: path, std: std}
}

type runner interface {
	Exec(query string, args ...any) (sql.Result, error)
	Query(query string, args ...any) (*sql.Rows, error)
	Prepare(query string) (*sql.Stmt, error)
}

func (p *program) answer(c call) string {
	var on runner = p.std
	if p.tx != nil {
		on = p.tx
	}
	describeResult := describeResult
	if slices.Contains(endInNothing, c.query) || strings.Contains(c.query, "RETURNING") { // mattn reads those counters too early
		describeResult = func(_ sql.Result, err error) string { return fmt.Sprint(err) }
	}
	switch c.how {
	case viaExec:
		return describeResult(on.Exec(c.query, c.args...))
	case viaQuery, viaFirstRow:
		rows, err := on.Query(c.query, c.args...)
		return describeRows(rows, err, c.how == viaFirstRow)
	case viaPreparedExec, viaPreparedQuery:
		stmt, err := on.Prepare(c.query)
		if err != nil {
			return "Prepare: " + err.Error()
		}
		defer stmt.Close()
		if c.how == viaPreparedExec {
			return describeResult(stmt.Exec(c.args...))
		}
		rows, err := stmt.Query(c.args...)
		return describeRows(rows, err, false)
	default:
		return fmt.Sprint(p.control(c.how))
	}
}

// control begins a transaction, or ends the one that is open.
func (p *program) control(how way) (err error) {
	switch tx := p.tx; {
	case tx == nil:
		p.tx, err = p.std.BeginTx(context.Background(), nil)
	case how == viaCommit:
		p.tx, err = nil, tx.Commit()
	default:
		p.tx, err = nil, tx.Rollback()
	}
	return err
}

func describeResult(result sql.Result, err error) string {
	if err != nil {
		return "Exec: " + err.Error()
	}
	id, _ := result.LastInsertId()
	affected, _ := result.RowsAffected()
	return fmt.Sprintf("id %d, %d affected", id, affected)
}

func describeRows(rows *sql.Rows, err error, onlyFirst bool) string {
	if err != nil {
		return "Query: " + err.Error()
	}
	defer rows.Close()
	var text strings.Builder
	columns, _ := rows.ColumnTypes()
	for _, column := range columns {
		nullable, known := column.Nullable()
		fmt.Fprintf(&text, "%s %q %v %v %v; ", column.Name(), column.DatabaseTypeName(), column.ScanType(), nullable, known)
	}
	for rows.Next() {
		values := make([]any, len(columns))
		for i := range values {
			values[i] = &values[i]
		}
		targets := append([]any(nil), values...)
		fmt.Fprintf(&text, "\n%v %#v", rows.Scan(targets...), values)
		if onlyFirst {
			break
		}
	}
	return fmt.Sprint(text.String(), " Err: ", rows.Err(), " Close: ", rows.Close())
}

// stored closes the program, and has mattn read the type and the bytes of each value that it left.
func (p *program) stored(t *testing.T) string {
	if p.tx != nil {
		_ = p.control(viaRollback) // SQLite may have ended it
	}
	reader := p.std
	if p.path != "" {
		if err := p.std.Close(); err != nil {
			t.Fatal(err)
		}
		reader = open(t, "sqlite3", p.path).std
	}
	var exact []string
	for _, column := range columns {
		exact = append(exact, fmt.Sprintf("typeof(%s) || hex(%[1]s)", column))
	}
	rows, err := reader.Query("SELECT id, " + strings.Join(exact, ", ") + " FROM main.things")
	things := describeRows(rows, err, false)
	rows, err = reader.Query("SELECT id, quote(thing), quote(n) FROM parts UNION ALL SELECT NULL, name, sql FROM sqlite_schema")
	return things + describeRows(rows, err, false)
}
