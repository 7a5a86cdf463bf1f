package counter

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace"
)

// state is what the database holds of a counter.
type state struct {
	Format int
	Filler string // whoever is counting the rows that were there before the triggers
	Ready  bool   // that is done

	definition []string // the objects that the table needs now
	installed  bool     // and it has them
}

func (n names) inspect(ctx context.Context, q litepace.Querier) (s state, err error) {
	found, err := litepace.Select[string](ctx, q, "SELECT sql FROM main.sqlite_schema WHERE name COLLATE NOCASE IN (?)", litepace.List(n.objects()))
	if err != nil {
		return s, err
	}
	if slices.ContainsFunc(found, func(sql string) bool { return strings.HasPrefix(sql, "CREATE TABLE "+n.state) }) {
		if s, err = litepace.Get[state](ctx, q, "SELECT format, filler, ready FROM "+n.state); err != nil {
			return s, err
		}
	}
	if s.Format > format {
		return s, fmt.Errorf("it is stored in format %d, and this version of Litepace knows %d", s.Format, format)
	}
	shape, err := n.describe(ctx, q)
	if err != nil {
		return s, err
	}
	s.definition = n.define(shape)
	s.installed = !slices.ContainsFunc(s.definition, func(wanted string) bool {
		return !slices.ContainsFunc(found, func(sql string) bool { return strings.EqualFold(sql, wanted) })
	})
	return s, nil
}

// install adds the triggers first, so that the counts follow every change from then on.
// They are then off by a constant, which one snapshot tells without holding the writer.
func (n names) install(ctx context.Context, db *litepace.DB) error {
	var s state
	err := db.Read(ctx, func(ctx context.Context, tx *litepace.Tx) (err error) {
		s, err = n.inspect(ctx, tx)
		return err
	})
	if err != nil || s.installed && s.Ready {
		return err
	}
	filler := rand.Text()
	err = db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) (err error) {
		if s, err = n.inspect(ctx, tx); err != nil {
			return err
		}
		if !s.installed {
			script := n.dropSQL() + strings.Join(s.definition, ";") + "; INSERT INTO " + n.state + " VALUES (?, '', false)"
			if _, err := tx.Exec(ctx, script, format); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, "UPDATE "+n.state+" SET filler = ?", filler)
		return err
	})
	if err == nil {
		err = n.fill(ctx, db, filler)
	}
	if errors.Is(err, errTakenOver) {
		return nil
	}
	return err
}

var errTakenOver = errors.New("another caller is filling the counter")

type correction struct {
	Key any
	N   int64
}

// fill may stop at any point: the next one corrects whatever is still off.
func (n names) fill(ctx context.Context, db *litepace.DB, filler string) error {
	const perWrite = 1000
	var pending []correction
	for c, err := range litepace.Each[correction](ctx, db, n.correctionsSQL()) {
		if err != nil {
			return err
		}
		if pending = append(pending, c); len(pending) == perWrite {
			if err := n.correct(ctx, db, filler, pending, false); err != nil {
				return err
			}
			pending = pending[:0]
		}
	}
	return n.correct(ctx, db, filler, pending, true)
}

func (n names) correct(ctx context.Context, db *litepace.DB, filler string, corrections []correction, last bool) error {
	return db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
		mine, err := tx.Exec(ctx, "UPDATE "+n.state+" SET ready = ? WHERE filler = ?", last, filler)
		if err != nil {
			return err
		}
		if mine.RowsAffected == 0 {
			return errTakenOver
		}
		script := n.addSQL(":key", ":n")
		for _, c := range corrections {
			if _, err := tx.Exec(ctx, script, sql.Named("key", c.Key), sql.Named("n", c.N)); err != nil {
				return err
			}
		}
		return nil
	})
}
