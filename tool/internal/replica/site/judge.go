package site

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// Judge says why the file cannot be trusted to hold everything in the replica's current term.
// With no reason against it, the file is to be kept: it may hold commits that were never uploaded.
func (s *Site) Judge(ctx context.Context, replica string, current lease.Term) (stamp Stamp, against string, err error) {
	if !s.Exists() {
		return stamp, "there is no local database", nil
	}
	stamp, err = s.Stamp(ctx)
	switch {
	case err != nil:
	case stamp.Replica != replica:
		against = "the local database does not come from this replica"
	case stamp.Term < current.Number:
		against = fmt.Sprintf("the local database is from term %d, and the replica is at term %d", stamp.Term, current.Number)
	case stamp.Term > current.Number, stamp.Closed:
		// A later term had already found this file current, and died before it was ready.
	case !s.continues(ctx, current):
		against = fmt.Sprintf("the local database is not the file that term %d left behind", current.Number)
	default:
		if err = s.checkAfterCrash(ctx); errors.Is(err, ErrUnchecked) {
			err = nil
		}
	}
	if errors.Is(err, ErrDamaged) {
		return stamp, "the local file is " + err.Error(), nil
	}
	return stamp, against, err
}

// checkAfterCrash leaves the WAL in place, because a second crash would need it as evidence again.
func (s *Site) checkAfterCrash(ctx context.Context) error { return checkAs(ctx, s.Path, "ro", false) }

// continues reports whether the WAL goes on from the last transaction that Litestream captured here,
// and whether that is the replica's last or later. An old copy of the file or of the whole disk fails
// this, and so does a WAL whose end was lost in a power cut.
func (s *Site) continues(ctx context.Context, current lease.Term) bool {
	captured, ok := s.lastCaptured(current.Number)
	if !ok || captured.MaxTXID < current.TXID {
		return false
	}
	wal, err := os.Open(s.Path + "-wal")
	if err != nil {
		return false
	}
	defer wal.Close()
	frames, err := litestream.NewWALReader(wal, slog.New(slog.DiscardHandler))
	var header [litestream.WALHeaderSize]byte
	if _, readErr := wal.ReadAt(header[:], 0); err != nil || readErr != nil {
		return false
	}
	// The first salt counts the WAL's restarts: https://sqlite.org/fileformat.html#wal_reset
	switch binary.BigEndian.Uint32(header[16:]) {
	case captured.WALSalt1 + 1:
		return true
	case captured.WALSalt1:
		page := make([]byte, frames.PageSize())
		for end := int64(len(header)); end < captured.WALOffset+captured.WALSize; end += int64(litestream.WALFrameHeaderSize + len(page)) {
			if _, _, err := frames.ReadFrame(ctx, page); err != nil {
				return false
			}
		}
		return true
	}
	return false
}

func (s *Site) lastCaptured(term int64) (ltx.Header, bool) {
	dir := filepath.Join(s.TermDir(term), "ltx", "0")
	entries, _ := os.ReadDir(dir)
	for _, entry := range slices.Backward(entries) {
		if _, _, err := ltx.ParseFilename(entry.Name()); err != nil {
			continue
		}
		f, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			break
		}
		header, _, err := ltx.DecodeHeader(f)
		return header, errors.Join(err, f.Close()) == nil
	}
	return ltx.Header{}, false
}
