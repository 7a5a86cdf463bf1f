package readers

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/conn"
)

// overflow makes every reader, and owns those that are neither a slot's nor lent.
type overflow struct {
	pool               *Pool
	outer, inner, slow chan struct{} // one element for each lease

	mu      sync.Mutex
	all     []*Reader
	spares  []*Reader // the last has been used last
	trimmer *time.Timer
	trimDue atomic.Bool
}

func (o *overflow) init(p *Pool) {
	o.pool = p
	o.outer, o.inner, o.slow = make(chan struct{}, outerLeases), make(chan struct{}, innerLeases), make(chan struct{}, slowLeases)
}

func (o *overflow) newReader() *Reader {
	r := &Reader{pool: o.pool}
	o.all = append(o.all, r)
	return r
}

// readers returns every reader that there is.
func (o *overflow) readers() []*Reader {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.all
}

// moveOut gives the slot's reader a lease, and the slot a spare. The caller holds o.mu.
func (o *overflow) moveOut(s *slot, allowance chan struct{}) {
	s.reader.lend(&Lease{allowance: allowance})
	if last := len(o.spares) - 1; last >= 0 {
		s.reader, o.spares = o.spares[last], o.spares[:last]
	} else {
		s.reader = o.newReader()
	}
}

func (o *overflow) takeBack(r *Reader) {
	defer o.trimLater()
	o.mu.Lock()
	defer o.mu.Unlock()
	r.lent.Store(nil)
	o.spares = append(o.spares, r)
}

func (o *overflow) trimLater() {
	if o.trimDue.Swap(true) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.pool.closed.Load() {
		o.trimmer = time.AfterFunc(conn.IdleLife, o.trim)
	}
}

// trim closes the readers that have been idle since its previous call.
func (o *overflow) trim() {
	p, open := o.pool, false
	// A read-only database has no writer to hold its lock, and might not be allowed to make a new WAL.
	keepOne := p.db.Access == conn.ReadOnly
	trim := func(r *Reader) {
		r.end(clock.Now()) // a sweep may pass over it meanwhile
		if r.idle && keepOne && r.conn != nil {
			keepOne = false
			return
		}
		if r.idle {
			_ = r.close() // read-only: nothing can be lost
		}
		r.idle, open = true, open || r.conn != nil
	}
	o.trimDue.Store(false)
	o.mu.Lock()
	for _, r := range o.spares {
		trim(r)
	}
	o.mu.Unlock()
	for i := range p.slots {
		s := &p.slots[i]
		if s.withTwin(trim); !s.tryLock() {
			open = true
			continue
		}
		trim(s.reader)
		p.unlock(s, clock.Now())
	}
	if open {
		o.trimLater()
	}
}

// close runs after the slots have closed, so no lease can begin.
func (o *overflow) close(grace context.Context) (err error) {
	for _, r := range o.readers() {
		for l := r.lent.Load(); l != nil; l = r.lent.Load() {
			select {
			case <-time.After(time.Millisecond):
			case <-grace.Done():
				o.pool.halted.Store(true)
				l.Release()
			}
		}
	}
	for i := range o.pool.slots {
		for !o.pool.slots[i].withTwin(func(r *Reader) { err = errors.Join(err, r.close()) }) {
			time.Sleep(time.Millisecond)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.trimmer != nil {
		o.trimmer.Stop()
	}
	for _, r := range o.spares {
		err = errors.Join(err, r.close())
	}
	return err
}
