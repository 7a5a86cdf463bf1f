package scan

import (
	"strings"
	"unsafe"
)

// Texts copies the short strings of a long result into shared blocks, which saves an allocation
// for each. A string that is kept holds on to its block, so blocks are small. A nil Texts shares nothing.
type Texts struct{ free []byte }

const (
	blockBytes     = 1 << 10
	shortTextBytes = blockBytes / 8
)

func (t *Texts) clone(s string) string {
	if t == nil || s == "" || len(s) > shortTextBytes {
		return strings.Clone(s)
	}
	if len(s) > len(t.free) {
		t.free = make([]byte, blockBytes)
	}
	kept := unsafe.String(&t.free[0], copy(t.free, s))
	t.free = t.free[len(s):]
	return kept
}
