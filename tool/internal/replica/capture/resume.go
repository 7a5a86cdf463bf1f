package capture

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/durable"
	"github.com/litepace/litepace/tool/internal/replica/rights"
)

// file is a local LTX file. Litestream goes on from the place in the WAL that the last one's header names.
type file struct {
	ltx.Header
	path  string
	bytes int64
}

func (f file) salts() salts { return salts{f.WALSalt1, f.WALSalt2} }
func (f file) end() int64   { return f.WALOffset + f.WALSize }

func (f file) frameSize() int64 { return litestream.WALFrameHeaderSize + int64(f.PageSize) }

// endedTheRunBefore reports whether the WAL has started over once since this file, and nothing was written before that.
// Frames are written in order, so while the file's last is not overwritten, neither is one that came after it.
func (f file) endedTheRunBefore(wal *os.File, now salts) bool {
	var after, own [litestream.WALFrameHeaderSize]byte
	if _, err := wal.ReadAt(after[:], f.end()); err != nil && !errors.Is(err, io.EOF) || f.WALSize == 0 {
		return false
	}
	_, err := wal.ReadAt(own[:], f.end()-f.frameSize())
	info, statErr := wal.Stat()
	return err == nil && statErr == nil && info.Size() >= f.end() &&
		(info.Size() == f.end() || info.Size() >= f.end()+int64(len(after))) &&
		now.follows(f.salts()) && saltsAt(own[8:]) == f.salts() && saltsAt(after[8:]) != f.salts()
}

// exceeds reports whether the file holds a transaction that is written but not committed.
// Its writer is about to finish, or has died.
func (f file) exceeds(committed state) bool {
	return f.salts() == committed.salts && f.end() > committed.end(int(f.PageSize))
}

// lastFile is zero before the first capture.
func (w *WAL) lastFile() (last file, err error) {
	pos, err := w.db.Pos()
	if err != nil || pos.TXID == 0 {
		return last, err
	}
	last.path = w.db.LTXPath(0, pos.TXID, pos.TXID)
	w.protect(last.path) // Litestream's mode is subject to the umask
	f, err := os.Open(last.path)
	if err != nil {
		return last, err
	}
	defer f.Close()
	if last.Header, _, err = ltx.DecodeHeader(f); err == nil {
		last.bytes, err = f.Seek(0, io.SeekEnd)
	}
	return last, err
}

func (w *WAL) protect(path string) {
	if r, found := rights.Of(w.path); found {
		r.Offer(path)
	}
}

func (w *WAL) salts() (salts, error) {
	f, err := os.Open(w.db.WALPath())
	if err != nil {
		return salts{}, err
	}
	defer f.Close()
	return saltsOf(f)
}

func (w *WAL) endedTheRunBefore(last file, now salts) bool {
	f, err := os.Open(w.db.WALPath())
	if err != nil {
		return false
	}
	defer f.Close()
	return last.endedTheRunBefore(f, now)
}

// resume tells Litestream where to go on. By itself it guesses from what is left of the WAL's last run:
// it takes a needless snapshot if that is overwritten, and overlooks lost commits if it is not.
func (w *WAL) resume(ctx context.Context, committed state) error {
	now, err := w.salts()
	if errors.Is(err, io.EOF) { // another process has truncated it, and Litestream needs a header
		if err = addFrame(w.sql); err == nil {
			now, err = w.salts()
		}
	}
	if err != nil {
		return err
	}
	last, err := w.lastFile()
	switch {
	case err != nil || last.path == "":
		return err
	case last.salts() != now && (last.MaxTXID == w.pinned || w.endedTheRunBefore(last, now)):
		return w.point(last, now)
	case last.salts() != now, last.exceeds(committed) && !w.intact(ctx, committed, last.end()):
		w.pinned = 0
		w.db.Logger.Warn("the WAL does not go on from the last capture, so the next is a snapshot")
		return w.point(last, now.other())
	}
	return nil
}

// intact reports whether valid frames lead from the last commit to an offset.
func (w *WAL) intact(ctx context.Context, from state, to int64) bool {
	f, err := os.Open(w.db.WALPath())
	if err != nil {
		return false
	}
	defer f.Close()
	quiet := slog.New(slog.DiscardHandler)
	frames, err := litestream.NewWALReader(f, quiet)
	if from.frames > 0 {
		frames, err = litestream.NewWALReaderWithOffset(ctx, f, from.end(w.pageSize), from.salts[0], from.salts[1], quiet)
	}
	for page := make([]byte, w.pageSize); err == nil && from.end(w.pageSize) < to; from.frames++ {
		_, _, err = frames.ReadFrame(ctx, page)
	}
	return err == nil
}

// point makes a file name the start of a run of the WAL. Litestream goes on from there if that is
// the present run, and otherwise takes a snapshot. The pages stay, so an upload may read either version.
func (w *WAL) point(last file, at salts) error {
	if last.salts() == at && last.WALSize == 0 {
		return nil
	}
	header := last.Header
	header.WALOffset, header.WALSize, header.WALSalt1, header.WALSalt2 = litestream.WALHeaderSize, 0, at[0], at[1]
	from, err := os.Open(last.path)
	if err != nil {
		return err
	}
	defer from.Close()
	return w.replace(last.path, func(encoder *ltx.Encoder) error { return reheader(encoder, bufio.NewReader(from), header) })
}

func (w *WAL) replace(path string, encode func(*ltx.Encoder) error) error {
	to, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(to.Name())
	defer to.Close()
	w.protect(to.Name())
	buffer := bufio.NewWriter(to)
	encoder, err := ltx.NewEncoder(buffer)
	if err == nil {
		err = encode(encoder)
	}
	if err == nil {
		err = errors.Join(encoder.Close(), buffer.Flush(), to.Sync(), to.Close())
	}
	if err != nil {
		return err
	}
	return durable.Rename(to.Name(), path)
}

// reheader copies an LTX file page by page, because its checksum covers the header.
func reheader(encoder *ltx.Encoder, from io.Reader, header ltx.Header) error {
	decoder := ltx.NewDecoder(from)
	err := errors.Join(decoder.DecodeHeader(), encoder.EncodeHeader(header))
	for page := make([]byte, header.PageSize); err == nil; {
		var at ltx.PageHeader
		if err = decoder.DecodePage(&at, page); errors.Is(err, io.EOF) {
			return decoder.Close()
		} else if err == nil {
			err = encoder.EncodePage(ltx.PageHeader{Pgno: at.Pgno}, page)
		}
	}
	return err
}
