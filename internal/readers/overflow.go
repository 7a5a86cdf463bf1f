package readers

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/litepace/litepace/internal/clock"
)

// A reader outside the slots is closed once nobody has needed it for spareLife, or at most twice that.
const spareLife = 10 * time.Second

// overflow makes every reader, and owns those that are neither a slot's nor lent.
type overflow struct {
	pool               *Pool
	outer, inner, slow chan struct{} // one element for each lease

	mu      sync.Mutex
	all     []*Reader
	spares  []*Reader   // the last has been used last
	trimmer *time.Timer // nil while it is not set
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
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.trimmer == nil && !o.pool.closed.Load() {
		o.trimmer = time.AfterFunc(spareLife, o.trim)
	}
}

func (o *overflow) trim() {
	open := false
	trim := func(r *Reader) {
		if r.end(clock.Now()); r.idle { // a sweep may pass over it meanwhile
			_ = r.close() // read-only: nothing can be lost
		}
		r.idle, open = true, open || r.conn != nil
	}
	o.mu.Lock()
	o.trimmer = nil
	for _, r := range o.spares {
		trim(r)
	}
	o.mu.Unlock()
	for i := range o.pool.slots {
		o.pool.slots[i].withTwin(trim)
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
