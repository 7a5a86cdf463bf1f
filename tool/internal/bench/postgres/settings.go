package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

// Configure gives our own server these settings, and its defaults for all that
// it was given before. The user's server supports only the empty set.
func (s *Server) Configure(ctx context.Context, settings map[string]string) error {
	if maps.Equal(settings, s.settings) {
		return nil
	}
	if s.own == nil {
		return target.Cannot("it would change %s on your server", strings.Join(slices.Sorted(maps.Keys(settings)), " and "))
	}
	s.settings = map[string]string{"": ""} // equal to no request, should this fail halfway
	err := s.withConn(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, "ALTER SYSTEM RESET ALL"); err != nil {
			return err
		}
		for name, value := range settings {
			statement := "ALTER SYSTEM SET " + pgx.Identifier{name}.Sanitize() + " = $1"
			if _, err := conn.Exec(ctx, statement, pgx.QueryExecModeSimpleProtocol, value); err != nil {
				return err
			}
		}
		return reload(ctx, conn)
	})
	if err == nil {
		s.settings = settings
	}
	return err
}

// reload returns once this session has read the settings again. The server
// signals all of its processes together.
func reload(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var before time.Time
	if err := conn.QueryRow(ctx, "SELECT pg_conf_load_time(), pg_reload_conf()").Scan(&before, nil); err != nil {
		return err
	}
	for {
		var reloaded bool
		if err := conn.QueryRow(ctx, "SELECT pg_conf_load_time() > $1", before).Scan(&reloaded); err != nil || reloaded {
			return err
		}
		time.Sleep(poll)
	}
}
