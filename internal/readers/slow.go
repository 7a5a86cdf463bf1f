package readers

import "time"

// A query that has held its slot for slowQuery gives it to those that wait, and goes on beside them.
// It may be deep in a sort or in a function of the user's, so a timer takes the slot from it.
const slowQuery = 20 * time.Millisecond

// makeWay frees the slots whose queries were running at the previous call too.
func (p *Pool) makeWay() {
	for i := range p.slots {
		if s := &p.slots[i]; p.overflow.moveOutIfSlow(s) {
			s.release()
		}
	}
}

func (o *overflow) moveOutIfSlow(s *slot) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	use := s.use.Load()
	slow := use%2 == 1 && use == s.useSeen
	if s.useSeen = use; !slow || len(o.slow) == cap(o.slow) || !s.use.CompareAndSwap(use, use+1) {
		return false
	}
	o.slow <- struct{}{}
	o.moveOut(s, o.slow)
	return true
}

// takeSlot ends the query's time in its slot, and returns that unless the reader has moved to a lease.
func (r *Reader) takeSlot() *slot {
	s := r.slot
	if r.slot = nil; s == nil || s.use.CompareAndSwap(r.use, r.use+1) {
		return s
	}
	r.pool.overflow.mu.Lock() // held until the move is complete
	defer r.pool.overflow.mu.Unlock()
	return nil
}
