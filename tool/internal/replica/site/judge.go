package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// Course is what to do with a local database.
type Course int

const (
	// Replace it with the replica's.
	Replace Course = iota
	// Snapshot it. It has all that the replica has, and what else is not known.
	Snapshot
	// Continue from it. All that the replica lacks is in the captured files and the WAL.
	Continue
)

// Verdict compares a local database with its history.
type Verdict struct {
	Course Course
	Why    string
	// Position is zero unless the captured files go on from the history.
	Position Position
	// Spare says that a file to replace has no commit that was not uploaded.
	Spare bool
}

// Foreign is a local database that belongs to another replica.
type Foreign struct{ Replica string }

func (f Foreign) Error() string { return "it comes from another replica, " + f.Replica }

// ReplicaOf takes the replica from an identity.
func ReplicaOf(identity string) string {
	replica, _, _ := strings.Cut(identity, "/")
	return replica
}

// Judge keeps a file that holds all of a history, since it may also hold commits that were never uploaded.
func (s *Site) Judge(ctx context.Context, identity string, h lease.History) (v Verdict, err error) {
	if !s.Exists() {
		return Verdict{Why: "there is no local database"}, nil
	}
	p, end := s.Position(), h.Last()
	if s.Numbers(p, identity, h) {
		if v.Position = p; p.Rest != nil && s.Unchanged(p.Rest.Fingerprint) {
			return Verdict{Course: Continue, Position: p}, nil
		}
	}
	stamp, err := s.Stamp(ctx)
	switch {
	case err != nil:
	case stamp.Replica != "" && ReplicaOf(stamp.Replica) != ReplicaOf(identity):
		return v, Foreign{ReplicaOf(stamp.Replica)}
	case stamp.Replica != identity:
		v.Why = "the local database does not come from this replica"
	case stamp.Term < end.Number:
		v.Why = fmt.Sprintf("the local database is from term %d, and the replica is at term %d", stamp.Term, end.Number)
		v.Spare = s.IsSpare(p, h)
	case p.Identity == identity && p.forked(end):
		v.Why = "the local database went on without commits that the replica has"
	default:
		if v.Course, v.Why = s.examine(ctx, v.Position, stamp, end); v.Course != Replace && !stamp.Closed && s.worthChecking() {
			err = checkAs(ctx, s.Path, "ro", false) // which leaves the WAL, as a second crash would need it again
		}
	}
	if errors.Is(err, ErrDamaged) {
		return Verdict{Why: "the local file is " + err.Error()}, nil
	} else if errors.Is(err, ErrUnchecked) {
		err = nil
	}
	return v, err
}

func (s *Site) examine(ctx context.Context, p Position, stamp Stamp, end lease.Term) (Course, string) {
	evidence := capture.Unrelated
	if format1 := capture.Files(s.file(fmt.Sprint("term-", end.Number))); p.Identity != "" {
		evidence = s.Changes().Examine(ctx, s.Path)
	} else if _, last := format1.Range(); last >= end.TXID {
		evidence = min(format1.Examine(ctx, s.Path), capture.Later)
	}
	switch {
	case evidence == capture.Unbroken:
		return Continue, ""
	case evidence == capture.Later,
		stamp.Term > end.Number, // that term had already found this file current
		stamp.Closed && (stamp.Parent != stamp.Term || stamp.ParentTXID >= end.TXID),
		p.Rest != nil && p.Rest.Unstamped:
		return Snapshot, "the local database may have changed while nothing replicated it"
	}
	return Replace, fmt.Sprintf("the local database is not the file that term %d left behind", end.Number)
}

// IsSpare reports whether the database is at rest, and all its commits became part of a history.
func (s *Site) IsSpare(p Position, h lease.History) bool {
	if p.Rest == nil || p.Fork > 0 || !s.Still(p.Rest.Fingerprint) {
		return false
	}
	for _, term := range h.Terms {
		if term.Number == p.Term {
			return p.Rest.Needed <= term.TXID
		}
	}
	return p.Rest.Needed <= p.TXID
}

// worthChecking spares a large file a check of every page when only a process has died, which damages nothing.
func (s *Site) worthChecking() bool {
	const quick = 64 << 20
	info, err := os.Stat(s.file(positionName))
	booted := time.Now().Add(-time.Duration(lease.Now()))
	return s.Size() < quick || err != nil || info.ModTime().Before(booted)
}
