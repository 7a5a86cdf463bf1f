package writer

import (
	"runtime"
	"time"
)

// A busy writer takes a whole core, and each of its commits costs every reader its
// snapshot and its page cache. So while readers are queued the writer pauses between
// transactions; its own queue grows meanwhile, and is then served by one commit.
// Many short rests would cost the same time, but delay many more writes.
const (
	workBetweenRests = 4 * time.Millisecond
	restOnOneCore    = 8 * time.Millisecond
)

type pacer struct {
	awaitReaders func(limit time.Duration)
	pause        time.Duration // the more cores, the less the readers miss the writer's
	busy         time.Duration // since the last chance to rest
}

func newPacer(awaitReaders func(time.Duration)) pacer {
	return pacer{awaitReaders: awaitReaders, pause: restOnOneCore / time.Duration(runtime.GOMAXPROCS(0))}
}

func (p *pacer) worked(d time.Duration) { p.busy += d }

func (p *pacer) rest() {
	if p.busy < workBetweenRests {
		return
	}
	p.busy = 0
	p.awaitReaders(p.pause)
}
