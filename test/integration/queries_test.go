package integration

import (
	"database/sql"
	_ "embed"
	"errors"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/test/integration/sqlcgen"
)

//go:embed sqlcgen/schema.sql
var books string

var due = time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("", -7*3600))

func TestSQLX(t *testing.T) {
	x := sqlx.NewDb(open(t).SQL(), "sqlite3")
	x.MustExec(books)
	wanted := []sqlcgen.Book{{ID: 1, Title: "a", Added: due}, {ID: 2, Title: "b", Lent: true, Added: due, Due: sql.NullTime{Time: due, Valid: true}}}
	tx := x.MustBegin()
	must(t, errorOf(tx.NamedExec("INSERT INTO books(id, title, lent, added, due) VALUES (:id, :title, :lent, :added, :due)", wanted)))
	must(t, tx.Commit())

	query, args, err := sqlx.In("SELECT * FROM books WHERE id IN (?) ORDER BY id", []int{1, 2})
	must(t, err)
	var found []sqlcgen.Book
	must(t, x.Select(&found, query, args...))
	equal(t, found, wanted)

	row := map[string]any{}
	must(t, x.QueryRowx("SELECT title, due FROM books WHERE id = 2").MapScan(row))
	equal(t, row, map[string]any{"title": "b", "due": due})
}

func TestSQLC(t *testing.T) {
	std, ctx := open(t).SQL(), t.Context()
	must(t, errorOf(std.Exec(books)))
	queries, err := sqlcgen.Prepare(ctx, std)
	must(t, err)
	defer queries.Close()

	book, err := queries.AddBook(ctx, "a")
	must(t, err)
	equal(t, time.Since(book.Added).Abs() < 10*time.Minute, true)
	equal(t, errors.Is(errorOf(queries.AddBook(ctx, "a")), litepace.ErrUnique), true)

	tx, err := std.BeginTx(ctx, nil)
	must(t, err)
	book.Lent, book.Due = true, sql.NullTime{Time: due, Valid: true}
	for _, want := range []int64{1, 0} {
		lent, err := queries.WithTx(tx).Lend(ctx, sqlcgen.LendParams{ID: book.ID, Due: book.Due})
		must(t, err)
		equal(t, lent, want)
	}
	must(t, tx.Commit())
	found, err := queries.Books(ctx, []int64{book.ID, 99})
	must(t, err)
	equal(t, found, []sqlcgen.Book{book})
}
