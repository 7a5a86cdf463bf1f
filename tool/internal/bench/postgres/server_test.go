//go:build e2e

package postgres

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// server is shared by the tests, since starting one takes a second or two.
var server *Server

func TestMain(m *testing.M) {
	var err error
	if server, err = Open(context.Background(), Options{}, os.TempDir()); err != nil {
		panic(err)
	}
	defer server.Close()
	m.Run()
}

func newSchema(t *testing.T, on *Server, definitions string) *Schema {
	t.Helper()
	schema, err := on.NewSchema(t.Context(), definitions)
	must(t, err)
	t.Cleanup(func() { must(t, schema.Drop(t.Context())) })
	return schema
}

func ask[T any](t *testing.T, sql string, args ...any) (answer T) {
	t.Helper()
	must(t, server.withConn(t.Context(), func(conn *pgx.Conn) error {
		return conn.QueryRow(t.Context(), sql, args...).Scan(&answer)
	}))
	return answer
}

func TestOwnServerStartsFromAPrivateDirectoryAndLeavesNothing(t *testing.T) {
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	s, err := Open(t.Context(), Options{}, private)
	must(t, err)
	address := addressOf(t, s)
	must(t, s.Close())
	if _, err := os.Stat(s.DataDir()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the data directory is still there: %v", err)
	}
	if left, _ := os.ReadDir(private); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Error("the server still listens")
	}
}

func addressOf(t *testing.T, s *Server) string {
	u, err := url.Parse(s.url)
	must(t, err)
	return u.Host
}

func TestErrorsNeverShowThePassword(t *testing.T) {
	address := addressOf(t, server)
	for text, want := range map[string]string{
		"postgres://litepace:hunter2@" + address + "/postgres":            "password authentication failed",
		"postgres://" + address + "/postgres?user=x&password=hunter2":     "password authentication failed",
		"postgres://litepace:hunter2@" + address + "/postgres?sslmode=no": "bad port or option",
		"postgres://litepace:hunter2%@" + address:                         "malformed",
		"postgres://litepace:x/hunter2@" + address:                        "malformed",
		"postgres://litepace:1/hunter2@" + address:                        "malformed",
		"postgres://litepace:1?hunter2@" + address:                        "malformed",
		"postgres://litepace:1#hunter2@" + address:                        "malformed",
		"postgres:litepace:hunter2@" + address:                            "malformed",
		"mysql://litepace:hunter2@" + address:                             "malformed",
		"user=litepace password=hunter2":                                  "malformed",
	} {
		_, err := Open(t.Context(), Options{URL: text}, "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestConfigureReplacesEarlierSettings(t *testing.T) {
	const show = "SELECT current_setting('wal_writer_delay') || ' ' || current_setting('wal_writer_flush_after')"
	for _, step := range []struct {
		settings map[string]string
		want     string
	}{
		{map[string]string{"wal_writer_delay": "20ms"}, "20ms 1MB"},
		{map[string]string{"wal_writer_flush_after": "0"}, "200ms 0"},
		{nil, "200ms 1MB"},
	} {
		if server.Configure(t.Context(), map[string]string{"wal_writer_delay": "2s", "no_such": "'"}) == nil {
			t.Error("an unknown setting was accepted")
		}
		must(t, server.Configure(t.Context(), step.settings))
		if got := ask[string](t, show); got != step.want {
			t.Errorf("with %v: got %s, want %s", step.settings, got, step.want)
		}
	}
}

func TestUsersServerKeepsItsSettingsAndTables(t *testing.T) {
	users, err := Open(t.Context(), Options{URL: server.url}, "")
	must(t, err)
	if err := users.Configure(t.Context(), map[string]string{"wal_writer_delay": "20ms"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Configure: %v", err)
	}
	newSchema(t, users, "CREATE TABLE IF NOT EXISTS public.precious AS SELECT 1 AS n")
	if _, err := users.NewSchema(t.Context(), "DELETE FROM precious"); err == nil {
		t.Error("a plain name reached a table outside the scratch schema")
	}
	must(t, users.Close())
	if n := ask[int](t, "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'litepace%'"); n != 1 {
		t.Errorf("there are %d scratch schemas; the one that failed should be gone", n)
	}
}

func TestDropOutlivesCancellationAndABusySession(t *testing.T) {
	schema := newSchema(t, server, "CREATE TABLE t(n int)")
	worker, err := pgx.ConnectConfig(t.Context(), schema.conn.Config())
	must(t, err)
	defer worker.Close(t.Context())
	_, err = worker.Exec(t.Context(), "BEGIN; LOCK TABLE t")
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, schema.Drop(ctx))
	if ask[bool](t, "SELECT to_regnamespace($1) IS NOT NULL", schema.name) {
		t.Error("the schema is still there")
	}
}
