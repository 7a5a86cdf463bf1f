package history

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// OpenLTXFile adds a buffer, since the decoder reads each page in three small pieces.
func (x *Index) OpenLTXFile(ctx context.Context, level int, first, last ltx.TXID, offset, size int64) (io.ReadCloser, error) {
	r, err := x.ReplicaClient.OpenLTXFile(ctx, level, first, last, offset, size)
	if err != nil || size != 0 {
		return r, err
	}
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(&wholeFile{r: r}, 32<<10), r}, nil
}

// wholeFile fails at an end that is not a trailer. The decoder can panic on a file that is cut short.
type wholeFile struct {
	r    io.Reader
	tail []byte
}

func (w *wholeFile) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.tail = append(w.tail, p[max(n-ltx.TrailerSize, 0):n]...)
	w.tail = w.tail[max(len(w.tail)-ltx.TrailerSize, 0):]
	if errors.Is(err, io.EOF) && !isTrailer(w.tail) {
		err = errors.New("it is cut short, or its end is overwritten")
	}
	return n, err
}

// Litestream leaves the database's checksum zero, and the file's has a flag set.
func isTrailer(b []byte) bool {
	return len(b) == ltx.TrailerSize && binary.BigEndian.Uint64(b) == 0 &&
		ltx.Checksum(binary.BigEndian.Uint64(b[ltx.ChecksumSize:]))&ltx.ChecksumFlag != 0
}

// Read passes each page of a file to use. The pages are good only if it ends without an error.
func (x *Index) Read(ctx context.Context, f *ltx.FileInfo, use func(number uint32, page []byte) error) (ltx.Header, error) {
	r, err := x.OpenLTXFile(ctx, f.Level, f.MinTXID, f.MaxTXID, 0, 0)
	if err != nil {
		return ltx.Header{}, x.unreadable(f, err)
	}
	defer r.Close()
	decoder := ltx.NewDecoder(r)
	if err := decoder.DecodeHeader(); err != nil {
		return ltx.Header{}, x.unreadable(f, err)
	}
	header := decoder.Header()
	if header.MinTXID != f.MinTXID || header.MaxTXID != f.MaxTXID {
		return header, x.unreadable(f, fmt.Errorf("it holds transactions %s to %s", header.MinTXID, header.MaxTXID))
	}
	page := make([]byte, header.PageSize)
	var at ltx.PageHeader
	for err = decoder.DecodePage(&at, page); err == nil; err = decoder.DecodePage(&at, page) {
		if err := use(at.Pgno, page); err != nil {
			return header, err
		}
	}
	if errors.Is(err, io.EOF) {
		err = decoder.Close()
	}
	if err != nil {
		return header, x.unreadable(f, err)
	}
	return header, nil
}

// Unlisted returns an index that can read files by name, but lists none.
func Unlisted(client litestream.ReplicaClient, term lease.Term) *Index {
	return &Index{ReplicaClient: client, term: term, files: map[int][]*ltx.FileInfo{}}
}
