package stream

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/benbjohnson/litestream"
	"github.com/superfly/ltx"
)

// fence is the client that Litestream gets. It changes nothing once the lease has ended,
// and lists only what counts, so that nothing which counts is merged with what may never.
type fence struct {
	litestream.ReplicaClient
	stream *Stream
}

func (f *fence) LTXFiles(ctx context.Context, level int, seek ltx.TXID, _ bool) (ltx.FileIterator, error) {
	confirmed, _, _ := f.stream.Status()
	if confirmed == 0 {
		return ltx.NewFileInfoSliceIterator(nil), nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	files, err := litestream.FindLTXFiles(ctx, f.ReplicaClient, level, false, func(file *ltx.FileInfo) (bool, error) {
		return file.MinTXID >= seek && file.MaxTXID <= confirmed, nil
	})
	return ltx.NewFileInfoSliceIterator(files), err
}

// Litestream would wait a day for a request that hangs.
const (
	requestTimeout = 30 * time.Second
	slowestUpload  = 64 << 10 // bytes a second
)

func (f *fence) WriteLTXFile(ctx context.Context, level int, first, last ltx.TXID, r io.Reader) (*ltx.FileInfo, error) {
	if err := f.stream.lease.Err(); err != nil {
		return nil, err
	}
	if file, ok := r.(*os.File); ok {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout+time.Duration(info.Size()/slowestUpload)*time.Second)
		defer cancel()
	}
	// The first transaction is the whole database. Filed as the snapshot
	// that it is, it is not uploaded again at every level.
	if first == 1 {
		level = litestream.SnapshotLevel
	}
	return f.ReplicaClient.WriteLTXFile(ctx, level, first, last, r)
}

func (f *fence) DeleteLTXFiles(ctx context.Context, files []*ltx.FileInfo) error {
	if err := f.stream.lease.Err(); err != nil {
		return err
	}
	return f.ReplicaClient.DeleteLTXFiles(ctx, files)
}
