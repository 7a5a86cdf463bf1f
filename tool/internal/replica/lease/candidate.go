package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Candidate watches a record until the lease can be taken. It is for one goroutine.
type Candidate struct {
	Store store.Store
	// Site is empty until this process has locked it. An owner at the same site has then died, with its child.
	Site string
	Time time.Duration
	// Single keeps the lease from expiring for its holder, who still gives way once it is taken.
	Single bool
	// Directory says that a new replica is one of many databases.
	Directory bool
	Log       *slog.Logger
	// Renewed, if it has room, is told each time that the holder's deadline moves.
	Renewed chan<- struct{}

	record  Record
	version store.Version
	since   time.Time // when this version was first seen
	lookAt  time.Time // of the last look that succeeded
}

// Record is the record as last seen.
func (c *Candidate) Record() Record { return c.record }

// Look reads the record, and reports whether the lease is free to take.
func (c *Candidate) Look(ctx context.Context) (free bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout(c.Time))
	defer cancel()
	record, version, err := Read(ctx, c.Store)
	if err != nil {
		return false, err
	}
	if version == "" && c.version != "" {
		return false, errors.New("its lease record has vanished")
	}
	wait := c.Time
	if record.Owner != nil {
		wait = max(wait, time.Duration(record.Owner.LeaseMS)*time.Millisecond)
	}
	// After an outage of the store, the old primary gets a chance to return with its unsent commits.
	now := time.Now()
	if version != c.version || now.Sub(c.lookAt) > wait*3/4 {
		c.since = now
	}
	c.record, c.version, c.lookAt = record, version, now
	return record.Owner == nil || c.Site != "" && record.Owner.Site == c.Site || now.Sub(c.since) >= wait, nil
}

// Take starts a new term, unless the record has changed since the Look that found the lease free.
// If the swap lands but its reply is lost, the next Look finds this site the owner, and so free.
func (c *Candidate) Take(ctx context.Context, imports bool) (*Holder, error) {
	host, _ := os.Hostname()
	record := c.record.clone()
	term := Term{Number: 1, Start: time.Now().UTC()}
	if c.version == "" {
		if record.Replica = rand.Text(); c.Directory {
			record.Directory = new(Directory)
		}
	} else {
		term.Number = record.Last().Number + 1
	}
	// However often a start fails, the record does not grow. Only an import that is unfinished must not be forgotten.
	current, begun := record.Current()
	term.Imports = imports || !begun && slices.ContainsFunc(record.Terms, func(t Term) bool { return t.Imports })
	record.Terms = slices.DeleteFunc(record.Terms, func(t Term) bool {
		return !t.Ready || record.Directory != nil && t.Number != current.Number
	})
	record.Format, record.Terms = Format, append(record.Terms, term)
	record.Owner = &Owner{Name: fmt.Sprintf("%s:%d", host, os.Getpid()), ID: rand.Text(), Site: c.Site, LeaseMS: c.Time.Milliseconds()}
	record.Heartbeat++

	began := Now()
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout(c.Time))
	defer cancel()
	version, err := c.Store.Swap(ctx, c.version, record.encode())
	if err != nil {
		return nil, err
	}
	return newHolder(c, record, version, began), nil
}

// attemptTimeout leaves time for another try when a request hangs.
func attemptTimeout(lease time.Duration) time.Duration {
	return min(max(lease/3, time.Second), 10*time.Second)
}
