package integration

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/litepace/litepace"
)

func migrations(t *testing.T, std *sql.DB, inGo ...*goose.Migration) *goose.Provider {
	provider, err := goose.NewProvider(goose.DialectSQLite3, std, os.DirFS("testdata/migrations"), goose.WithGoMigrations(inGo...))
	must(t, err)
	return provider
}

func TestGooseUpAndDown(t *testing.T) {
	db := open(t)
	// goose runs this on the pool while it keeps a sql.Conn.
	usesPool := goose.NewGoMigration(4, &goose.GoFunc{RunDB: func(ctx context.Context, std *sql.DB) error {
		return errorOf(std.ExecContext(ctx, "UPDATE teams SET wins = 3"))
	}}, nil)
	must(t, db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		return errorOf(migrations(t, std, usesPool).Up(ctx))
	}))
	equal(t, get[int](t, db, "SELECT sum(wins) FROM teams JOIN players ON team = id"), 6)
	equal(t, errors.Is(errorOf(db.Exec(t.Context(), "INSERT INTO players VALUES (2)")), litepace.ErrForeignKey), true)

	must(t, db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		return errorOf(migrations(t, std, usesPool).DownTo(ctx, 0))
	}))
	equal(t, get[int](t, db, "SELECT count(*) FROM sqlite_schema WHERE name IN ('teams', 'players')"), 0)
}

func TestGooseOutsideMaintainStopsBeforeLosingChildren(t *testing.T) {
	db := open(t)
	if _, err := migrations(t, db.SQL()).Up(t.Context()); err == nil || !strings.Contains(err.Error(), "Maintain") {
		t.Fatal(err)
	}
	equal(t, get[int](t, db, "SELECT max(version_id) FROM goose_db_version"), 1)
	equal(t, get[int](t, db, "SELECT count(*) FROM players"), 2)
}
