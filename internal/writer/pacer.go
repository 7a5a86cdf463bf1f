package writer

import (
	"runtime"
	"time"
)

// A busy writer takes a whole core, and each of its commits costs every reader its
// snapshot and its page cache. So while readers are queued the writer pauses between
// transactions; its own queue grows meanwhile, and is then served by one commit.
const (
	workBetweenRests = time.Millisecond
	restOnOneCore    = 3 * time.Millisecond
)

type pacer struct {
	readersQueued func() bool
	pause         time.Duration // the more cores, the less the readers miss the writer's
	busy          time.Duration // since the last chance to rest
}

func newPacer(readersQueued func() bool) pacer {
	return pacer{readersQueued: readersQueued, pause: restOnOneCore / time.Duration(runtime.GOMAXPROCS(0))}
}

func (p *pacer) worked(d time.Duration) { p.busy += d }

func (p *pacer) rest() {
	if p.busy < workBetweenRests {
		return
	}
	p.busy = 0
	if p.readersQueued() {
		time.Sleep(p.pause)
	}
}
