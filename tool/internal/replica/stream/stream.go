// Package stream drives Litestream for one term: it captures commits from the WAL, uploads
// them, has the lease record name them, and checkpoints.
//
// Litestream's own timers are off. Four goroutines take their place, so that none waits for
// another's network: one captures, one checkpoints, one uploads, and one compacts. A transaction
// counts only once the lease record names it, and the record names it only once it is uploaded.
// A caller of Sync joins the next round, never the running one.
package stream

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/site"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Schedule says how often things are done, and how long they are kept.
type Schedule struct {
	Sync          time.Duration
	Snapshot      time.Duration
	Retention     time.Duration // with none, nothing is merged or deleted
	FineRetention time.Duration // of the states at each sync, before they are merged
}

// Stream replicates a database while its lease is held.
type Stream struct {
	schedule Schedule
	site     *site.Site
	store    store.Store
	lease    *lease.Holder
	log      *slog.Logger
	db       *litestream.DB
	wal      *capture.WAL
	client   *fence
	file     os.FileInfo

	ctx     context.Context // ends with the lease, with Close, or with a fault that cannot pass
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	wake    chan struct{}

	capturing sync.Mutex // keeps captured from going back
	libraries libraries

	mu        sync.Mutex
	captured  position
	confirmed position
	next      *round
	fault     error
}

// position is a transaction that holds every commit made before asOf.
type position struct {
	txid ltx.TXID
	asOf time.Time
}

type round struct {
	done chan struct{}
	err  error
}

// CheckPath refuses a path that Litestream would misread, since it puts it into a URI as it is.
func CheckPath(path string) error {
	if strings.ContainsAny(path, "?#%") {
		return fmt.Errorf("Litestream cannot open %s, because its path contains one of ? # %%; move or rename it", path) //nolint:staticcheck // a name
	}
	return nil
}

// Start uploads a snapshot, marks the holder's term ready, and goes on replicating until Close.
func Start(ctx context.Context, at *site.Site, to store.Store, holder *lease.Holder, schedule Schedule, log *slog.Logger) (*Stream, error) {
	record := holder.Record()
	term := record.Last().Number
	s := &Stream{schedule: schedule, site: at, store: to, lease: holder, log: log, wake: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancelCause(holder.Context())
	s.client = &fence{ReplicaClient: to.Term(term), stream: s}

	s.db = litestream.NewDB(at.Path)
	s.db.SetMetaPath(at.TermDir(term))
	s.db.Replica = litestream.NewReplicaWithClient(s.db, s.client)
	s.db.Replica.MonitorEnabled = false
	s.db.SetLogger(slog.New(chatter{log.Handler()}))
	s.db.L0Retention = schedule.FineRetention

	if err := s.begin(ctx, term); err != nil {
		s.Close()
		return nil, err
	}
	s.running.Go(s.captureLoop)
	s.running.Go(s.checkpointLoop)
	s.running.Go(s.uploadLoop)
	if schedule.Retention > 0 {
		s.running.Go(s.compactLoop)
	}
	return s, nil
}

func (s *Stream) begin(ctx context.Context, term int64) (err error) {
	defer context.AfterFunc(ctx, func() { s.cancel(context.Cause(ctx)) })()
	if s.file, err = os.Stat(s.site.Path); err != nil {
		return err
	}
	if used, err := s.store.Holds(s.ctx, store.TermDir(term)); err != nil {
		return err
	} else if used {
		return fmt.Errorf("term %d already has files, so the lease record is older than they are; put back its latest version", term)
	}
	if err := s.site.MakeDir(s.db.LTXLevelDir(0)); err != nil {
		return err
	}
	if s.wal, err = capture.Open(s.ctx, s.db); err != nil {
		return err
	}
	if err := s.capture(); err != nil {
		return err
	}
	header, err := s.firstHeader()
	if err != nil {
		return err
	}
	return s.upload(func(t *lease.Term) { t.Ready, t.Start = true, history.TimeOf(header) })
}

func (s *Stream) firstHeader() (ltx.Header, error) {
	f, err := os.Open(s.db.LTXPath(0, 1, 1))
	if err != nil {
		return ltx.Header{}, err
	}
	defer f.Close()
	header, _, err := ltx.DecodeHeader(f)
	return header, err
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
		s.log.Warn("the replica is falling behind; trying again", "error", fault)
	} else if fault == nil && s.fault != nil {
		s.log.Info("the replica has caught up")
	}
	s.fault = fault
}

// capture copies new commits from the WAL into a local file.
func (s *Stream) capture() error {
	s.capturing.Lock()
	defer s.capturing.Unlock()
	if err := s.checkFile(); err != nil {
		s.cancel(err)
		return err
	}
	s.site.Protect()
	asOf := time.Now().UTC()
	txid, err := s.wal.Capture(s.ctx)
	if err != nil {
		return fmt.Errorf("read the WAL: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.captured = position{txid, asOf}
	return nil
}

func (s *Stream) checkFile() error {
	if now, err := os.Stat(s.site.Path); errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(now, s.file) {
		return fmt.Errorf("%s was deleted or replaced while in use", s.site.Path)
	}
	return nil
}

func (s *Stream) captureLoop() {
	for began := time.Now(); lease.Sleep(s.ctx, s.schedule.Sync-time.Since(began)); {
		began = time.Now()
		if err := s.capture(); err != nil {
			s.report(err)
		} else {
			s.nudge()
		}
	}
}

func (s *Stream) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Sync returns once every commit made before the call counts, and the lease was held since.
func (s *Stream) Sync(ctx context.Context) error {
	s.mu.Lock()
	if s.next == nil {
		s.next = &round{done: make(chan struct{})}
	}
	r := s.next
	s.mu.Unlock()
	s.nudge()
	select {
	case <-r.done:
		return r.err
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	case <-ctx.Done():
		_, _, fault := s.Status()
		return errors.Join(ctx.Err(), fault)
	}
}

func (s *Stream) uploadLoop() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.wake:
		}
		s.mu.Lock()
		r, captured, confirmed := s.next, s.captured, s.confirmed
		s.next = nil
		s.mu.Unlock()

		switch {
		case r != nil:
			if r.err = s.capture(); r.err == nil {
				r.err = s.upload(nil)
			}
			s.report(r.err)
			close(r.done)
		case captured.txid != confirmed.txid:
			s.report(s.upload(nil))
		default: // nothing was written, which the next heartbeat can tell the followers
			s.lease.Amend(func(r *lease.Record) { r.Last().AsOf = captured.asOf })
			s.setConfirmed(captured)
			s.report(nil)
		}
	}
}

// upload makes what has been captured count. It tries until the stream ends.
func (s *Stream) upload(also func(*lease.Term)) error {
	s.mu.Lock()
	captured := s.captured
	s.mu.Unlock()
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := s.db.Replica.Sync(s.ctx)
		if err == nil {
			break
		}
		if s.report(err); !lease.Sleep(s.ctx, delay) {
			return context.Cause(s.ctx)
		}
	}
	mode := s.site.Rights().Mode()
	s.lease.Amend(func(r *lease.Record) {
		term := r.Last()
		if term.TXID, term.AsOf, term.Mode = captured.txid, captured.asOf, mode; also != nil {
			also(term)
		}
	})
	if err := s.lease.Confirm(s.ctx); err != nil {
		return err
	}
	s.setConfirmed(captured)
	return nil
}

func (s *Stream) setConfirmed(p position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.confirmed = p
}

// Seal stamps the file as holding the whole term. The application must have stopped.
func (s *Stream) Seal(ctx context.Context, stamp site.Stamp) error {
	if err := s.checkFile(); err != nil {
		return err
	}
	stamp.Closed = true
	return s.wal.Write(ctx, func(db *sql.DB) error { return stamp.Write(ctx, db) })
}

// Close stops at once, without another upload.
func (s *Stream) Close() {
	s.cancel(errors.New("replication has stopped"))
	s.running.Wait()
	if s.wal != nil {
		s.wal.Close()
	}
}

// chatter demotes Litestream's account of its routine to debug.
type chatter struct{ slog.Handler }

func (c chatter) Enabled(ctx context.Context, level slog.Level) bool {
	if level == slog.LevelInfo {
		level = slog.LevelDebug
	}
	return c.Handler.Enabled(ctx, level)
}

func (c chatter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return chatter{c.Handler.WithAttrs(attrs)}
}
func (c chatter) WithGroup(name string) slog.Handler { return chatter{c.Handler.WithGroup(name)} }
