package session

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

// Sharing says which statements of a pool's sessions may run on the host's own connections.
type Sharing uint8

// That depends on how their settings differ.
const (
	ShareNothing Sharing = iota
	ShareReads
	ShareAll
)

// Pool is the idle plain connections of the sessions that have one profile. It keeps no more
// than there are sessions, so never more than a driver would that gave one to each.
type Pool struct {
	host    *Host
	profile conn.Profile
	sharing Sharing

	mu       sync.Mutex
	idle     []*conn.Conn // the last has been used last, so its cache is the most likely to hold
	sessions int
}

// NewPool returns a pool that starts with the given connections.
func NewPool(host *Host, profile conn.Profile, sharing Sharing, idle ...*conn.Conn) *Pool {
	return &Pool{host: host, profile: profile, sharing: sharing, idle: idle}
}

func (p *Pool) pop() (c *conn.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		c, p.idle = p.idle[last], p.idle[:last]
	}
	return c
}

func (p *Pool) borrow(ctx context.Context) (*conn.Conn, error) {
	if p.host.Readers.Closed() {
		return nil, dberr.ErrClosed
	}
	c := p.pop()
	if c == nil || c.StatisticsChanged() && !p.host.File.Moved() {
		defer c.Close() // after its successor has opened, or it might be the last and empty the WAL
		return p.host.File.OpenPlain(ctx, &p.profile)
	}
	c.Watch(ctx)
	_ = c.ReadSchema() // a statement that needs the schema fails by itself
	return c, nil
}

func (p *Pool) takeBack(c *conn.Conn) {
	c.ForgetUser()
	if c.Spent() {
		_ = c.Close() // all that it wrote is committed
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// count adds to the number of sessions.
func (p *Pool) count(sessions int) error {
	p.mu.Lock()
	p.sessions += sessions
	keep := max(p.sessions, 1)
	p.mu.Unlock()
	return p.trim(keep)
}

func (p *Pool) trim(keep int) (err error) {
	p.mu.Lock()
	cut := max(len(p.idle)-keep, 0)
	surplus := slices.Clone(p.idle[:cut])
	p.idle = slices.Delete(p.idle, 0, cut)
	p.mu.Unlock()
	for _, c := range surplus {
		err = errors.Join(err, c.Close())
	}
	return err
}

// Close comes after that of the pool's sessions, and before that of the database.
func (p *Pool) Close() error { return p.trim(0) }
