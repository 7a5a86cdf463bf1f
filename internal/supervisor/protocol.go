// Package supervisor talks to the `litepace run` that replicates a database.
//
// The supervisor listens on a Unix socket beside the database, so every process that opens
// the file finds it, and an application with several files needs no configuration.
// Each request is one line, and is answered by one line before the next is sent.
//
// Under `litepace run --dir` the directory has one socket. A conversation there
// begins with a line that names its database, and that gets no answer.
package supervisor

import (
	"fmt"
	"strconv"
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
	// Open comes before a database in a directory is opened or created, and has a missing one restored.
	// The database counts as open for as long as the conversation lasts.
	Open Request = "1 open"
	// Remove ends the history of a database in a directory, and deletes its files.
	Remove Request = "1 remove"
	// Lag asks how far the replica is behind. [LagReply] makes the answer.
	Lag Request = "1 lag"
)

const aboutPrefix = "1 about "

// About names the database of a conversation at a directory's socket.
func About(name string) Request { return Request(aboutPrefix + strconv.Quote(name)) }

// Name returns the name in a request that [About] made.
func (r Request) Name() (name string, ok bool) {
	quoted, ok := strings.CutPrefix(string(r), aboutPrefix)
	name, err := strconv.Unquote(quoted)
	return name, ok && err == nil
}

const lagFormat = "lag %d of %d"

// LagReply gives the age of the oldest commit that may be missing from the replica, and the most that is allowed.
func LagReply(lag, limit time.Duration) string { return fmt.Sprintf(lagFormat, lag, limit) }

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
