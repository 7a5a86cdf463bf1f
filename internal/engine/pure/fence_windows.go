package pure

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// fence makes every access to a part of the heap a fault.
func (h *heap) fence(part []byte) bool {
	// On older systems the heap is Go's memory, and moves.
	if fixed, ok := h.access.(interface{ CanMapFiles() bool }); !ok || !fixed.CanMapFiles() {
		return false
	}
	var before uint32
	return windows.VirtualProtect(uintptr(unsafe.Pointer(&part[0])), uintptr(len(part)), windows.PAGE_NOACCESS, &before) == nil
}
