//go:build !unix

package main

// Replication needs process groups and Unix sockets.
type replicationCommands struct{}
