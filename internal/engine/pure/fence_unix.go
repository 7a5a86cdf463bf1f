//go:build unix

package pure

import "golang.org/x/sys/unix"

// fence makes every access to a part of the heap a fault.
func (*heap) fence(part []byte) bool { return unix.Mprotect(part, unix.PROT_NONE) == nil }
