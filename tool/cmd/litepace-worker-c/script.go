//go:build cgo

package main

// #include "program.h"
import "C"

import (
	"math"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// A script this long lasts tens of milliseconds, so starting its threads costs little.
const (
	scriptItems = 1 << 17 // calls and arguments together
	scriptBytes = 64 << 20
	// claimsPerThread bounds how long a thread idles at a script's end, as a share of the script.
	claimsPerThread = 512
)

// script is the calls to make next, in memory without pointers, which C may use.
// Statements keep stale pointers into it between calls, and bind anew before each.
type script struct {
	calls []C.call
	args  []C.value
	bytes []byte
}

func (p *program) Queue(operation int, args []sqlvalue.Value) (full bool) {
	p.calls = append(p.calls, C.call{operation: C.uint32_t(operation), first_arg: C.uint32_t(len(p.args))})
	for i := range args {
		p.args = append(p.args, p.pack(&args[i]))
	}
	return len(p.calls) >= len(p.threads) && (len(p.calls)+len(p.args) >= scriptItems || len(p.bytes) >= scriptBytes)
}

func (s *script) pack(v *sqlvalue.Value) C.value {
	offset := C.uint64_t(len(s.bytes))
	switch v.Type {
	case sqlvalue.Integer:
		return C.value{kind: C.SQLITE_INTEGER, bits: C.uint64_t(v.Integer)}
	case sqlvalue.Real:
		return C.value{kind: C.SQLITE_FLOAT, bits: C.uint64_t(math.Float64bits(v.Real))}
	case sqlvalue.Text:
		s.bytes = append(s.bytes, v.Text...)
		return C.value{kind: C.SQLITE_TEXT, bits: offset, length: C.uint32_t(len(v.Text))}
	case sqlvalue.Blob:
		s.bytes = append(s.bytes, v.Blob...)
		return C.value{kind: C.SQLITE_BLOB, bits: offset, length: C.uint32_t(len(v.Blob))}
	default:
		return C.value{kind: C.SQLITE_NULL}
	}
}

func (p *program) Play(limit time.Duration, report func(number int, call loadgen.Played)) {
	p.bytes = slices.Grow(p.bytes, 1) // an empty text at a null pointer would bind NULL
	bytes := (*C.char)(unsafe.Pointer(unsafe.SliceData(p.bytes)))
	shared := &C.progress{
		start: C.now(), limit: C.int64_t(limit),
		calls: C.size_t(len(p.calls)), stride: C.size_t(1 + len(p.calls)/(claimsPerThread*len(p.threads))),
	}
	var threads sync.WaitGroup
	for _, operations := range p.threads {
		threads.Go(func() { C.play(&operations[0], shared, &p.calls[0], unsafe.SliceData(p.args), bytes) })
	}
	threads.Wait()

	for i, c := range p.calls {
		if c.made {
			report(i, loadgen.Played{
				Answer: target.Answer{Rows: int64(c.rows), Sum: uint64(c.sum)}, Err: errorOf(c.code),
				Began: time.Duration(c.began), Ended: time.Duration(c.ended),
			})
		}
	}
	p.script = script{p.calls[:0], p.args[:0], p.bytes[:0]}
}
