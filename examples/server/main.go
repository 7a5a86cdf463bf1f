// Server is a small order service on three databases, each with a writer of its own:
// the orders, a queue of jobs that ship them, and a log of requests.
// Each customer also has a shopping list in a database of its own, whose page updates live.
//
//	go run ./examples/server -dir data
//	curl -X PUT localhost:8080/orders/a1 -d '{"item": "tea", "cents": 450}'
//	curl localhost:8080/orders/a1
//	curl localhost:8080/stats
//	curl -X PUT localhost:8080/lists/ann   # and open that address in two windows
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	dir := flag.String("dir", "data", "the directory of main.db, jobs.db, events.db and lists")
	flag.Parse()
	if err := run(*addr, *dir); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run(addr, dir string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s := new(shop)
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(ctx, dir); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	slog.Info("listening", "addr", listener.Addr())

	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	var serveErr error
	var running sync.WaitGroup
	running.Go(func() { s.work(ctx) })
	running.Go(func() {
		defer stop()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
		}
	})

	// Requests finish first, then the events are flushed, then the databases close.
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err = server.Shutdown(grace)
	running.Wait()
	return errors.Join(err, serveErr)
}
