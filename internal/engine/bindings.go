package engine

import "github.com/litepace/litepace/internal/value"

// BigValueBytes is the size from which a statement does not keep a bound value after its use.
const BigValueBytes = 1 << 10

// Big reports whether a statement should let go of v after its use.
func Big(v *value.Value) bool { return len(v.Data) >= BigValueBytes || v.Kind == value.List }

// Integers remembers the integers that are bound to a statement. SQLite compiles a statement
// again whenever a parameter that shaped its plan, as in LIMIT ?, is bound, even to the same number.
type Integers []integer

type integer struct {
	bound bool
	n     int64
}

// Holds reports whether parameter i, from 0, has the value v already. If not, the caller must bind it.
func (bound Integers) Holds(i int, v *value.Value) bool {
	was := bound[i]
	bound[i] = integer{v.Kind == value.Integer, v.Int}
	return was.bound && was == bound[i]
}

// Forget is for when binding has failed.
func (bound Integers) Forget() { clear(bound) }
