//go:build e2e && unix

package drill

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// gate stands between a world and the S3 server, so that one test can have its own outage.
type gate struct {
	proxy *httputil.ReverseProxy
	fault atomic.Pointer[fault]

	requests, uploaded, downloaded atomic.Int64
}

// A fault gets each request first, and reports whether it has dealt with it.
type fault func(http.ResponseWriter, *http.Request) bool

// newGatedWorld reaches S3 through a gate, on a server that serve starts.
func newGatedWorld(t *testing.T, serve func(http.Handler) *httptest.Server) (*world, *httptest.Server) {
	w := newS3World(t)
	var server *httptest.Server
	w.gate, server = w.newGate(serve)
	w.replica = w.through(server.URL)
	return w, server
}

func (w *world) newGate(serve func(http.Handler) *httptest.Server) (*gate, *httptest.Server) {
	g := &gate{proxy: httputil.NewSingleHostReverseProxy(s3.url)}
	g.proxy.Transport = &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}
	g.proxy.ErrorLog = log.New(io.Discard, "", 0)
	g.proxy.ModifyResponse = func(r *http.Response) error {
		g.downloaded.Add(max(r.ContentLength, 0))
		return nil
	}
	server := serve(g)
	w.Cleanup(server.Close)
	return g, server
}

// through returns the replica's URL with another endpoint.
func (w *world) through(endpoint string) string {
	location, _, _ := strings.Cut(w.replica, "?")
	return location + "?endpoint=" + endpoint
}

// via has the processes that start makes use another URL.
func via[T any](w *world, replica string, start func() T) T {
	defer func(usual string) { w.replica = usual }(w.replica)
	w.replica = replica
	return start()
}

func (g *gate) set(f fault) { g.fault.Store(&f) }

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.requests.Add(1)
	g.uploaded.Add(max(r.ContentLength, 0))
	if f := g.fault.Load(); f == nil || *f == nil || !(*f)(w, r) {
		g.proxy.ServeHTTP(w, r)
	}
}

// hangUp is a store that is away.
func hangUp(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }

// ignore is a store that takes no notice of a header.
func ignore(header string) fault {
	return func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get(header) != "" {
			r.Header.Del(header)
			sign(r)
		}
		return false
	}
}

// stall holds each request that matches until its sender has gone, and tells when one has come.
func (g *gate) stall(matches func(r *http.Request, body []byte) bool) (come func() bool) {
	var held atomic.Bool
	g.set(func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !matches(r, body) {
			return false
		}
		held.Store(true)
		<-r.Context().Done()
		return true
	})
	return held.Load
}

// sign makes a request that has been changed valid again.
func sign(r *http.Request) {
	_ = signer.NewSigner().SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", region, time.Now())
}

// refuse answers as a store does.
func refuse(w http.ResponseWriter, r *http.Request, status int, code string) bool {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>a drill</Message></Error>", code)
	return true
}

func isList(r *http.Request) bool { return r.URL.Query().Has("list-type") }

func isFileUpload(r *http.Request) bool {
	return r.Method == "PUT" && strings.HasSuffix(r.URL.Path, ".ltx")
}
