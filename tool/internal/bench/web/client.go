package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// Client is a [Server] as a target. Each of its clients keeps one connection alive.
type Client struct {
	url        string
	transports map[int]*http.Transport
}

// NewClient returns a client of the server at url.
func NewClient(url string) *Client { return &Client{url, map[int]*http.Transport{}} }

// Bind implements [target.DB].
func (c *Client) Bind(client int, statement target.Statement) (target.Call, error) {
	if c.transports[client] == nil {
		c.transports[client] = &http.Transport{DisableCompression: true} // and with no proxy
	}
	transport, address := c.transports[client], c.url+url.PathEscape(statement.Name)
	var buffer []byte
	var received bytes.Buffer
	return func(ctx context.Context, args []sqlvalue.Value) (target.Answer, error) {
		buffer = appendArgs(buffer[:0], args)
		request, err := newRequest(ctx, address, string(buffer), statement.Writes)
		if err != nil {
			return target.Answer{}, err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return target.Answer{}, err
		}
		defer response.Body.Close()
		received.Reset()
		if _, err := io.Copy(&received, response.Body); err != nil {
			return target.Answer{}, err
		}
		if response.StatusCode != http.StatusOK {
			kind := target.ErrorKind(response.Header.Get(kindHeader))
			return target.Answer{}, failure{cmp.Or(kind, target.Other), strings.TrimSpace(received.String())}
		}
		return parseAnswer(received.String())
	}, nil
}

// newRequest posts a write, which the transport must never send twice.
func newRequest(ctx context.Context, address, args string, writes bool) (*http.Request, error) {
	const longestQuery = 8 << 10
	if writes || len(args) > longestQuery {
		return http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(args))
	}
	return http.NewRequestWithContext(ctx, http.MethodGet, address+"?"+args, nil)
}

// Describe implements [target.DB]. The server's side has the settings.
func (c *Client) Describe(context.Context) (target.Description, error) {
	return target.Description{}, nil
}

// Close implements [target.DB].
func (c *Client) Close() error {
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
	return nil
}

// failure is an error that the server reported.
type failure struct {
	kind    target.ErrorKind
	message string
}

func (f failure) Error() string { return f.message }

// Classify gives the server's own verdict. Without a response, a write may or may not have happened.
func Classify(err error) target.ErrorKind {
	if reported, ok := errors.AsType[failure](err); ok {
		return reported.kind
	}
	return target.Timeout
}
