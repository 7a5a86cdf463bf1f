package pure

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/litepace/litepace/internal/engine"
)

// walFile joins the writes of one COMMIT, two for each page, into one.
//
// It holds data back only between the start of a COMMIT and its commit frame, and writes it
// before that frame's WriteAt returns. So SQLite hears of any error in time,
// and the frames are in the file before it syncs or publishes them.
type walFile struct {
	vfs.File
	batching bool
	offset   int64  // where pending belongs
	pending  []byte // whole frames, then perhaps a header
	failure  error  // of the last write, which the driver forgets while SQLite cleans up
	landed   bool   // that write failed, but a recovery may find all of it
	header   bool   // pending ends in a header
	extent   int64  // how far the writes since the last WALExtent have reached
}

const batchBytes = 256 << 10

// setBatching also forgets the frames of a COMMIT that failed before its last one.
// Written later, they could land on another process's frames.
func (f *walFile) setBatching(on bool) { f.batching, f.header, f.pending = on, false, f.pending[:0] }

func (f *walFile) WriteAt(p []byte, offset int64) (int, error) {
	if !f.batching || offset == 0 { // the file's own header comes first, and is synced alone
		return f.write(p, offset)
	}
	if len(f.pending) == 0 {
		f.offset = offset
	}
	isHeader := len(p) == engine.FrameHeaderBytes
	if offset != f.offset+int64(len(f.pending)) || isHeader == f.header {
		// Not the next piece of a frame: a large transaction rewrites its earlier frames.
		if err := f.endBatch(); err != nil {
			return 0, err
		}
		return f.write(p, offset)
	}
	f.pending, f.header = append(f.pending, p...), isHeader
	if isHeader {
		return len(p), nil
	}
	header := f.pending[len(f.pending)-len(p)-engine.FrameHeaderBytes:]
	if isCommit := binary.BigEndian.Uint32(header[4:]) != 0; isCommit {
		return len(p), f.endBatch()
	}
	if len(f.pending) >= batchBytes {
		return len(p), f.flush()
	}
	return len(p), nil
}

func (f *walFile) write(p []byte, offset int64) (n int, err error) {
	n, f.failure = f.File.WriteAt(p, offset)
	f.extent = max(f.extent, offset+int64(n))
	f.landed = f.failure != nil && f.mayHold(p, offset)
	return n, f.failure
}

// mayHold reads a failed write back. It can be whole all the same, if only
// because the bytes that did not arrive are those that were there before.
func (f *walFile) mayHold(p []byte, offset int64) bool {
	found := make([]byte, len(p))
	n, err := f.File.ReadAt(found, offset)
	if n < len(p) {
		return !errors.Is(err, io.EOF)
	}
	return bytes.Equal(found, p)
}

func (f *walFile) ReadAt(p []byte, offset int64) (int, error) {
	if len(f.pending) > 0 {
		if err := f.endBatch(); err != nil {
			return 0, err
		}
	}
	return f.File.ReadAt(p, offset)
}

func (f *walFile) endBatch() error {
	f.batching, f.header = false, false
	return f.flush()
}

func (f *walFile) flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	_, err := f.write(f.pending, f.offset)
	f.pending = f.pending[:0]
	return err
}
