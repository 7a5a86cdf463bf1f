package primary

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/litepace/litepace/internal/supervisor"
	"github.com/litepace/litepace/tool/internal/replica/capture"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/stream"
)

// serve answers the library until the primary finishes. Once it has failed, it answers with the reason.
func (p *Primary) serve() error {
	socket, limit := filepath.Join(p.Home.Dir, supervisor.SocketName), filepath.Join(p.Home.Dir, supervisor.MaxLagName)
	err := errors.Join(os.RemoveAll(socket), os.RemoveAll(limit))
	if err == nil && p.MaxLag > 0 {
		err = os.WriteFile(limit, nil, 0o600)
		p.Home.Rights().Offer(limit)
	}
	var listener *net.UnixListener
	if err == nil {
		err = supervisor.WithSocketIn(p.Home.Dir, func(name string) (err error) {
			listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: name})
			return err
		})
	}
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	ctx, cancel := context.WithCancel(context.Background())
	p.stopServing = sync.OnceFunc(func() {
		cancel()
		_ = errors.Join(os.Remove(socket), listener.Close()) // a socket that is left refuses connections
	})
	p.working.Go(func() {
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				p.working.Go(func() { p.converse(ctx, conn) })
			} else {
				lease.Sleep(ctx, 100*time.Millisecond) // out of descriptors, or stopped
			}
		}
	})
	return p.Home.Rights().Give(socket) // whoever may write the database may ask
}

// conversation is about one member. In a directory, a released library names none, and so means them all.
type conversation struct {
	*Primary
	member  *member
	release func()
	opened  bool
}

func (p *Primary) converse(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	c := &conversation{Primary: p}
	defer c.end()
	if !p.Home.Directory {
		c.about("")
	}
	for requests := bufio.NewScanner(conn); requests.Scan(); {
		request := supervisor.Request(requests.Text())
		if name, ok := request.Name(); ok && c.member == nil && supervisor.Replicable(name) {
			c.about(name)
			continue
		}
		reply, err := c.answer(p.chores, request)
		if err != nil {
			reply = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		if _, err := fmt.Fprintln(conn, reply); err != nil {
			return
		}
	}
}

func (c *conversation) about(name string) {
	c.member, c.release = c.hold(name)
	c.member.libraries.Hold(c, capture.MaxHold)
}

func (c *conversation) end() {
	if c.member == nil {
		return
	}
	if c.opened {
		c.member.users.Add(-1)
	}
	c.member.libraries.Leave(c)
	c.release()
}

func (c *conversation) answer(ctx context.Context, request supervisor.Request) (reply string, err error) {
	m := c.member
	limit, isLimit := request.HoldLimit()
	switch {
	case isLimit:
		if m != nil {
			m.libraries.Hold(c, limit)
		}
	case request == supervisor.Sync:
		err = c.sync(ctx)
	case request == supervisor.Prepare:
		err = c.streams(ctx, (*stream.Stream).Prepare)
	case request == supervisor.Checkpoint, request == supervisor.Restart:
		var blocked atomic.Bool
		err = c.streams(ctx, func(s *stream.Stream) error {
			restarted, err := s.Restart()
			blocked.CompareAndSwap(false, !restarted)
			return err
		})
		if blocked.Load() {
			return supervisor.Blocked, err
		}
	case m != nil && request == supervisor.Lag:
		asOf, _ := m.progress()
		return supervisor.LagReply(time.Since(asOf), c.MaxLag), nil
	case m != nil && request == supervisor.Open && !c.opened:
		err = m.with(ctx, func() error {
			err := m.look(ctx)
			if c.opened = err == nil; c.opened {
				m.users.Add(1)
			}
			return err
		})
	case m != nil && request == supervisor.Remove && c.Home.Directory:
		err = m.remove(ctx)
	default:
		err = fmt.Errorf("it does not know the request %.40q; upgrade litepace", request)
	}
	return supervisor.Done, err
}

func (c *conversation) sync(ctx context.Context) error {
	if c.member != nil {
		return c.member.sync(ctx)
	}
	book, err := c.office.Await(ctx)
	if err == nil {
		err = c.streams(ctx, func(s *stream.Stream) error { return s.Sync(ctx) })
	}
	if err != nil {
		return err
	}
	for id := range book.All() {
		if err := c.keeper.AwaitWhole(ctx, id); err != nil {
			return err
		}
	}
	return book.Confirm(ctx)
}

// streams calls do for each database of the conversation that has changed lately.
func (c *conversation) streams(ctx context.Context, do func(*stream.Stream) error) error {
	use := func(m *member) error {
		return m.use(ctx, false, func(s *stream.Stream) error {
			if s == nil {
				return nil
			}
			return do(s)
		})
	}
	if c.member != nil {
		return use(c.member)
	}
	return errors.Join(c.discover(), c.each(use))
}
