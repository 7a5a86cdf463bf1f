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
	if r, found := rights.Of(w.db.Path()); found {
		r.Offer(path)
	}
}

func (w *WAL) salts() (salts, error) {
	f, err := os.Open(w.db.WALPath())
	if err != nil {
		return salts{}, err
	}
	defer f.Close()
	var header [litestream.WALHeaderSize]byte
	_, err = f.ReadAt(header[:], 0)
	return saltsAt(header[16:]), err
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
	case last.salts() != now && last.MaxTXID == w.pinned:
		return w.point(last, now)
	case last.salts() != now, last.exceeds(committed) && !w.intact(ctx, committed, last.end()):
		w.pinned = 0
		w.db.Logger.Warn("the WAL does not go on from the last capture, so the next is a snapshot")
		return w.point(last, salts{^now[0], ^now[1]})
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
	to, err := os.OpenFile(last.path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(to.Name())
	w.protect(to.Name())
	buffer := bufio.NewWriter(to)
	if err := errors.Join(reheader(buffer, bufio.NewReader(from), header), buffer.Flush(), to.Sync(), to.Close()); err != nil {
		return err
	}
	return durable.Rename(to.Name(), last.path)
}

// reheader copies an LTX file page by page, because its checksum covers the header.
func reheader(to io.Writer, from io.Reader, header ltx.Header) error {
	decoder := ltx.NewDecoder(from)
	encoder, err := ltx.NewEncoder(to)
	if err == nil {
		err = errors.Join(decoder.DecodeHeader(), encoder.EncodeHeader(header))
	}
	for page := make([]byte, header.PageSize); err == nil; {
		var at ltx.PageHeader
		if err = decoder.DecodePage(&at, page); errors.Is(err, io.EOF) {
			return errors.Join(decoder.Close(), encoder.Close())
		} else if err == nil {
			err = encoder.EncodePage(ltx.PageHeader{Pgno: at.Pgno}, page)
		}
	}
	return err
}
