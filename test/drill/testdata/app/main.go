// App is the application of the drills. It runs the SQL that is posted to its Unix socket.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/litepace/litepace"
)

var (
	path     = flag.String("db", "", "the database")
	socket   = flag.String("socket", "", "where to listen")
	readOnly = flag.Bool("read-only", false, "open a follower's copy")
	busy     = flag.Duration("busy-timeout", 0, "the library's")
	address  = flag.String("addr", "", "where to listen as well, for a probe")
	farewell = flag.String("farewell", "", "SQL to run after the signal to stop")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	options := litepace.Options{BusyTimeout: *busy}
	if *readOnly {
		options.Mode = litepace.ReadOnly
	}
	db, err := litepace.Open(context.Background(), *path, options)
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", *socket)
	if err != nil {
		return err
	}
	others := &tenants{dir: filepath.Dir(*path), options: options}
	server := &http.Server{Handler: others.beside(routes(db))}
	go server.Serve(listener)
	if *address != "" {
		go http.ListenAndServe(*address, server.Handler)
	}
	<-ctx.Done()
	if err = server.Shutdown(context.Background()); err == nil && *farewell != "" {
		_, err = db.Exec(context.Background(), *farewell)
	}
	return errors.Join(err, others.closeAll(), db.Close())
}

func routes(db *litepace.DB) http.Handler {
	mux := http.NewServeMux()
	handle := func(route string, do func(ctx context.Context, body string) (any, error)) {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			var result any
			body, err := io.ReadAll(r.Body)
			if err == nil {
				result, err = do(r.Context(), string(body))
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			fmt.Fprint(w, result)
		})
	}
	handle("/pid", func(context.Context, string) (any, error) { return os.Getpid(), nil })
	handle("/exec", func(ctx context.Context, query string) (any, error) { return db.Exec(ctx, query) })
	handle("/get", func(ctx context.Context, query string) (any, error) { return litepace.Get[string](ctx, db, query) })
	handle("/sync", func(ctx context.Context, _ string) (any, error) { return "", db.Sync(ctx) })
	handle("/maintain", func(ctx context.Context, query string) (any, error) {
		return "", db.Maintain(ctx, func(ctx context.Context, std *sql.DB) error {
			_, err := std.ExecContext(ctx, query)
			return err
		})
	})
	handle("/flood", func(ctx context.Context, body string) (any, error) {
		var writers int
		var length time.Duration
		if _, err := fmt.Sscan(body, &writers, &length); err != nil {
			return nil, err
		}
		return flood(ctx, db, writers, length)
	})
	handle("/read", func(ctx context.Context, body string) (any, error) {
		length, err := time.ParseDuration(body)
		if err != nil {
			return nil, err
		}
		return "", db.Read(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			_, err := litepace.Get[int](ctx, tx, "SELECT entries FROM total")
			time.Sleep(length)
			return err
		})
	})
	return mux
}

// flood inserts rows of 100 bytes, one a call, as fast as it can, and returns their number.
func flood(ctx context.Context, db *litepace.DB, writers int, length time.Duration) (int64, error) {
	var rows atomic.Int64
	var all errgroup.Group
	end := time.Now().Add(length)
	for range writers {
		all.Go(func() error {
			for ; time.Now().Before(end); rows.Add(1) {
				if _, err := db.Exec(ctx, "INSERT INTO ballast(bytes) VALUES (hex(randomblob(50)))"); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := all.Wait()
	return rows.Load(), err
}
