package pure

import (
	"encoding/binary"

	"github.com/ncruces/go-sqlite3"
)

// The driver is SQLite compiled to WebAssembly and then to Go. Each connection has one heap, which
// holds its C stack too, and which never shrinks. This file is all that depends on that.

// stackBytes replaces the driver's 64 KiB, which is too little for statements
// within SQLite's limits. It is address space until it is used.
const (
	stackBytes = 4 << 20
	fenceBytes = 64 << 10
)

// heapAccess is what the driver shows to an extension.
type heapAccess interface {
	X__stack_pointer() *int32
	Xmemalign(align, size int32) int32
	Slice() *[]byte
}

type heap struct {
	access      heapAccess
	bytes       *[]byte
	stack       *int32 // its pointer
	driverStack int32  // where the driver expects that at Close
	stackEnd    int32
	handle      int32 // the address of struct sqlite3
}

// Xsqlite3_extension_init makes heap a [sqlite3.ExtensionLibrary].
//
//nolint:revive // the driver names it
func (h *heap) Xsqlite3_extension_init(handle, _, _ int32) int32 {
	h.handle = handle
	return 0
}

func (h *heap) attach(raw *sqlite3.Conn) error {
	//nolint:staticcheck // its successor is a generic method, which needs Go 1.27
	return sqlite3.ExtensionInit(raw, func(access heapAccess) *heap {
		h.access, h.bytes, h.stack = access, access.Slice(), access.X__stack_pointer()
		h.driverStack = *h.stack
		return h
	}, func() (_, _, _, _ int64) { return })
}

// enlargeStack puts a fence below the new stack, so that an overflow is a fault and damages nothing.
func (h *heap) enlargeStack() {
	const gap = fenceBytes // the search for a string's end reads a little beyond it
	start := h.access.Xmemalign(fenceBytes, gap+fenceBytes+stackBytes)
	if start != 0 && h.fence((*h.bytes)[start+gap:][:fenceBytes]) {
		h.stackEnd = start + gap + fenceBytes
		*h.stack = h.stackEnd + stackBytes
	}
}

func (h *heap) overflowed() bool { return h.stack != nil && *h.stack < h.stackEnd }

// setUsable decides whether the driver's Close enters SQLite, or only frees its files and memory.
func (h *heap) setUsable(usable bool) {
	if h.stack == nil {
		return
	}
	if *h.stack = 0; usable {
		*h.stack = h.driverStack
	}
}

// disableStat4 stops SQLite from compiling a statement again for each set of arguments once
// ANALYZE has run. It sets the bit of SQLITE_TESTCTRL_OPTIMIZATIONS, which the driver does not
// export, after making sure that the fields around it are where sqliteInt.h has them.
func (h *heap) disableStat4(raw *sqlite3.Conn) {
	const lastRowid, dbOptFlags, enc, autoCommit, stat4, probe = 40, 80, 84, 85, 0x800, 0x1122334455667788
	raw.SetLastInsertRowID(probe)
	fields := (*h.bytes)[h.handle:]
	if binary.LittleEndian.Uint64(fields[lastRowid:]) == probe && binary.LittleEndian.Uint32(fields[dbOptFlags:]) == 0 &&
		fields[enc] == 1 && fields[autoCommit] == 1 {
		binary.LittleEndian.PutUint32(fields[dbOptFlags:], stat4)
	}
	raw.SetLastInsertRowID(0)
}
