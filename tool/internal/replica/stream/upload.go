package stream

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/superfly/ltx"
	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

const (
	// A backlog counts a part at a time, so that a second outage does not undo all the progress.
	batchFiles, parallelFiles = 64, 4
	// The databases of a directory wait for the same instant, and so share a write of the record.
	gatherEvery = 250 * time.Millisecond
)

type round struct {
	done chan struct{}
	err  error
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
		return errors.Join(context.Cause(ctx), fault)
	}
}

// SyncOrGiveUp is Sync, but returns the fault once uploads have kept failing for a while.
func (s *Stream) SyncOrGiveUp(ctx context.Context) error {
	const patience = 15 * time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for lease.Sleep(ctx, patience/15) {
			s.mu.Lock()
			if s.fault != nil && s.faultAt.Sub(s.faultFrom) > patience {
				cancel(errors.New("uploads keep failing"))
			}
			s.mu.Unlock()
		}
	}()
	return s.Sync(ctx)
}

// uploader is the state of the goroutine that uploads.
type uploader struct {
	*Stream
	book  *catalog.Book
	start time.Time // of the term's first transaction
	tag   string    // of its snapshot
}

func (s *Stream) uploadLoop() {
	book, err := s.Office.Await(s.ctx)
	u := &uploader{Stream: s, book: book}
	if err != nil || !u.persist(u.join) {
		return
	}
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
				r.err = u.upload(false)
			}
			s.report(r.err)
			close(r.done)
		case captured.txid != confirmed.txid:
			s.report(u.upload(book.Directory))
		default:
			s.setConfirmed(captured)
			s.report(nil)
		}
	}
}

// join gives a stream that began without the lease its term. The primary has found that it may go on.
func (u *uploader) join() error {
	u.capturing.Lock()
	defer u.capturing.Unlock()
	if u.position.Term == u.book.Term && u.position.Fork == 0 {
		return nil
	}
	before := u.position
	if h := u.book.Get(u.ID); u.position.Chain != 0 {
		u.parent = history.Point{Chain: h.Chain(), Term: h.Last().Number, TXID: h.Last().TXID}
		u.position.TXID = u.parent.TXID
		u.setConfirmed(progress{u.parent.TXID, u.AsOf})
	}
	u.number(u.book.Term)
	err := u.Site.SetPosition(u.position)
	if err == nil {
		err = u.stamp()
	}
	if err == nil { // so that the term never counts without its stamp
		var txid ltx.TXID
		txid, err = u.wal.Capture(u.ctx)
		u.mu.Lock()
		u.captured.txid = max(u.captured.txid, txid)
		u.mu.Unlock()
	}
	if err != nil {
		u.position = before
	}
	return err
}

// persist tries a step until it succeeds, or the stream ends.
func (u *uploader) persist(step func() error) bool {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, store.ThrottleDelay) {
		err := step()
		if err == nil {
			return true
		}
		if u.report(err); errors.Is(err, store.ErrThrottled) {
			delay = store.ThrottleDelay
		}
		if !lease.Sleep(u.ctx, delay) {
			return false
		}
	}
}

// upload makes what has been captured count. It tries until the stream ends.
func (u *uploader) upload(gather bool) error {
	u.mu.Lock()
	captured, confirmed := u.captured, u.confirmed
	u.mu.Unlock()
	for {
		reach := progress{min(confirmed.txid+batchFiles, captured.txid), confirmed.asOf}
		if reach.txid == captured.txid {
			reach.asOf = captured.asOf
		}
		if reach.txid > confirmed.txid {
			if !u.putAll(confirmed.txid+1, reach.txid) {
				return context.Cause(u.ctx)
			}
			u.record(reach)
		}
		if gather {
			u.gather()
		}
		if err := u.book.Confirm(u.ctx); err != nil {
			return err
		}
		if confirmed.txid == 0 { // a snapshot is large, and is never merged
			u.Site.Changes().Forget(1)
		}
		if u.setConfirmed(reach); reach == captured {
			return nil
		}
		confirmed = reach
	}
}

func (u *uploader) gather() {
	select {
	case <-time.After(time.Until(time.Now().Truncate(gatherEvery).Add(gatherEvery))):
	case <-u.wake: // Sync may be waiting
		u.nudge()
	case <-u.ctx.Done():
	}
}

func (u *uploader) putAll(first, last ltx.TXID) bool {
	var all errgroup.Group
	all.SetLimit(parallelFiles)
	for txid := first; txid <= last; txid++ {
		all.Go(func() error {
			if !u.persist(func() error { return u.put(txid, txid == first) }) {
				return u.ctx.Err()
			}
			return nil
		})
	}
	return all.Wait() == nil
}

func (u *uploader) put(txid ltx.TXID, first bool) error {
	select {
	case u.Office.putting <- struct{}{}:
		defer func() { <-u.Office.putting }()
	case <-u.ctx.Done():
		return context.Cause(u.ctx)
	}
	if err := u.book.Err(); err != nil {
		return err
	}
	name := store.File{History: u.ID, Term: u.book.Term, Min: txid, Max: txid}
	if txid == 1 {
		name.Level = history.SnapshotLevel
	}
	f, err := os.Open(u.Site.Changes().Path(txid))
	if err != nil {
		return err
	}
	defer f.Close()
	header, _, err := ltx.DecodeHeader(f)
	size, seekErr := f.Seek(0, io.SeekEnd)
	if err = errors.Join(err, seekErr); err != nil {
		return err
	}
	stored, err := u.book.Store.Put(u.ctx, u.book.Store.Key(name), io.NewSectionReader(f, 0, size))
	if err != nil {
		return err
	}
	if first && u.start.IsZero() {
		u.start, u.tag = history.TimeOf(header), stored.Tag
	}
	u.Office.uploaded(history.File{File: name, Object: stored}, f.Name())
	return nil
}

// record has the next write of the lease record name a transaction.
func (u *uploader) record(reach progress) {
	mode := u.Site.Rights().Mode()
	u.book.Update(u.ID, func(h *lease.History) {
		if len(h.Terms) == 0 && u.book.Directory {
			h.Name, h.Began = u.Name, u.start
		}
		if h.Last().Number != u.book.Term {
			term := lease.Term{
				Number: u.book.Term, Ready: true, Start: u.start,
				Parent: u.parent.Term, ParentTXID: u.parent.TXID, Continues: u.position.Chain != u.book.Term,
			}
			if !term.Continues {
				term.Snapshot = u.tag
			}
			h.Terms = append(h.Terms, term)
		}
		term := &h.Terms[len(h.Terms)-1]
		if term.TXID, term.Mode = reach.txid, mode; !u.book.Directory {
			term.AsOf = reach.asOf
		}
	})
}

func (s *Stream) setConfirmed(p progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.confirmed = p
}
