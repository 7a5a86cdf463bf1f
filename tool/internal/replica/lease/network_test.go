package lease

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/store"
)

func TestMain(m *testing.M) {
	readClock = func() Instant { return Instant(time.Now().UnixNano()) }
	m.Run()
}

const leaseTime = 10 * time.Second

var errLost = errors.New("connection reset")

// server is a store that keeps the record in memory, and every version that it has had.
type server struct {
	mu       sync.Mutex
	versions [][]byte
	files    map[string]bool
}

func (s *server) read() ([]byte, store.Version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.versions) == 0 {
		return nil, ""
	}
	content := s.versions[len(s.versions)-1]
	return content, store.Version(content) // like an ETag, it depends on the content alone
}

func (s *server) swap(old store.Version, content []byte) (store.Version, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.versions); n == 0 && old != "" || n > 0 && old != store.Version(s.versions[n-1]) {
		return "", store.ErrConflict
	}
	s.versions = append(s.versions, content)
	return store.Version(content), nil
}

// fate is what happens to one request.
type fate struct {
	there, back time.Duration
	lostThere   bool
	lostBack    bool
	silent      bool          // a loss gives no error, so the sender waits
	again       time.Duration // if not zero, a duplicate arrives this much later
}

// link is one machine's way to the server. A request goes on when its sender has given up.
type link struct {
	store.Store
	server   *server
	inFlight *sync.WaitGroup

	mu   sync.Mutex
	next func() fate
}

func (l *link) set(next func() fate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next = next
}

func always(f fate) func() fate { return func() fate { return f } }

func send[T any](ctx context.Context, l *link, request func() (T, error)) (none T, err error) {
	l.mu.Lock()
	f := l.next()
	l.mu.Unlock()
	type reply struct {
		value T
		err   error
	}
	replies := make(chan reply, 1)
	l.inFlight.Go(func() {
		time.Sleep(f.there)
		var r reply
		if !f.lostThere {
			r.value, r.err = request()
		}
		time.Sleep(f.back)
		if lost := f.lostThere || f.lostBack; !lost {
			replies <- r
		} else if !f.silent {
			replies <- reply{err: errLost}
		}
		if f.again > 0 {
			time.Sleep(f.again)
			_, _ = request()
		}
	})
	select {
	case r := <-replies:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (l *link) Read(ctx context.Context) ([]byte, store.Version, error) {
	version, err := send(ctx, l, func() (store.Version, error) {
		_, version := l.server.read()
		return version, nil
	})
	return []byte(version), version, err
}

func (l *link) Swap(ctx context.Context, old store.Version, content []byte) (store.Version, error) {
	return send(ctx, l, func() (store.Version, error) { return l.server.swap(old, content) })
}

func (l *link) Holds(_ context.Context, dir string) (bool, error) { return l.server.files[dir], nil }

// cluster is a server and the machines around it, inside a bubble.
type cluster struct {
	*testing.T
	server   server
	inFlight sync.WaitGroup
	machines int
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t}
	t.Cleanup(c.inFlight.Wait)
	return c
}

func (c *cluster) machine() (*Candidate, *link) {
	c.machines++
	l := &link{server: &c.server, inFlight: &c.inFlight, next: always(fate{there: time.Millisecond})}
	return &Candidate{Store: l, Site: fmt.Sprint("site", c.machines), Time: leaseTime, Log: slog.New(slog.DiscardHandler)}, l
}

// acquire waits for the lease, and says how long that took.
func (c *cluster) acquire(candidate *Candidate) (*Holder, time.Duration) {
	c.Helper()
	for began := time.Now(); time.Since(began) < time.Hour; time.Sleep(100 * time.Millisecond) {
		if free, _ := candidate.Look(c.Context()); !free {
			continue
		}
		if h, err := candidate.Take(c.Context(), false); err == nil {
			c.Cleanup(func() { h.end(errReleased) })
			return h, time.Since(began)
		}
	}
	c.Fatal("the lease never came free")
	return nil, 0
}

// weather gives calm spells, in which a lease can be held, and rough ones, in which it is lost.
func weather(random *rand.Rand) func() fate {
	var until time.Time
	var trouble float64
	upTo := func(d time.Duration) time.Duration { return 1 + time.Duration(random.Int64N(int64(d))) }
	return func() fate {
		if time.Now().After(until) {
			until, trouble = time.Now().Add(upTo(3*leaseTime)), []float64{0, 0.1, 0.5, 1}[random.IntN(4)]
		}
		f := fate{there: upTo(30 * time.Millisecond), back: upTo(30 * time.Millisecond), silent: random.IntN(2) == 0}
		if random.Float64() >= trouble {
			return f
		}
		switch long := upTo([]time.Duration{leaseTime / 3, 2 * leaseTime}[random.IntN(2)]); random.IntN(5) {
		case 0:
			f.there = long
		case 1:
			f.back = long
		case 2:
			f.lostThere = true
		case 3:
			f.lostBack = true
		case 4:
			f.again, f.lostBack = long, random.IntN(2) == 0
		}
		if trouble == 1 && random.IntN(10) > 0 {
			f.lostBack = true
		}
		return f
	}
}

func (s *server) writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.versions)
}
