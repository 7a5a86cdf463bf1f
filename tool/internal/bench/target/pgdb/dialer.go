package pgdb

import (
	"context"
	"net"
	"sync/atomic"
)

// Dialer makes a driver's connections, and counts their round trips: the times
// that data arrives after data was sent. So a pipeline counts once, with or without TLS.
type Dialer struct {
	// Proxy, if set, is dialled in place of any address.
	Proxy string
	trips atomic.Int64
}

// DialContext connects to the address, or to the proxy.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.Proxy != "" {
		network, address = "tcp", d.Proxy
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &countedConn{Conn: conn, trips: &d.trips}, nil
}

type countedConn struct {
	net.Conn
	trips *atomic.Int64
	asked atomic.Bool
}

func (c *countedConn) Write(data []byte) (int, error) {
	c.asked.Store(true)
	return c.Conn.Write(data)
}

func (c *countedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if n > 0 && c.asked.Swap(false) {
		c.trips.Add(1)
	}
	return n, err
}
