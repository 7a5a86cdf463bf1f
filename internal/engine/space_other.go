//go:build !linux

package engine

func addressLimit() int64 { return 0 }
