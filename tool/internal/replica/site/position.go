package site

import (
	"os"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
)

const (
	positionName = "position.json"
	followerName = "follower"
)

// Position says how the captured files are numbered.
type Position struct {
	// Place is the last transaction that this site did not make itself. Its chain is zero before it has one.
	history.Place
	// Term is the one that uploads the files after it.
	Term int64 `json:"term"`
	// Fork is the last file from before the site went on without its lease.
	Fork ltx.TXID `json:"fork,omitzero"`
	// Rest is set while nothing captures.
	Rest *Rest `json:"rest,omitempty"`
}

// Rest describes the database file as it was at the last captured transaction.
// While the file is unchanged, every later commit is in the WAL.
type Rest struct {
	Fingerprint
	// Needed is the last transaction that may hold a commit of the application.
	Needed ltx.TXID `json:"needed"`
	// Unstamped says that a primary has put a copy here, and left its stamp as it came.
	Unstamped bool `json:"unstamped,omitzero"`
}

// Fingerprint changes with any write to a file.
type Fingerprint struct {
	Size    int64 `json:"size"`
	ModTime int64 `json:"mod_time"`
}

// FingerprintOf is zero for a file that is missing.
func FingerprintOf(path string) Fingerprint {
	info, err := os.Stat(path)
	if err != nil {
		return Fingerprint{}
	}
	return Fingerprint{info.Size(), info.ModTime().UnixNano()}
}

// Mark returns the fingerprint of a file that nothing can write during the call.
// A file system's clock is coarse, so it dates the file back: the next write could otherwise leave the same time.
func Mark(path string) Fingerprint {
	const coarsest = 2 * time.Second
	if written := time.Unix(0, FingerprintOf(path).ModTime); time.Since(written).Abs() < coarsest {
		if os.Chtimes(path, time.Time{}, written.Add(-coarsest)) != nil { // only its owner may
			time.Sleep(coarsest)
		}
	}
	return FingerprintOf(path)
}

// Unchanged reports whether the database file has a fingerprint.
func (s *Site) Unchanged(f Fingerprint) bool { return f.Size > 0 && FingerprintOf(s.Path) == f }

// Still reports whether there has been no commit since the database had a fingerprint and an empty WAL.
// A commit moves from the WAL to the file, so the WAL is looked at first.
func (s *Site) Still(f Fingerprint) bool { return sizeOf(s.Path+"-wal") == 0 && s.Unchanged(f) }

// Position is zero if there is none.
func (s *Site) Position() (p Position) {
	durable.Load(s.file(positionName), &p)
	return p
}

// SetPosition replaces it. One that is at rest may be lost in a power cut, which costs an upload or a download.
func (s *Site) SetPosition(p Position) error {
	return durable.Save(s.file(positionName), p, s.Rights(), p.Rest == nil)
}

// SetRestored records the state of a file that has just been installed, by its fingerprint from before.
func (s *Site) SetRestored(at history.Place, term int64, f Fingerprint, serving bool) error {
	return s.SetPosition(Position{Place: at, Term: term, Rest: &Rest{f, at.TXID, serving}})
}

// Numbers reports whether the captured files go on from a history's last transaction, with none missing.
func (s *Site) Numbers(p Position, identity string, h lease.History) bool {
	first, last := s.Changes().Range()
	end := h.Last()
	switch {
	case p.Identity != identity || p.Chain != h.Chain() || p.forked(end):
		return false
	case last == 0:
		return end.TXID == p.TXID
	}
	return (end.TXID == p.TXID || end.Number == p.Term) && first <= end.TXID+1 && end.TXID <= last
}

// forked reports whether this site, without its lease, has used numbers that the replica had already given out.
func (p Position) forked(end lease.Term) bool {
	return p.Fork > 0 && (end.TXID > p.Fork || end.Number > p.Term)
}

// Following is where a follower left its copy.
type Following struct {
	history.Place
	Fingerprint
}

// Following also reports whether the database is a copy that follow keeps, with no commits of its own.
func (s *Site) Following() (f Following, is bool) {
	durable.Load(s.file(followerName), &f)
	return f, exists(s.file(followerName))
}

// Follow records that.
func (s *Site) Follow(f Following) error {
	return durable.Save(s.file(followerName), f, s.Rights(), false)
}

// Unfollow comes before the database can get commits of its own.
func (s *Site) Unfollow() error {
	if !exists(s.file(followerName)) {
		return nil
	}
	if err := os.Remove(s.file(followerName)); err != nil {
		return err
	}
	return durable.Sync(s.Dir)
}
