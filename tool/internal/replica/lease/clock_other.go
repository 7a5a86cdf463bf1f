//go:build !linux

package lease

import "golang.org/x/sys/unix"

const suspendAwareClock = unix.CLOCK_MONOTONIC
