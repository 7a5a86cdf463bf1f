package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// probe is the connections through which the commits of others show. They hold no snapshot.
type probe struct {
	db      *conn.Database
	working bool
	// The counter keeps the WAL index mapped. It runs no statement, since one that failed could unmap that.
	counter *conn.Conn
	// The asker is for the files that the counter does not cover: attached ones, or one that has no WAL index.
	asker    *conn.Conn
	files    []string
	versions []string
}

func (p *probe) open(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("OnConnect panicked: %v", cause)
		}
		if p.working = err == nil; !p.working {
			p.close()
		}
	}()
	if p.asker, err = p.db.Open(ctx, conn.Reader, new(conn.Activity)); err != nil {
		return err
	}
	if p.files, err = p.asker.Files(); err != nil {
		return err
	}
	if _, known := p.asker.CountCommits(); known {
		p.counter, p.asker, p.files = p.asker, nil, p.files[1:]
	}
	if len(p.files) == 0 {
		err, p.asker = p.asker.Close(), nil
		return err
	}
	if p.asker == nil {
		if p.asker, err = p.db.Open(ctx, conn.Reader, new(conn.Activity)); err != nil {
			return err
		}
	}
	p.versions, err = p.ask(ctx)
	return err
}

func (p *probe) ask(ctx context.Context) (versions []string, err error) {
	p.asker.Watch(ctx)
	versions = make([]string, len(p.files))
	for i, file := range p.files {
		if versions[i], err = p.asker.DataVersion(file); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// changed reports whether the asker has seen a commit since the previous call.
func (p *probe) changed(ctx context.Context) bool {
	if !p.working || p.asker == nil {
		return false
	}
	versions, err := p.ask(ctx)
	if err != nil {
		p.working = errors.Is(err, dberr.ErrBusy) // without a WAL, a writer keeps readers out
		return false
	}
	changed := !slices.Equal(versions, p.versions)
	p.versions = versions
	return changed
}

func (p *probe) close() {
	_, _ = p.counter.Close(), p.asker.Close() // read-only: nothing can be lost
	*p = probe{db: p.db}
}
