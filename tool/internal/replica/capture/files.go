package capture

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"
)

// Files is the directory in which Litestream keeps a file for each capture.
type Files string

// Dir holds the files themselves.
func (d Files) Dir() string { return litestream.LTXLevelDir(string(d), 0) }

// Path names the file of a transaction.
func (d Files) Path(txid ltx.TXID) string {
	return filepath.Join(d.Dir(), ltx.FormatFilename(txid, txid))
}

func (d Files) list() (txids []ltx.TXID) {
	entries, _ := os.ReadDir(d.Dir()) // files that cannot be listed are as good as none
	for _, entry := range entries {
		if _, txid, err := ltx.ParseFilename(entry.Name()); err == nil {
			txids = append(txids, txid)
		}
	}
	return txids
}

// Range returns the last file, and the first of those that lead to it without a gap. Both are zero if there are none.
func (d Files) Range() (first, last ltx.TXID) {
	for _, txid := range slices.Backward(d.list()) {
		if last == 0 {
			last = txid
		} else if txid != first-1 {
			break
		}
		first = txid
	}
	return first, last
}

// Forget deletes the files up to a transaction, except the last of all, which Litestream goes on from.
func (d Files) Forget(upTo ltx.TXID) {
	txids := d.list()
	for _, txid := range txids[:max(len(txids)-1, 0)] {
		if txid <= upTo {
			_ = os.Remove(d.Path(txid)) // the next call tries again
		}
	}
}

// Evidence is what a WAL shows about the last capture.
type Evidence int

const (
	// Unrelated is what an old copy of the database shows, or a WAL whose end was lost in a power cut.
	Unrelated Evidence = iota
	// Later means that the database has all that was captured, but perhaps also commits that are no longer in the WAL.
	Later
	// Unbroken means that every commit since is in the WAL.
	Unbroken
)

// Examine compares the WAL of a database with the last file.
func (d Files) Examine(ctx context.Context, database string) Evidence {
	_, txid := d.Range()
	last, err := d.verified(txid)
	if err != nil {
		return Unrelated
	}
	wal, err := os.Open(database + "-wal")
	if err != nil {
		return Unrelated
	}
	defer wal.Close()
	frames, err := litestream.NewWALReader(wal, slog.New(slog.DiscardHandler))
	now, saltsErr := saltsOf(wal)
	switch {
	case err != nil || saltsErr != nil:
	case now == last.salts():
		page := make([]byte, frames.PageSize())
		for end := int64(litestream.WALHeaderSize); end < last.end(); end += last.frameSize() {
			if _, _, err := frames.ReadFrame(ctx, page); err != nil {
				return Unrelated
			}
		}
		return Unbroken
	case last.endedTheRunBefore(wal, now):
		return Unbroken
	case now.follows(last.salts()):
		return Later
	}
	return Unrelated
}

func (d Files) verified(txid ltx.TXID) (last file, err error) {
	f, err := os.Open(d.Path(txid))
	if err != nil {
		return last, err
	}
	defer f.Close()
	defer func() {
		if recover() != nil { // as the decoder does on a file that is cut short
			err = errors.New("it is cut short")
		}
	}()
	decoder := ltx.NewDecoder(bufio.NewReader(f))
	err = decoder.Verify()
	return file{Header: decoder.Header()}, err
}
