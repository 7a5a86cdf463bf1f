package postgres

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"
)

const (
	chunkBytes = 64 << 10
	// chunksInFlight bounds a connection's memory, as a TCP window does.
	chunksInFlight = 256
)

// proxy listens on loopback and makes each round trip to a server longer. All
// of the delay is on the way there, since timers overshoot and two would do so twice.
type proxy struct {
	listener net.Listener
	delay    time.Duration
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func startProxy(server net.Addr, delay time.Duration) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &proxy{listener: listener, delay: delay, cancel: cancel}
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() {
				defer client.Close()
				if conn, err := new(net.Dialer).DialContext(ctx, server.Network(), server.String()); err == nil {
					p.relay(ctx, client, conn)
				}
			})
		}
	})
	return p, nil
}

func (p *proxy) stop() {
	p.cancel()
	p.listener.Close()
	p.running.Wait()
}

type chunk struct {
	data []byte
	due  time.Time
}

// relay delays each chunk from its own arrival, so that data sent without
// waiting for an answer is delayed once, as on a network.
func (p *proxy) relay(ctx context.Context, client, server net.Conn) {
	defer server.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { server.Close() })

	inFlight := make(chan chunk, chunksInFlight)
	p.running.Go(func() { p.receive(ctx, client, inFlight) })
	p.running.Go(func() {
		defer hangUp()
		for next := range inFlight {
			time.Sleep(time.Until(next.due))
			if _, err := server.Write(next.data); err != nil {
				return
			}
		}
	})
	_, _ = io.Copy(client, server) // the client sees any failure as a closed connection
}

func (p *proxy) receive(ctx context.Context, client net.Conn, inFlight chan<- chunk) {
	defer close(inFlight)
	buffer := make([]byte, chunkBytes)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		select {
		case inFlight <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(p.delay)}:
		case <-ctx.Done():
			return
		}
	}
}
