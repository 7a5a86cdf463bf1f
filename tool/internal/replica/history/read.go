package history

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Broken is a file that is missing or damaged, as opposed to one that the store cannot give just now.
type Broken struct {
	File File
	Err  error
}

func (b *Broken) Unwrap() error { return b.Err }

func (b *Broken) Error() string {
	if errors.Is(b.Err, fs.ErrNotExist) {
		return fmt.Sprintf("the file %s is missing", b.File.File)
	}
	return fmt.Sprintf("the file %s is damaged: %v", b.File.File, b.Err)
}

// failedRead is an error of the store or the disk, which says nothing about a file's content.
type failedRead struct{ error }

func (f failedRead) Unwrap() error { return f.error }

func unreadable(f File, err error) error {
	if _, failed := errors.AsType[failedRead](err); failed && !errors.Is(err, fs.ErrNotExist) || store.IsAway(err) {
		return fmt.Errorf("cannot read the file %s: %w", f.File, err)
	}
	return &Broken{f, err}
}

// source adds a buffer, since the decoder reads each page in three small pieces.
type source struct {
	*bufio.Reader
	body io.ReadCloser
	err  error // it stays, so that a failure while reading ahead is not tried again
}

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(p []byte) (int, error) { return r(p) }

func open(ctx context.Context, s store.Store, f File) *source {
	const smallest, largest = 64 << 10, 1 << 20
	src := &source{body: store.Download(ctx, s, f.Key, 0)}
	src.Reader = bufio.NewReaderSize(readerFunc(func(p []byte) (n int, err error) {
		if src.err == nil {
			if n, src.err = src.body.Read(p); src.err != nil && !errors.Is(src.err, io.EOF) {
				src.err = failedRead{src.err}
			}
		}
		return n, src.err
	}), int(min(max(f.Size+1, smallest), largest)))
	return src
}

// Sink takes the pages of files. Those of one file are good only once End is called.
type Sink interface {
	Page(header ltx.Header, number uint32, page []byte) error
	End(header ltx.Header) error
}

type discard struct{}

func (discard) Page(ltx.Header, uint32, []byte) error { return nil }
func (discard) End(ltx.Header) error                  { return nil }

// Check reads a file, and verifies its checksum.
func Check(ctx context.Context, s store.Store, f File) error {
	return Apply(ctx, s, []File{f}, discard{})
}

// Apply passes files to a sink, in order. It asks for a few at a time, since most are small.
func Apply(ctx context.Context, s store.Store, files []File, sink Sink) error {
	const ahead = 8
	ctx, cancel := context.WithCancel(ctx)
	var coming []chan *source
	defer func() {
		cancel()
		for _, c := range coming {
			_ = (<-c).body.Close() // it was only read
		}
	}()
	for i, f := range files {
		for next := i + len(coming); next < min(i+ahead, len(files)); next++ {
			c := make(chan *source, 1)
			coming = append(coming, c)
			go func() {
				src := open(ctx, s, files[next])
				_, _ = src.Peek(src.Size()) // the decoder meets any error again
				c <- src
			}()
		}
		src := <-coming[0]
		coming = coming[1:]
		err := decode(src, f, sink)
		if _ = src.body.Close(); err != nil {
			return err
		}
	}
	return nil
}

func decode(r io.Reader, f File, sink Sink) error {
	decoder := ltx.NewDecoder(r)
	if err := decoder.DecodeHeader(); err != nil {
		return unreadable(f, err)
	}
	header := decoder.Header()
	if header.MinTXID != f.Min || header.MaxTXID != f.Max {
		return unreadable(f, fmt.Errorf("it holds transactions %s to %s", header.MinTXID, header.MaxTXID))
	}
	page := make([]byte, header.PageSize)
	for {
		var at ltx.PageHeader
		if err := decoder.DecodePage(&at, page); err == io.EOF { //nolint:errorlint // a wrapped one is a file that is cut short
			break
		} else if err != nil {
			return unreadable(f, err)
		} else if at.Pgno > header.Commit {
			return unreadable(f, fmt.Errorf("it holds page %d of %d", at.Pgno, header.Commit))
		}
		if err := sink.Page(header, at.Pgno, page); err != nil {
			return err
		}
	}
	if err := unlessCutShort(decoder.Close); err != nil {
		return unreadable(f, err)
	}
	return sink.End(header)
}

// unlessCutShort runs a step of the ltx library, which panics on a file that ends before its trailer.
func unlessCutShort(step func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is cut short")
		}
	}()
	return step()
}

// Merge writes one file that does what several do. Those for which local gives a reader are not downloaded.
func Merge(ctx context.Context, s store.Store, files []File, local func(File) io.ReadCloser, to io.Writer) error {
	var inputs []io.Reader
	for _, f := range files {
		if body := local(f); body != nil {
			defer body.Close()
			inputs = append(inputs, bufio.NewReaderSize(body, 32<<10))
		} else {
			src := open(ctx, s, File{File: f.File, Object: store.Object{Key: f.Key}})
			defer src.body.Close()
			inputs = append(inputs, src)
		}
	}
	compactor, err := ltx.NewCompactor(to, inputs)
	if err != nil {
		return err
	}
	compactor.HeaderFlags = ltx.HeaderFlagNoChecksum
	return unlessCutShort(func() error { return compactor.Compact(ctx) })
}
