// Package postgres gives a run its PostgreSQL server, either one that it starts
// or the user's, and a scratch schema on it for each target.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// oldestVersion is the first that can be told to publish its statistics at once.
const oldestVersion = 15_00_00

// Options choose the server. The zero value starts one from fetched programs.
type Options struct {
	// URL names the user's server. It may hold a password, so it is never shown.
	URL string
	// Programs is a directory with initdb and postgres, to start instead of the fetched ones.
	Programs string
}

// Server is a running PostgreSQL server.
type Server struct {
	url    string
	config *pgx.ConnConfig
	// own is nil for the user's server, whose settings are never changed.
	own *cluster
	// settings are those of the last call of Configure.
	settings map[string]string
}

// Open connects to the user's server, or starts one with its data under dir.
func Open(ctx context.Context, options Options, dir string) (_ *Server, err error) {
	if options.URL != "" && options.Programs != "" {
		return nil, errors.New("give PostgreSQL's URL or the directory of its programs, not both")
	}
	s := &Server{url: options.URL}
	if s.url == "" {
		if s.own, err = startCluster(ctx, options.Programs, dir); err != nil {
			return nil, fmt.Errorf("start PostgreSQL: %w", err)
		}
		s.url = s.own.url
	}
	if s.config, err = parseURL(s.url); err == nil {
		err = s.withConn(ctx, func(conn *pgx.Conn) error { return checkVersion(ctx, conn) })
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close stops the server and removes its data, unless it is the user's.
func (s *Server) Close() error {
	if s.own == nil {
		return nil
	}
	return s.own.stop()
}

// DataDir returns where the server keeps its data, or "" for the user's server.
func (s *Server) DataDir() string {
	if s.own == nil {
		return ""
	}
	return s.own.dir
}

// parseURL quotes neither the URL nor a parser's error: where a URL is
// malformed, no parser can tell which part of it is the password.
func parseURL(text string) (*pgx.ConnConfig, error) {
	u, err := url.Parse(text)
	if err != nil || !strings.HasPrefix(text, u.Scheme+"://") || u.Scheme != "postgres" && u.Scheme != "postgresql" ||
		strings.Contains(u.EscapedPath(), "@") || strings.Contains(text, "#") || u.User == nil && u.Port() != "" && strings.Contains(u.RawQuery, "@") {
		return nil, errors.New("the PostgreSQL URL is malformed; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"and percent-encode any of @ / ? # % in the password")
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return nil, errors.New("the PostgreSQL URL, or a PG* environment variable, has a bad port or option, or names a file that cannot be read")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = patience
	}
	return config, nil
}

func (s *Server) withConn(ctx context.Context, use func(*pgx.Conn) error) error {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	defer conn.Close(ctx)
	return use(conn)
}

func checkVersion(ctx context.Context, conn *pgx.Conn) error {
	var version int
	if err := conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int").Scan(&version); err != nil {
		return err
	}
	if version < oldestVersion {
		return fmt.Errorf("the server is PostgreSQL %d; the benchmark needs 15 or later", version/1_00_00)
	}
	return nil
}
