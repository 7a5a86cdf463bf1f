// Package pgdb is what the workers for PostgreSQL share: how they connect, what
// they read back, and what they count besides time.
package pgdb

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

// A Query runs SQL on one connection, in one round trip, and scans its one row.
type Query func(sql string, dest ...any) error

// Pool is a driver's pool of connections.
type Pool interface {
	// EachConn visits every connection, opening those that are not open yet.
	EachConn(ctx context.Context, visit func(Query) error) error
}

// Parameters returns the settings that each session starts with.
func Parameters(config target.Config) map[string]string {
	return map[string]string{
		"search_path":        config.Endpoint.Schema,
		"application_name":   config.Endpoint.Schema,
		"synchronous_commit": config.Durability.SynchronousCommit(),
	}
}

// Classify says what kind of failure an error of either driver is.
// See https://www.postgresql.org/docs/current/errcodes-appendix.html.
func Classify(err error) target.ErrorKind {
	failure, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err)
	if !ok {
		_, lost := errors.AsType[net.Error](err)
		if lost || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) {
			return target.CommitUnknown
		}
		return target.Other
	}
	switch code := failure.SQLState(); {
	case strings.HasPrefix(code, "23"):
		return target.Constraint
	case strings.HasPrefix(code, "40"): // a deadlock, or a serialization failure
		return target.Aborted
	case code == "55P03":
		return target.Busy
	case code == "53100":
		return target.DiskFull
	default:
		return target.Other
	}
}

// Refuse says what config asks of SQLite alone, if anything.
func Refuse(config target.Config) error {
	switch {
	case len(config.Pragmas) > 0:
		return target.Cannot("PostgreSQL has no PRAGMAs")
	case config.Mode != "" || config.SharedCache || config.Dedicated || config.WritePool > 0:
		return target.Cannot("it has one pool of ordinary connections")
	}
	return nil
}

var reportedSettings = []string{"server_version", "synchronous_commit", "fsync", "wal_sync_method", "wal_writer_delay", "wal_writer_flush_after"}

// Describe implements [target.DB]. It also times the quickest of its queries, which shows what a proxy adds.
func (m *Meter) Describe(ctx context.Context) (description target.Description, err error) {
	names := slices.AppendSeq(slices.Clone(reportedSettings), maps.Keys(m.Config.Server))
	var trips []time.Duration
	err = m.Pool.EachConn(ctx, func(query Query) error {
		description.Connections++
		for _, name := range names {
			var setting string
			start := time.Now()
			if err := query("SELECT current_setting("+pq.QuoteLiteral(name)+")", &setting); err != nil {
				return err
			}
			trips = append(trips, time.Since(start))
			description.Note(name, setting)
		}
		return nil
	})
	if err != nil {
		return description, err
	}
	description.Note("round_trip", slices.Min(trips).Round(time.Microsecond).String())
	return description, nil
}
