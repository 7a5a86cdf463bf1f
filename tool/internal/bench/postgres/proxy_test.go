package postgres

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func echo(conn net.Conn) {
	_, _ = io.Copy(conn, conn)
	conn.Close()
}

// roundTrip times random bytes on their way to an echo and back.
func roundTrip(t *testing.T, conn net.Conn, size int) time.Duration {
	t.Helper()
	sent, got := make([]byte, size), make([]byte, size)
	_, _ = rand.Read(sent)
	start := time.Now()
	go conn.Write(sent) //nolint:errcheck // the read would fail
	_, err := io.ReadFull(conn, got)
	must(t, err)
	if !bytes.Equal(got, sent) {
		t.Errorf("%d bytes came back changed", size)
	}
	return time.Since(start)
}

func TestProxyDelaysEachRoundTripButAStreamOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &proxy{delay: 100 * time.Millisecond}
		client, front := net.Pipe()
		back, server := net.Pipe()
		defer client.Close()
		go echo(server)
		go p.relay(t.Context(), front, back)

		for _, size := range []int{1, 1, 200 * chunkBytes} {
			if took := roundTrip(t, client, size); took != p.delay {
				t.Errorf("%d bytes took %v, not %v", size, took, p.delay)
			}
		}
	})
}

func TestProxyRelaysOverLoopback(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			echo(conn)
		}
	}()
	p, err := startProxy(listener.Addr(), time.Millisecond)
	must(t, err)
	defer p.stop() // with the connection still open
	conn, err := net.Dial("tcp", p.listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	roundTrip(t, conn, 200*chunkBytes)
}
