package stream

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// Serve answers the library until stop is called. Once the stream has ended, it answers with the reason.
func (s *Stream) Serve() (stop func(), err error) {
	socket := filepath.Join(s.site.Dir, supervisor.SocketName)
	var listener *net.UnixListener
	if err = os.RemoveAll(socket); err == nil {
		err = supervisor.WithSocket(s.site.Path, func(name string) (err error) {
			listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: name})
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	ctx, cancel := context.WithCancel(context.Background())
	stop = func() {
		cancel()
		_ = errors.Join(os.Remove(socket), listener.Close()) // a socket that is left refuses connections
	}
	// Whoever may write the database may ask.
	if err := s.site.Rights().Give(socket); err != nil {
		stop()
		return nil, err
	}
	go func() {
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				go s.converse(ctx, conn)
			} else {
				lease.Sleep(ctx, 100*time.Millisecond) // out of descriptors, or stopped
			}
		}
	}()
	return stop, nil
}

func (s *Stream) converse(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s.libraries.holds.Store(conn, capture.MaxHold)
	defer s.libraries.holds.Delete(conn)
	for requests := bufio.NewScanner(conn); requests.Scan(); {
		reply := supervisor.Blocked
		if done, err := s.answer(ctx, conn, supervisor.Request(requests.Text())); err != nil {
			reply = strings.ReplaceAll(err.Error(), "\n", "; ")
		} else if done {
			reply = supervisor.Done
		}
		if _, err := fmt.Fprintln(conn, reply); err != nil {
			return
		}
	}
}

func (s *Stream) answer(ctx context.Context, from net.Conn, request supervisor.Request) (done bool, err error) {
	switch request {
	case supervisor.Sync:
		return true, s.Sync(ctx)
	case supervisor.Prepare:
		return true, s.wal.Prepare(s.ctx)
	case supervisor.Checkpoint, supervisor.Restart:
		return s.restart()
	}
	if limit, ok := request.HoldLimit(); ok {
		s.libraries.holds.Store(from, limit)
		return true, nil
	}
	return false, fmt.Errorf("it does not know the request %.40q; upgrade litepace", request)
}
