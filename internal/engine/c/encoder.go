package c

// #include "bridge.h"
import "C"

import (
	"slices"
	"unsafe"

	"github.com/litepace/litepace/internal/value"
)

// encoder writes a run of lp_arg. That holds no pointers, so C may read it where it is.
type encoder struct{ words []int64 }

func (e *encoder) reset() { e.words = e.words[:0] }

// shrink lets go of the room that a large value took.
func (e *encoder) shrink() {
	const keptWords = 256 << 10 / 8
	if cap(e.words) > keptWords {
		e.words = nil
	}
}

func (e *encoder) header(kind, n int64) { e.words = append(e.words, kind, n) }

func (e *encoder) value(v *value.Value) {
	if v.Kind != value.Text && v.Kind != value.Blob {
		e.header(int64(v.Kind), v.Int)
		return
	}
	const end = 2 // words
	start, words := len(e.words)+2, (len(v.Data)+7)/8
	e.words = slices.Grow(e.words, 2+words+end)
	e.header(int64(v.Kind), int64(len(v.Data)))
	e.words = e.words[:start+words]
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(e.words[start:]))), len(v.Data)), v.Data)
}

func (e *encoder) list(items []value.Value) {
	e.header(C.LP_LIST, 0)
	start := len(e.words)
	for i := range items {
		e.value(&items[i])
	}
	e.header(C.LP_END, 0)
	e.words[start-1] = int64(len(e.words)-start) * 8
}

func (e *encoder) finish() *C.lp_arg {
	e.header(C.LP_END, 0)
	return (*C.lp_arg)(unsafe.Pointer(unsafe.SliceData(e.words)))
}
