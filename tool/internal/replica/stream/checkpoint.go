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

	watchEvery = 25 * time.Millisecond
	retryEvery = 250 * time.Millisecond
	warnEvery  = 30 * time.Second
)

// libraries are the open conversations, and for how long each lets its writer be held.
type libraries struct{ holds sync.Map }

func (l *libraries) strictest() (hold time.Duration, present bool) {
	hold = capture.MaxHold
	for _, limit := range l.holds.Range {
		hold, present = min(hold, limit.(time.Duration)), true
	}
	return hold, present
}

// restart reports whether the WAL started over.
func (s *Stream) restart() (bool, error) {
	hold, _ := s.libraries.strictest()
	return s.wal.Restart(s.ctx, hold)
}

// checkpointLoop keeps the WAL small, whoever writes it and whether or not they ask.
func (s *Stream) checkpointLoop() {
	warnAt := time.Now().Add(warnEvery)
	for delay := watchEvery; lease.Sleep(s.ctx, delay); {
		limit := int64(restartBytes)
		if _, present := s.libraries.strictest(); present {
			limit = backstopBytes
		}
		large, err := s.wal.Exceeds(limit)
		if large {
			var restarted bool
			restarted, err = s.restart()
			large = !restarted
		}
		if delay = retryEvery; !large && err == nil {
			delay, warnAt = watchEvery, time.Now().Add(warnEvery)
		} else if s.ctx.Err() == nil && time.Now().After(warnAt) {
			warnAt = time.Now().Add(warnEvery)
			if err != nil {
				s.log.Warn("cannot checkpoint, so the WAL grows", "error", err)
			} else {
				s.log.Warn("a long read, transaction or snapshot keeps the WAL from starting over")
			}
		}
	}
}
