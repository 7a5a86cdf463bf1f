package loadgen

import (
	"syscall"
	"time"
)

// nap may end early.
func nap(d time.Duration) {
	_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(d))), nil)
}
