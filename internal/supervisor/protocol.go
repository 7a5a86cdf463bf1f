// Package supervisor talks to the `litepace run` that replicates a database.
//
// The supervisor listens on a Unix socket beside the database, so every process that opens
// the file finds it, and an application with several files needs no configuration.
// Each request is one line, and is answered by one line before the next is sent.
package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Request is a line from the library. It starts with the version of the protocol.
type Request string

const (
	// Sync asks for every commit so far to be in the replica, under a lease that is still held.
	Sync Request = "1 sync"
	// Prepare asks for the part of a checkpoint that can be done while writes go on.
	Prepare Request = "1 prepare"
	// Checkpoint asks for the WAL to start over. The sender holds its writer.
	Checkpoint Request = "1 checkpoint"
	// Restart is the same, but only for this does an older supervisor wait for readers to leave the WAL.
	Restart Request = "1 restart"
)

const holdPrefix = "1 hold "

// HoldAtMost limits how long the supervisor makes writers wait for readers, while this
// connection lasts. An older supervisor answers with an error, and waits only briefly.
func HoldAtMost(limit time.Duration) Request { return Request(holdPrefix + limit.String()) }

// HoldLimit returns the limit of a request that [HoldAtMost] made.
func (r Request) HoldLimit() (limit time.Duration, ok bool) {
	text, ok := strings.CutPrefix(string(r), holdPrefix)
	limit, err := time.ParseDuration(text)
	return limit, ok && err == nil
}

// LongestRead is the longest read that the supervisor holds writers for.
const LongestRead = 500 * time.Millisecond

// The replies. Any other line is the text of an error.
const (
	Done    = "done"
	Blocked = "blocked" // the WAL did not start over
)

// KeepWALBytes is the size to which the supervisor cuts a larger WAL file when it starts over.
const KeepWALBytes = 48 << 20

// SocketName is the socket's name in [Dir].
const SocketName = "socket"

// Dir is where the supervisor of a database keeps its files. The path has no symbolic links.
func Dir(database string) string {
	return filepath.Join(filepath.Dir(database), "."+filepath.Base(database)+"-litepace")
}

// WithSocket calls use with a name for the socket that fits in a socket address.
func WithSocket(database string, use func(name string) error) error {
	const longest = 103 // on macOS; Linux allows 107
	name := filepath.Join(Dir(database), SocketName)
	if len(name) <= longest {
		return use(name)
	}
	if _, err := os.Stat(Dir(database)); err != nil {
		return err
	}
	short, err := os.MkdirTemp("/tmp", "litepace")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(Dir(database), filepath.Join(short, "dir")); err != nil {
		return err
	}
	return use(filepath.Join(short, "dir", SocketName))
}
