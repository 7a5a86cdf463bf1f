package supervisor

import (
	"context"
	"sync"

	"github.com/litepace/litepace/internal/dberr"
)

// Syncer lets any number of callers share one Sync request at a time.
//
// A caller joins the next batch, never the one in flight, whose request may have been sent
// before the caller's commit. A goroutine runs while there are batches, and owns the line.
type Syncer struct {
	line    Line
	closed  context.Context
	close   context.CancelFunc
	senders sync.WaitGroup

	mu      sync.Mutex
	next    *batch
	sending bool
}

type batch struct {
	done chan struct{}
	err  error
}

// NewSyncer connects only once it is used.
func NewSyncer(database string) *Syncer {
	s := &Syncer{line: Line{Database: database}}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

// Sync returns once the supervisor has answered a request that was sent after this call began.
func (s *Syncer) Sync(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	b := s.join()
	if b == nil {
		return dberr.ErrClosed
	}
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Syncer) join() *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Err() != nil {
		return nil
	}
	if s.next == nil {
		s.next = &batch{done: make(chan struct{})}
	}
	if !s.sending {
		s.sending = true
		s.senders.Go(s.send)
	}
	return s.next
}

func (s *Syncer) send() {
	for b := s.take(); b != nil; b = s.take() {
		if _, b.err = s.line.Ask(s.closed, Sync); b.err != nil && s.closed.Err() != nil {
			b.err = dberr.ErrClosed
		}
		close(b.done)
	}
}

func (s *Syncer) take() *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.next
	s.next, s.sending = nil, b != nil
	return b
}

// Close ends the waits in progress.
func (s *Syncer) Close() {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	s.senders.Wait()
	s.line.Close()
}
