package engine

import "syscall"

// addressLimit is not above 0 if there is none.
func addressLimit() int64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_AS, &limit) // it fails only for an unknown resource
	return int64(limit.Cur)
}
