//go:build linux

package torture

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/mattn/go-sqlite3"

	"github.com/litepace/litepace"
)

// There is a column of each affinity, and a constraint of each kind.
const differentialSchema = `
	CREATE TABLE parents(id INTEGER PRIMARY KEY, t TEXT COLLATE NOCASE UNIQUE) STRICT;
	CREATE TABLE items(id INTEGER PRIMARY KEY, i INTEGER, r REAL, t TEXT, b BLOB, n NUMERIC CHECK (n IS NOT 1),
		parent REFERENCES parents ON DELETE CASCADE);
	CREATE INDEX by_i ON items(i, t);
	CREATE INDEX by_parent ON items(parent)`

// author writes one random statement. '#' in a template stands for an expression.
type author struct {
	random *rand.Rand
	args   []any
	// lists holds the arguments that C gets one by one, and we as a List, by their place in args.
	lists map[int][]any
}

func (a *author) value() any {
	r := a.random
	return pick[any](r,
		nil, r.Int64N(20), r.Int64N(20), int64(r.Uint64()), pick[int64](r, math.MinInt64, math.MaxInt64, -1, 1<<53+1),
		r.NormFloat64()*1e3, pick(r, 0.1, 2.0, 1e300, 5e-324, math.Inf(-1)), r.IntN(2) == 0,
		pick(r, "", "a", "A", "12", " 1e2", "雪☃", "it's ?", "a\x00b", "\xff", `{"a":[1,2]}`, strings.Repeat("long ", 1000)),
		pick(r, []byte{}, []byte{0}, []byte("12"), []byte{0xff, 0xfe}),
	)
}

var expressions = []string{
	"(# + #)", "(# * #)", "(# / #)", "(# % #)", "(# << #)", "(# || #)", "(# = #)", "(# < #)", "(# IS #)", "(# AND #)", "(CAST(# AS TEXT) LIKE CAST(# AS TEXT))",
	"(- #)", "abs(#)", "length(#)", "hex(#)", "upper(#)", "typeof(#)", "substr(#, #)", "coalesce(#, #)", "max(#, #)", "iif(#, #, #)",
	"CAST(# AS INTEGER)", "CAST(# AS REAL)", "CAST(# AS TEXT)", "CAST(# AS BLOB)", "(# BETWEEN # AND #)", "json_valid(#)",
	"(# IN (LIST))", "(# NOT IN (LIST))",
}

func (a *author) fill(template string, depth int, columns []string) string {
	var sql strings.Builder
	for i, part := range strings.Split(template, "#") {
		if i > 0 {
			sql.WriteString(a.expression(depth, columns))
		}
		if strings.Contains(part, "LIST") {
			list := make([]any, a.random.IntN(4))
			for k := range list {
				list[k] = a.value()
				if n, ok := list[k].(int64); ok {
					list[k] = n % (1 << 53) // a List rounds larger ones for a REAL column, as the guide says
				}
			}
			a.lists[len(a.args)], a.args = list, append(a.args, litepace.List(list))
		}
		sql.WriteString(part)
	}
	return sql.String()
}

func (a *author) expression(depth int, columns []string) string {
	switch {
	case depth > 0 && a.random.IntN(3) > 0:
		return a.fill(pick(a.random, expressions...), depth-1, columns)
	case columns != nil && a.random.IntN(2) == 0:
		return pick(a.random, columns...)
	}
	a.args = append(a.args, a.value())
	return "?"
}

func (a *author) statement() string {
	all, id := []string{"id", "i", "r", "t", "b", "n"}, a.random.IntN(40)
	conflict := pick(a.random, "", "", "OR IGNORE", "OR REPLACE", "OR ROLLBACK")
	return pick(a.random,
		func() string { return a.fill("SELECT #, #", 3, nil) },
		func() string { return a.fill("SELECT *, # FROM items WHERE # ORDER BY id", 2, all) },
		func() string {
			return a.fill("SELECT # AS k, count(*) FROM items NOT INDEXED GROUP BY k, typeof(k) ORDER BY k, typeof(k)", 1, all)
		},
		func() string { return "SELECT * FROM items LEFT JOIN parents p ON p.id = parent ORDER BY 1" },
		func() string {
			return a.fill(fmt.Sprintf("INSERT %s INTO parents VALUES (%d, #)", conflict, id%5), 1, nil)
		},
		func() string {
			return a.fill(fmt.Sprintf("INSERT %s INTO items VALUES (%d, #, #, #, #, #, nullif(%d, 0))", conflict, id, id%5), 1, nil)
		},
		func() string {
			return a.fill(fmt.Sprintf("REPLACE INTO items VALUES (%d, #, #, #, #, #, NULL) RETURNING *", id), 0, nil)
		},
		func() string {
			return a.fill(fmt.Sprintf("UPDATE %s items SET i = #, n = # WHERE id %% 7 = %d", conflict, id%7), 1, all)
		},
		func() string {
			return a.fill(fmt.Sprintf("DELETE FROM %s WHERE id = %d AND #", pick(a.random, "items", "parents"), id), 0, nil)
		},
	)()
}

// forC spells the lists out.
func (a *author) forC(sql string) (string, []any) {
	var args []any
	for i, arg := range a.args {
		list, isList := a.lists[i]
		if !isList {
			args = append(args, arg)
			continue
		}
		// The parser would replace all of x IN () by FALSE.
		spelled := cmp.Or(strings.TrimSuffix(strings.Repeat("?,", len(list)), ","), "SELECT 1 WHERE 0")
		sql, args = strings.Replace(sql, "LIST", spelled, 1), append(args, list...)
	}
	return sql, args
}

// outcome is all that a statement tells its caller.
type outcome struct {
	Rows    [][]any
	Changed int64
	Code    int
}

func perform(db *sql.DB, query string, args []any) (o outcome, err error) {
	if strings.HasPrefix(query, "SELECT") || strings.Contains(query, "RETURNING") {
		o.Rows, err = allRows(db, query, args)
	} else if result, failure := db.Exec(query, args...); failure == nil {
		o.Changed, err = result.RowsAffected()
	} else {
		err = failure
	}
	if ours, ok := errors.AsType[*litepace.Error](err); ok {
		return outcome{Code: ours.ExtendedCode}, nil
	}
	if theirs, ok := errors.AsType[sqlite3.Error](err); ok {
		return outcome{Code: int(theirs.ExtendedCode)}, nil
	}
	return o, err
}

func allRows(db *sql.DB, query string, args []any) (all [][]any, err error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		row, fields := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			fields[i] = &row[i]
		}
		all, err = append(all, row), rows.Scan(fields...)
	}
	return all, errors.Join(err, rows.Err())
}

func TestRandomStatementsAgreeWithC(t *testing.T) {
	counts := newTally(t)
	ours := open(t, tempPath(t), litepace.Options{}, differentialSchema).SQL()
	theirs, err := sql.Open("sqlite3", "file:"+tempPath(t)+"?_foreign_keys=1&_journal_mode=WAL")
	must(t, err)
	defer theirs.Close()
	must(t, errorOf(theirs.Exec(differentialSchema)))
	for n := range sized(2000, 500_000) {
		a := author{random: newRandom(n), lists: map[int][]any{}}
		query := a.statement()
		got, err := perform(ours, strings.ReplaceAll(query, "LIST", "?"), a.args)
		must(t, err)
		query, args := a.forC(query)
		want, err := perform(theirs, query, args)
		must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("statement %d: %s\nwith %.400s\n got %.2000s\nwant %.2000s", n, query, fmt.Sprintf("%#v", args), fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
		}
		counts.add("statements", 1)
		counts.add("rows returned", len(got.Rows))
		counts.add("rows changed", int(got.Changed))
		counts.add("errors", min(got.Code, 1))
	}
	counts.require(t, "rows returned", "rows changed", "errors")
}
