package litepace_test

import (
	"context"
	"math"
	"testing"

	"github.com/litepace/litepace"
)

type item struct {
	ID   int64
	Name string
}

func affects(t *testing.T, want int64) func(int64, error) {
	return func(got int64, err error) {
		t.Helper()
		must(t, err)
		equal(t, got, want)
	}
}

func TestBulkCallsOfEveryLength(t *testing.T) {
	db := open(t, "CREATE TABLE points(id INTEGER PRIMARY KEY, x, y)")
	for _, n := range []int64{0, 1, 2, 3, 127, 128, 129, 1000, 34_000} { // the last is over 100,000 values
		rows := make([]point, n)
		for i := range rows {
			rows[i].X = int64(i + 1)
		}
		exec(t, db, "DELETE FROM points")
		affects(t, n)(litepace.InsertMany(t.Context(), db, "points", rows))
		equal(t, get[int64](t, db, "SELECT count(*) FROM points WHERE id = x"), n)
	}
}

func TestBulkCallsAreAtomic(t *testing.T) {
	db := open(t, items)
	rows := make([]struct{ Name any }, 300)
	for i := range rows {
		rows[i].Name = i
	}
	fail := func(q litepace.Querier) {
		rows[299].Name = 0
		is(t, errorOf(litepace.InsertMany(t.Context(), q, "items", rows)), litepace.ErrUnique)
		rows[299].Name = math.NaN()
		mentions(t, errorOf(litepace.InsertMany(t.Context(), q, "items", rows)), "rows[299]", `column "name"`)
	}
	fail(db)
	must(t, db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		fail(tx)
		return errorOf(litepace.InsertMany(ctx, tx, "items", []*item{{Name: "kept"}}))
	}))
	equal(t, names(t, db), "kept")
}

func TestBulkCallsFollowTheSchema(t *testing.T) {
	db := open(t, "CREATE TABLE things(id INTEGER PRIMARY KEY, name)")
	for i, key := range []string{"INTEGER", "INT", "INTEGER"} {
		exec(t, db, "DROP TABLE things; CREATE TABLE things(name, id "+key+" PRIMARY KEY)")
		affects(t, 1)(litepace.InsertMany(t.Context(), db, "things", []item{{0, key}}))
		equal(t, get[item](t, db, "SELECT * FROM things"), item{int64(1 - i%2), key})
	}
}

func TestBulkNamesAreNames(t *testing.T) {
	const table = `order"; DROP TABLE items; --`
	db := open(t, `CREATE TABLE "order""; DROP TABLE items; --"("group" INT PRIMARY KEY, "a ""b"" %s?", user_id, twice AS (user_id * 2))`)
	type row struct {
		Group  int
		Odd    string `db:"a \"b\" %s?"`
		UserID int
		Twice  int
	}
	affects(t, 1)(litepace.InsertMany(t.Context(), db, table, []row{{0, "x", 1, 0}}))
	affects(t, 1)(litepace.InsertMany(t.Context(), db, table, []row{{0, "y", 2, 0}}, litepace.OnConflictUpdate(), litepace.Key("group")))
	affects(t, 1)(litepace.UpdateMany(t.Context(), db, table, []row{{0, "z", 3, 0}}))
	// Only an INTEGER PRIMARY KEY turns zero into NULL.
	equal(t, get[row](t, db, `SELECT * FROM "order""; DROP TABLE items; --"`), row{0, "z", 3, 6})
}

func TestBulkOptions(t *testing.T) {
	db := open(t, "CREATE TABLE stock(id INTEGER PRIMARY KEY, sku TEXT UNIQUE, count INT CHECK (count >= 0), note TEXT DEFAULT 'default')")
	type stock struct {
		ID    int
		SKU   string
		Count int
		Note  string
	}
	ctx := t.Context()
	expect := func(want ...stock) {
		t.Helper()
		got, err := litepace.Select[stock](ctx, db, "SELECT * FROM stock ORDER BY id")
		must(t, err)
		equal(t, got, want)
	}
	affects(t, 1)(litepace.InsertMany(ctx, db, "stock", []stock{{9, "a", 1, "x"}}, litepace.Columns("sku", "count")))
	affects(t, 1)(litepace.InsertMany(ctx, db, "stock", []stock{{0, "a", 2, "x"}, {0, "b", 2, "x"}}, litepace.OnConflictIgnore()))
	expect(stock{1, "a", 1, "default"}, stock{2, "b", 2, "x"})
	is(t, errorOf(litepace.InsertMany(ctx, db, "stock", []stock{{0, "c", -1, ""}}, litepace.OnConflictIgnore())), litepace.ErrConstraint)

	affects(t, 1)(litepace.InsertMany(ctx, db, "stock", []stock{{0, "a", 3, "y"}}, litepace.OnConflictUpdate()))
	affects(t, 1)(litepace.InsertMany(ctx, db, "stock", []stock{{0, "b", 4, "y"}}, litepace.Key("sku"), litepace.OnConflictUpdate("count")))
	expect(stock{1, "a", 3, "y"}, stock{2, "b", 4, "x"})

	affects(t, 1)(litepace.UpdateMany(ctx, db, "stock", []stock{{1, "A", 5, "z"}, {404, "none", 0, ""}}))
	affects(t, 1)(litepace.UpdateMany(ctx, db, "stock", []stock{{0, "b", 6, "z"}}, litepace.Key("sku"), litepace.Columns("count")))
	is(t, errorOf(litepace.UpdateMany(ctx, db, "stock", []stock{{1, "A", 7, ""}, {2, "b", -1, ""}})), litepace.ErrConstraint)
	expect(stock{1, "A", 5, "z"}, stock{2, "b", 6, "x"})
}

func TestBulkMistakes(t *testing.T) {
	db := open(t, items+"; CREATE TABLE keyless(id, name)")
	ctx, rows := t.Context(), []item{{1, "a"}}
	mentions(t, errorOf(litepace.InsertMany(ctx, db, "missing", rows)), "no such table: missing")
	mentions(t, errorOf(litepace.InsertMany(ctx, db, "items", []int{1})), "must be structs")
	mentions(t, errorOf(litepace.InsertMany(ctx, db, "items", []*item{nil})), "rows[0]: it is nil")
	mentions(t, errorOf(litepace.InsertMany(ctx, db, "items", []point{{}})), "field X", `no column "X"`)
	mentions(t, errorOf(litepace.InsertMany(ctx, db, "items", rows, litepace.Columns("nme"))), `no column "nme"`)
	mentions(t, errorOf(litepace.InsertMany(ctx, db, "items", rows, litepace.OnConflictIgnore(), litepace.OnConflictUpdate())), "exclude each other")
	mentions(t, errorOf(litepace.UpdateMany(ctx, db, "keyless", rows)), "pass Key")
	mentions(t, errorOf(litepace.UpdateMany(ctx, db, "items", []struct{ Name string }{{"a"}})), `no field for column "id"`)
	equal(t, names(t, db), "")
}
