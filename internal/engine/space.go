package engine

import "sync"

// Address space costs nothing until the process has a limit on it, as from `ulimit -v`.
// Then each reservation is smaller than the one before, so that the first few connections
// keep room for large statements, and a thousand still fit.
var reserved struct {
	sync.Mutex
	count, bytes int64
}

// LeastSpace is the smallest reservation: a connection's stack, and as much again.
const LeastSpace = 8 << 20

// Space is a reservation of address space, in bytes.
type Space int64

// Reserve says how much of want may be mapped. It is 0 if the rest of the program needs what is left.
func Reserve(want int64) Space { return reserve(want, addressLimit()) }

func reserve(want, limit int64) Space {
	reserved.Lock()
	defer reserved.Unlock()
	if budget := limit / 4 * 3; limit > 0 {
		least := int64(LeastSpace)
		if reserved.bytes < budget/3 {
			least *= 2
		}
		share := budget / 20 / (reserved.count + 1) >> 20 << 20
		if want = min(want, max(share, least)); reserved.bytes+want > budget {
			return 0
		}
	}
	reserved.count++
	reserved.bytes += want
	return Space(want)
}

// Release may be called more than once.
func (s *Space) Release() {
	if *s == 0 {
		return
	}
	reserved.Lock()
	defer reserved.Unlock()
	reserved.count--
	reserved.bytes -= int64(*s)
	*s = 0
}
