package readers

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/internal/caller"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/conn/conntest"
	"github.com/litepace/litepace/internal/dberr"
)

var (
	must = conntest.Must
	each = caller.Method("Each")
)

func inBubble(t *testing.T, test func(t *testing.T, p *Pool, writer *conn.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		db, writer := conntest.New(t)
		p, err := Open(t.Context(), db, 1)
		must(t, err)
		test(t, p, writer)
		must(t, p.Close())
		o := &p.overflow
		conntest.Equal(t, [4]int{openConns(p), len(o.outer), len(o.inner), len(o.slow)}, [4]int{})
	})
}

func openConns(p *Pool) (n int) {
	synctest.Wait()
	for _, r := range p.overflow.readers() {
		if r.conn != nil {
			n++
		}
	}
	return n
}

func acquire(t *testing.T, p *Pool) *Reader {
	t.Helper()
	r, err := p.Acquire(t.Context())
	must(t, err)
	return r
}

func read(t *testing.T, p *Pool) string {
	t.Helper()
	r := acquire(t, p)
	defer r.Release()
	return conntest.Contents(t, r.Conn())
}

func holdsSnapshot(p *Pool) bool {
	synctest.Wait()
	description, _ := p.Oldest()
	return description != ""
}

func TestWaitersAreServedInOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, _ *conn.Conn) {
		held, order := acquire(t, p), make(chan int, 5)
		ctx, cancel := context.WithCancel(t.Context())
		for i := range 5 {
			go func() {
				r, err := p.Acquire(map[bool]context.Context{true: ctx, false: t.Context()}[i == 2])
				if order <- i; err == nil {
					r.Release()
				}
			}()
			synctest.Wait()
		}
		cancel()
		conntest.Equal(t, <-order, 2)
		held.Release()
		conntest.Equal(t, [4]int{<-order, <-order, <-order, <-order}, [4]int{0, 1, 3, 4})
		conntest.Equal(t, p.Queued(), false)
	})
}

func TestOnlyItsLastHolderTakesASlotThatHasAnHeir(t *testing.T) {
	p := &Pool{slots: make([]slot, 2)}
	mine, other := &p.slots[0], &p.slots[1]
	other.index = 1
	mine.heir.Store(new(waiter))
	other.heir.Store(new(waiter))
	conntest.Equal(t, p.tryAny(nil), nil)
	conntest.Equal(t, p.tryAny(mine), mine)
	conntest.Equal(t, p.tryAny(mine), nil)
	other.heir.Store(nil)
	conntest.Equal(t, p.tryAny(mine), other)
}

func TestTurnsShortenAsTheQueueGrows(t *testing.T) {
	conntest.Equal(t, [3]time.Duration{turnFor(1, 2), turnFor(40, 2), turnFor(1000, 2)}, [3]time.Duration{longestTurn, 25 * time.Microsecond, shortestTurn})
}

func TestSlowQueriesMakeWayUntilThereAreTooMany(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, _ *conn.Conn) {
		for range 1 + slowLeases {
			began := time.Now()
			defer acquire(t, p).Release()
			conntest.Equal(t, time.Since(began) <= 2*slowQuery, true)
		}
		began := time.Now()
		_, err := p.Acquire(t.Context())
		conntest.Equal(t, errors.Is(err, dberr.ErrBusy), true)
		conntest.Equal(t, time.Since(began), conntest.BusyTimeout)
	})
}

func TestAnIdleSnapshotIsNeverStaleAndEndsSoon(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, writer *conn.Conn) {
		conntest.Equal(t, read(t, p), "")
		conntest.Exec(t, writer, "INSERT INTO t VALUES (1)")
		conntest.Equal(t, read(t, p), "1")
		acquire(t, p).TryDetach(each).Release()
		time.Sleep(snapshotLife + sweepDelay)
		conntest.Equal(t, holdsSnapshot(p), false)
		read(t, p)
		p.DropSnapshots()
		conntest.Equal(t, holdsSnapshot(p), false)
	})
}

func TestALeaseKeepsItsSnapshotAndFreesItsSlot(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, writer *conn.Conn) {
		l, err := p.Lease(t.Context(), each, false)
		must(t, err)
		conntest.Exec(t, writer, "INSERT INTO t VALUES (1)")
		p.DropSnapshots()
		conntest.Equal(t, read(t, p), "1")
		c, err := l.Lock(t.Context())
		must(t, err)
		conntest.Equal(t, conntest.Contents(t, c), "")
		must(t, l.Unlock(nil))
		l.Release()
		l.Release()
		_, err = l.Lock(t.Context())
		conntest.Equal(t, err, sql.ErrTxDone)
	})
}

// With the pool's locks held, any use of them would hang.
func TestTheFirstDetachOfASlotSharesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, _ *conn.Conn) {
		p.mu.Lock()
		p.overflow.mu.Lock()
		for range 3 {
			l := acquire(t, p).TryDetach(each)
			conntest.Equal(t, len(p.overflow.outer), 0)
			read(t, p)
			l.Release()
		}
		p.overflow.mu.Unlock()
		p.mu.Unlock()
	})
}

func TestOuterLeasesLeaveRoomForInnerOnesAndSparesClose(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, _ *conn.Conn) {
		leases := []*Lease{acquire(t, p).TryDetach(each)}
		for i := range outerLeases + 1 {
			l, err := p.Lease(t.Context(), each, i == outerLeases)
			must(t, err)
			leases = append(leases, l)
		}
		_, err := p.Lease(t.Context(), each, false)
		conntest.Equal(t, errors.Is(err, dberr.ErrBusy), true)
		conntest.Equal(t, p.Stats().Leases, len(leases))
		for _, l := range leases {
			l.Release()
		}
		read(t, p)
		time.Sleep(2*conn.IdleLife + time.Second)
		conntest.Equal(t, [2]int{openConns(p), p.Stats().Leases}, [2]int{0, 0})
	})
}

func TestCloseEndsLeasesAfterTheBusyTimeout(t *testing.T) {
	inBubble(t, func(t *testing.T, p *Pool, _ *conn.Conn) {
		began, leases := time.Now(), []*Lease{acquire(t, p).TryDetach(each), acquire(t, p).TryDetach(each)}
		must(t, p.Close())
		conntest.Equal(t, time.Since(began).Round(time.Second), conntest.BusyTimeout)
		for _, l := range leases {
			_, err := l.Lock(t.Context())
			conntest.Equal(t, err, dberr.ErrClosed)
		}
		_, err := p.Acquire(t.Context())
		conntest.Equal(t, err, dberr.ErrClosed)
	})
}
