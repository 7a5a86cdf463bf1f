package litepace_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

func TestArguments(t *testing.T) {
	db := open(t, "")
	a, b := sql.Named("a", "A"), sql.Named("b", "B")
	for _, c := range []struct {
		query string
		args  []any
		want  string
	}{
		{"SELECT ? || ?", []any{1, 2}, "12"},
		{"SELECT ?2 || ?1 || ?2", []any{1, 2}, "212"},
		{"SELECT $2 || $1 || $2", []any{1, 2}, "212"},
		{"SELECT :a || :b || :a", []any{1, 2}, "121"},
		{"SELECT :b || @a || $b", []any{a, b}, "BAB"},
		{"SELECT ? || :a || ?", []any{1, 2, a}, "1A2"},
	} {
		equal(t, get[string](t, db, c.query, c.args...), c.want)
	}
	for _, c := range []struct {
		query string
		args  []any
		want  string
	}{
		{"SELECT ?, ?", []any{1}, "takes 2 arguments but was given 1"},
		{"SELECT ?", []any{1, 2}, "takes 1 arguments but was given 2"},
		{"SELECT :a, :c", []any{a, b}, "no argument for parameter 2 :c"},
		{"SELECT :a", []any{a, b}, "no parameter for argument 2 b"},
		{"SELECT :a", []any{a, a}, "no parameter for argument 1 a"},
		{"SELECT ?", []any{uint64(math.MaxUint64)}, "argument 1: 18446744073709551615 does not fit"},
		{"SELECT ?", []any{math.NaN()}, "NaN"},
		{"SELECT ?", []any{[]int{1}}, "litepace.List"},
		{"SELECT ?", []any{struct{}{}}, "driver.Valuer"},
		{"SELECT ?", []any{time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}, "year 10000"},
	} {
		mentions(t, errorOf(db.Exec(t.Context(), c.query, c.args...)), c.want)
		mentions(t, errorOf(litepace.Get[[]any](t.Context(), db, c.query, c.args...)), c.want)
	}
}

// shout is stored in upper case, and read back in lower case.
type shout struct{ text string }

func (s shout) Value() (driver.Value, error) { return strings.ToUpper(s.text), nil }

func (s *shout) Scan(src any) error {
	if src == "PANIC" {
		panic("boom")
	}
	s.text = strings.ToLower(fmt.Sprint(src))
	return nil
}

func roundTrips[T any](t *testing.T, db *DB, storedAs string, values ...T) {
	t.Helper()
	type row struct{ V T }
	for _, v := range values {
		exec(t, db, "DELETE FROM cells; INSERT INTO cells VALUES (?)", v)
		must(t, errorOf(litepace.InsertMany(t.Context(), db, "cells", []row{{v}})))
		all, err := litepace.Select[row](t.Context(), db, "SELECT v FROM cells WHERE typeof(v) = ?", storedAs)
		must(t, err)
		equal(t, all, []row{{v}, {v}})
		equal(t, get[T](t, db, "SELECT v FROM cells"), v)
	}
}

func TestValuesRoundTrip(t *testing.T) {
	db := open(t, "CREATE TABLE cells(v ANY) STRICT")
	type label string
	at := time.Date(2024, 2, 29, 23, 59, 59, 123456789, time.UTC)
	roundTrips(t, db, "integer", 0, -1, math.MaxInt)
	roundTrips[int64](t, db, "integer", math.MinInt64, math.MaxInt64)
	roundTrips[int8](t, db, "integer", -128, 127)
	roundTrips[uint64](t, db, "integer", 0, math.MaxInt64)
	roundTrips(t, db, "integer", true, false)
	roundTrips(t, db, "integer", time.Hour)
	roundTrips(t, db, "real", 0.1, math.Inf(-1), math.SmallestNonzeroFloat64)
	roundTrips[float32](t, db, "real", 0.1)
	roundTrips(t, db, "text", "", "a\x00b", "é😀", "\xff", "'; DROP TABLE cells; --", strings.Repeat("x", 100_000))
	roundTrips(t, db, "text", label("named"))
	roundTrips(t, db, "blob", []byte{}, []byte{0, 1, 255})
	roundTrips(t, db, "blob", [3]byte{1, 2, 3})
	roundTrips(t, db, "null", []byte(nil))
	roundTrips(t, db, "text", at, time.Time{})
	roundTrips(t, db, "integer", litepace.UnixMilli(at.Truncate(time.Millisecond)))
	roundTrips(t, db, "text", new("pointer"))
	roundTrips(t, db, "text", &at)
	roundTrips(t, db, "null", (*int)(nil))
	roundTrips(t, db, "null", (*shout)(nil))
	roundTrips(t, db, "text", shout{"quiet"})
	roundTrips(t, db, "text", sql.Null[time.Time]{V: at, Valid: true})
	roundTrips(t, db, "text", sql.NullTime{Time: at, Valid: true})
	roundTrips(t, db, "integer", sql.Null[int32]{V: 5, Valid: true})
	roundTrips(t, db, "null", sql.NullString{})
	roundTrips(t, db, "text", json.RawMessage(`{"a":1}`))
	roundTrips(t, db, "text", litepace.JSON[map[string][]int]{V: map[string][]int{"a": {1, 2}}})
	roundTrips[any](t, db, "integer", int64(1))
}

func misfits[T any](t *testing.T, db *DB, expressions ...string) {
	t.Helper()
	for _, expression := range expressions {
		mentions(t, errorOf(litepace.Get[T](t.Context(), db, "SELECT "+expression+" AS price")), `column "price"`)
	}
}

func TestValuesThatDoNotFitNameTheirColumn(t *testing.T) {
	db := open(t, "")
	misfits[int](t, db, "NULL", "1.5", "'12abc'", "'007'", "x'01'", "9223372036854775808.0")
	misfits[int8](t, db, "128", "-129")
	misfits[uint](t, db, "-1")
	misfits[uint32](t, db, "4294967296")
	misfits[float64](t, db, "9007199254740993", "9223372036854775807", "'many'", "NULL")
	misfits[float32](t, db, "0.1", "1e300")
	misfits[bool](t, db, "2", "'yes'", "NULL")
	misfits[string](t, db, "NULL")
	misfits[[2]byte](t, db, "x'010203'", "NULL")
	misfits[time.Time](t, db, "1700000000", "2460000.5", "'yesterday'", "'2024-02-30'", "'2024-01-01 10:00:00 CET x'", "NULL")
	misfits[litepace.UnixMilli](t, db, "'2024-01-01'", "NULL")
	misfits[sql.NullInt16](t, db, "70000")
	misfits[map[string]int](t, db, "1")
	equal(t, get[int](t, db, "SELECT 3.0"), 3)
	equal(t, get[int](t, db, "SELECT '12'"), 12)
	equal(t, get[float64](t, db, "SELECT 3"), 3)
	equal(t, get[string](t, db, "SELECT 12"), "12")
}

func TestStructsMatchColumns(t *testing.T) {
	db := open(t, "")
	type Audit struct {
		CreatedBy string
		ID        int
	}
	type Extra struct{ Note *string }
	type user struct {
		Audit
		*Extra
		ID      int
		UserURL string
		Mail    string `db:"email_address"`
		Secret  string `db:"-"`
	}
	const query = "SELECT 1 AS id, 'u' AS user_url, 'm' AS EMAIL_ADDRESS, 'me' AS created_by, 'n' AS note"
	want := user{Audit: Audit{CreatedBy: "me"}, Extra: &Extra{new("n")}, ID: 1, UserURL: "u", Mail: "m"}
	equal(t, get[user](t, db, query), want)
	equal(t, get[*user](t, db, query), &want)
	equal(t, get[user](t, db, "SELECT 2 AS id"), user{ID: 2})

	ctx := t.Context()
	mentions(t, errorOf(litepace.Get[user](ctx, db, "SELECT 1 AS secret")), `column "secret" has no field`)
	mentions(t, errorOf(litepace.Select[user](ctx, db, "SELECT 1 AS age WHERE false")), `column "age" has no field`)
	mentions(t, errorOf(litepace.Get[user](ctx, db, "SELECT 1 AS id, 2 AS id")), "rename one with AS")
	mentions(t, errorOf(litepace.Get[struct{ ID, Id int }](ctx, db, "SELECT 1 AS id")), "matches both ID and Id")
	mentions(t, errorOf(litepace.Get[int](ctx, db, "SELECT 1, 2")), "the query returns 2")
}

func TestAPanicInAScannerFreesItsConnection(t *testing.T) {
	db := openAt(t, tempPath(t), litepace.Options{Readers: 1}, items)
	for _, query := range []string{"SELECT 'PANIC'", "INSERT INTO items(name) VALUES ('PANIC') RETURNING name"} {
		func() {
			defer func() { equal(t, recover(), any("boom")) }()
			_, _ = litepace.Get[shout](t.Context(), db, query)
		}()
	}
	must(t, inserts(db, "next")())
	equal(t, names(t, db), "next")
}

func TestTimesSortAsTheyShould(t *testing.T) {
	db := open(t, "CREATE TABLE t(at TEXT) STRICT")
	base := time.Date(2024, 3, 10, 12, 0, 0, 0, time.UTC)
	var want []time.Time
	for i, offset := range []time.Duration{0, 1, time.Millisecond, 500 * time.Millisecond, time.Second, time.Hour} {
		want = append(want, base.Add(offset))
		exec(t, db, "INSERT INTO t VALUES (?)", base.Add(offset).In(time.FixedZone("", (10-4*i)*3600)))
	}
	got, err := litepace.Select[time.Time](t.Context(), db, "SELECT at FROM t ORDER BY at")
	must(t, err)
	equal(t, got, want)
	equal(t, get[time.Time](t, db, "SELECT max(at) FROM t"), base.Add(time.Hour))
	equal(t, get[[]any](t, db, "SELECT min(at), unixepoch(min(at)) FROM t"), []any{"2024-03-10 12:00:00.000000000Z", base.Unix()})
}

func TestTimesThatOthersWrote(t *testing.T) {
	db := open(t, "")
	whole := time.Date(2024, 3, 10, 12, 30, 0, 0, time.UTC)
	fraction := whole.Add(250 * time.Millisecond)
	for text, want := range map[string]time.Time{
		"2024-03-10 14:30:00.25+02:00":                    fraction, // mattn
		"2024-03-10 14:30:00.25 +0200 CEST m=+0.00123401": fraction, // modernc
		"2024-03-10 07:00:00 -0530 -0530":                 whole,
		"2024-03-10 12:30:00 +0000 UTC":                   whole,
		"2024-03-10 12:30:00":                             whole, // CURRENT_TIMESTAMP
		"2024-03-10T12:30:00.250Z":                        fraction,
		"2024-03-10T12:30":                                whole,
		"2024-03-10":                                      whole.Truncate(24 * time.Hour),
	} {
		equal(t, get[time.Time](t, db, "SELECT ?", text), want)
	}
}

func TestList(t *testing.T) {
	db := open(t, items+"; INSERT INTO items SELECT value, value FROM generate_series(1, 20)")
	count := func(where string, args ...any) int {
		t.Helper()
		return get[int](t, db, "SELECT count(*) FROM items WHERE "+where, args...)
	}
	odd := make([]int, 100_000)
	for i := range odd {
		odd[i] = 2*i + 1
	}
	few, none := litepace.List(odd[:3]), litepace.List([]string{})
	equal(t, count("id IN (?)", litepace.List(odd)), 10)
	equal(t, count("id IN (?)", none), 0)
	equal(t, count("id NOT IN (?)", none), 20)
	equal(t, count("name IN (?)", few), 3) // with the column's affinity, as for IN (1, 3, 5)
	equal(t, count("name <> '?' /* ? */ AND id > ? AND id in( ? ) AND id NOT IN (?)", 1, few, litepace.List([]int64{5})), 1)
	equal(t, count("id IN (:ids) OR id - 1 IN (:ids) OR id = :id", sql.Named("id", 20), sql.Named("ids", few)), 7)
	equal(t, count("id IN ($2) AND id > $1", 1, few), 2)
	equal(t, exec(t, db, "DELETE FROM items WHERE id IN (?); DELETE FROM items WHERE id = ?", few, 2).RowsAffected, 4)
	mentions(t, errorOf(db.Exec(t.Context(), "SELECT 1 IN (0, ?)", few)), "must stand alone")
	mentions(t, errorOf(db.Exec(t.Context(), "SELECT 1 IN (?)", litepace.List([]float64{1, math.NaN()}))), "element 1 of the List")
}
