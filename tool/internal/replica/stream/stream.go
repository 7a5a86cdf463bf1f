// Package stream replicates one database: it captures commits from the WAL, uploads
// them, has the lease record name them, and checkpoints.
//
// Litestream's own timers are off. Three goroutines take their place, so that none waits for
// another's network: one captures, one checkpoints, and one uploads. A transaction counts only
// once the lease record names it, and the record names it only once it is uploaded.
// A caller of Sync joins the next round, never the running one.
package stream

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
)

// Config describes a database and where its commits go.
type Config struct {
	Site      *site.Site
	Name, ID  string // of its history; empty unless it is one of a directory
	Identity  string
	Office    *Office
	Libraries *Libraries
	Interval  time.Duration // between captures
	Watch     time.Duration // between looks at the size of the WAL
	AsOf      time.Time     // the replica has every commit from before this
	Log       *slog.Logger
}

// Stream replicates a database until it is closed.
type Stream struct {
	Config
	wal  *capture.WAL
	file os.FileInfo

	ctx     context.Context // ends with the lease, with Close, or with a fault that cannot pass
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	wake    chan struct{}

	capturing sync.Mutex // keeps captured from going back, and guards the three below
	position  site.Position
	parent    history.Point
	seal      struct{ txid, needed ltx.TXID }

	mu                 sync.Mutex
	captured           progress
	confirmed          progress
	changedAt          time.Time
	next               *round
	fault              error
	faultFrom, faultAt time.Time
}

// progress is a transaction that holds every commit made before asOf.
type progress struct {
	txid ltx.TXID
	asOf time.Time
}

// Origin is where a stream starts.
type Origin struct {
	// Parent is the state in the replica that the database descends from, if there is one.
	Parent history.Point
	// NewChain has the numbering start over, with a snapshot.
	NewChain bool
	site.Verdict
}

// Open starts to replicate, until ctx ends. Uploads wait for the office to open.
func Open(ctx context.Context, config Config, from Origin) (*Stream, error) {
	s := &Stream{Config: config, parent: from.Parent, wake: make(chan struct{}, 1), changedAt: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	if err := s.open(from); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", s.Site.Path, err)
	}
	s.running.Go(s.captureLoop)
	s.running.Go(s.checkpointLoop)
	s.running.Go(s.uploadLoop)
	s.nudge()
	return s, nil
}

// open may be cut short by a crash between any two steps. The position is saved before a file is
// numbered by it, and the stamp says that the term found the file current only once its pages are captured.
func (s *Stream) open(from Origin) (err error) {
	s.position = site.Position{Place: history.Place{Identity: s.Identity}, Term: from.Position.Term}
	if from.NewChain || from.Position.Identity == "" {
		err = errors.Join(os.RemoveAll(string(s.Site.Changes())), s.Site.Create(s.ctx))
	}
	if err = errors.Join(err, s.Site.MakeDir(s.Site.Changes().Dir()), s.Site.Unfollow()); err != nil {
		return err
	}
	if s.file, err = os.Stat(s.Site.Path); err != nil {
		return err
	}
	start := capture.Start{Whole: from.Course != site.Continue}
	if !from.NewChain {
		s.position.Chain, s.position.TXID, start.From = from.Parent.Chain, from.Parent.TXID, from.Parent.TXID
	}
	if rest := from.Position.Rest; rest != nil && !start.Whole {
		start.Unchanged = func() bool { return s.Site.Unchanged(rest.Fingerprint) }
	}
	if s.wal, err = capture.Open(s.ctx, s.Site.Path, s.Site.Changes(), start, s.Log); err != nil {
		return err
	}
	s.confirmed = progress{s.position.TXID, s.AsOf}
	if book := s.Office.Book(); book != nil {
		s.number(book.Term)
	} else if s.position.Fork = from.Position.Fork; s.position.Fork == 0 {
		_, s.position.Fork = s.Site.Changes().Range()
	}
	if err := s.Site.SetPosition(s.position); err != nil {
		return err
	}
	if start.Whole {
		if err := s.capture(); err != nil {
			return err
		}
	}
	if err := s.stamp(); err != nil {
		return err
	}
	return errors.Join(s.capture(), s.Site.ForgetFormat1())
}

func (s *Stream) number(term int64) {
	if s.position.Term, s.position.Fork = term, 0; s.position.Chain == 0 {
		s.position.Chain = term
	}
}

func (s *Stream) stamp() error {
	stamp := site.Stamp{Replica: s.Identity, Term: s.position.Term, Parent: s.parent.Term, ParentTXID: s.parent.TXID}
	return s.wal.Write(s.ctx, func(db *sql.DB) error { return stamp.Write(s.ctx, db) })
}

// Context ends when the stream can replicate no more. Its cause says why.
func (s *Stream) Context() context.Context { return s.ctx }

// Status returns the last transaction that counts, the time up to which it
// holds every commit, and the fault that keeps the replica behind, if any.
func (s *Stream) Status() (ltx.TXID, time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.confirmed.txid, s.confirmed.asOf, s.fault
}

// report logs a fault when it begins and when it ends, rather than at every try.
func (s *Stream) report(fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	if fault != nil && s.fault == nil {
		s.faultFrom = time.Now()
		s.Log.Warn("the replica is falling behind; trying again", "error", fault)
	} else if fault == nil && s.fault != nil {
		s.Log.Info("the replica has caught up")
	}
	s.fault, s.faultAt = fault, time.Now()
}

// capture copies new commits from the WAL into a local file.
func (s *Stream) capture() error {
	s.capturing.Lock()
	defer s.capturing.Unlock()
	if err := s.CheckFile(); err != nil {
		return err
	}
	s.Site.Protect()
	asOf := time.Now().UTC()
	txid, err := s.wal.Capture(s.ctx)
	if err != nil {
		return fmt.Errorf("read the WAL: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if txid != s.captured.txid {
		s.changedAt = asOf
	}
	s.captured = progress{txid, asOf}
	return nil
}

// CheckFile ends the stream if its database is no longer there.
func (s *Stream) CheckFile() error {
	now, err := os.Stat(s.Site.Path)
	if !errors.Is(err, os.ErrNotExist) && (err != nil || os.SameFile(now, s.file)) {
		return nil
	}
	err = fmt.Errorf("%s was deleted or replaced while in use", s.Site.Path)
	s.cancel(err)
	return err
}

func (s *Stream) captureLoop() {
	for began := time.Now(); lease.Sleep(s.ctx, s.Interval-time.Since(began)); {
		began = time.Now()
		if err := s.capture(); err != nil {
			s.report(err)
		} else {
			s.nudge()
		}
	}
}

// Snapshot writes the whole database, as of a transaction that counts by the time that it returns.
func (s *Stream) Snapshot(ctx context.Context, to *os.File) (ltx.TXID, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	txid, err := s.wal.Snapshot(ctx, to)
	if err != nil {
		return 0, err
	}
	return txid, s.Sync(ctx)
}
