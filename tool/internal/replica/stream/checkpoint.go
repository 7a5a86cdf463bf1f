package stream

import (
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/lease"
)

const (
	restartBytes = 16 << 20
	// The library asks at restartBytes, and holds its writer more gently than a lock does.
	// But it sees only its own commits, and makes no request during Maintain.
	backstopBytes = 32 << 20

	retryEvery = 250 * time.Millisecond
	warnEvery  = 30 * time.Second
)

// Libraries are the open conversations about a database, and for how long each lets its writer be held.
type Libraries struct{ holds sync.Map }

// Hold adds a conversation, or changes its limit.
func (l *Libraries) Hold(conversation any, limit time.Duration) { l.holds.Store(conversation, limit) }

// Leave removes one.
func (l *Libraries) Leave(conversation any) { l.holds.Delete(conversation) }

func (l *Libraries) strictest() (hold time.Duration, present bool) {
	hold = capture.MaxHold
	for _, limit := range l.holds.Range {
		hold, present = min(hold, limit.(time.Duration)), true
	}
	return hold, present
}

// Prepare does the part of a restart that can be done while writes go on.
func (s *Stream) Prepare() error { return s.wal.Prepare(s.ctx) }

// Restart reports whether the WAL started over.
func (s *Stream) Restart() (bool, error) {
	hold, _ := s.Libraries.strictest()
	return s.wal.Restart(s.ctx, hold)
}

// checkpointLoop keeps the WAL small, whoever writes it and whether or not they ask.
func (s *Stream) checkpointLoop() {
	warnAt := time.Now().Add(warnEvery)
	for delay := s.Watch; lease.Sleep(s.ctx, delay); {
		limit := int64(restartBytes)
		if _, present := s.Libraries.strictest(); present {
			limit = backstopBytes
		}
		large, err := s.wal.Exceeds(limit)
		if large {
			var restarted bool
			restarted, err = s.Restart()
			large = !restarted
		}
		if delay = retryEvery; !large && err == nil {
			delay, warnAt = s.Watch, time.Now().Add(warnEvery)
		} else if s.ctx.Err() == nil && time.Now().After(warnAt) {
			warnAt = time.Now().Add(warnEvery)
			if err != nil {
				s.Log.Warn("cannot checkpoint, so the WAL grows", "error", err)
			} else {
				s.Log.Warn("a long read, transaction or snapshot keeps the WAL from starting over")
			}
		}
	}
}
