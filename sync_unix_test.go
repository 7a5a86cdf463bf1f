//go:build unix

package litepace_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/supervisor"
)

// supervised makes a database whose supervisor is answer. The real one is tested in test/drill.
func supervised(t *testing.T, path string, answer func(supervisor.Request) string) *DB {
	t.Helper()
	must(t, openAt(t, path, litepace.Options{}, items).Close())
	resolved, err := filepath.EvalSymlinks(path)
	must(t, err)
	must(t, os.Mkdir(supervisor.Dir(resolved), 0o777))
	var listener net.Listener
	must(t, supervisor.WithSocket(resolved, func(name string) (err error) {
		listener, err = net.Listen("unix", name)
		return err
	}))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for line, err := listener.Accept(); err == nil; line, err = listener.Accept() {
			go func() {
				defer line.Close()
				for requests := bufio.NewScanner(line); requests.Scan(); {
					_, _ = fmt.Fprintln(line, answer(supervisor.Request(requests.Text())))
				}
			}()
		}
	}()
	return openAt(t, path, litepace.Options{}, "")
}

func TestSyncWithoutSupervisorSaysWhatToDo(t *testing.T) {
	for _, path := range []string{tempPath(t), ":memory:"} {
		err := openAt(t, path, litepace.Options{}, items).Sync(t.Context())
		if !errors.Is(err, litepace.ErrNotReplicated) || !strings.Contains(err.Error(), "litepace run") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSyncReportsEachOutcome(t *testing.T) {
	deep := filepath.Join(t.TempDir(), strings.Repeat("longer than a socket address ", 5))
	must(t, os.Mkdir(deep, 0o777))
	var reply atomic.Value
	db := supervised(t, filepath.Join(deep, "test.db"), func(supervisor.Request) string { return reply.Load().(string) })

	reply.Store("the lease is lost")
	if err := db.Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "the lease is lost") {
		t.Errorf("got %v", err)
	}
	reply.Store(supervisor.Done)
	must(t, db.Sync(t.Context()))
	err := db.Write(t.Context(), func(ctx context.Context, _ *Tx) error { return db.Sync(ctx) })
	equal(t, errors.Is(err, litepace.ErrNested), true)
	must(t, db.Close())
	equal(t, errors.Is(db.Sync(t.Context()), litepace.ErrClosed), true)
}

func TestSyncCallersShareTheNextRequest(t *testing.T) {
	asked, answers := make(chan struct{}, 100), make(chan string)
	db := supervised(t, tempPath(t), func(supervisor.Request) string {
		asked <- struct{}{}
		return <-answers
	})
	first := make(chan error)
	go func() { first <- db.Sync(t.Context()) }()
	<-asked

	// These come too late for the request in flight. They give up, which shows that they have joined the next.
	var impatient sync.WaitGroup
	for range 50 {
		impatient.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if err := db.Sync(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
	}
	impatient.Wait()
	answers <- supervisor.Done
	must(t, <-first)

	close(answers)
	_ = db.Sync(t.Context()) // once it is answered, so is every earlier request
	if more := len(asked); more > 2 {
		t.Fatalf("51 callers made %d requests", more)
	}
}

func TestCloseEndsASyncThatWaits(t *testing.T) {
	asked := make(chan struct{})
	db := supervised(t, tempPath(t), func(supervisor.Request) string {
		close(asked)
		<-t.Context().Done()
		return supervisor.Done
	})
	result := make(chan error)
	go func() { result <- db.Sync(t.Context()) }()
	<-asked
	must(t, db.Close())
	equal(t, errors.Is(<-result, litepace.ErrClosed), true)
}

// This supervisor never checkpoints, so the file grows only if the library does.
func TestOnlyTheSupervisorCheckpoints(t *testing.T) {
	const grow = "INSERT INTO items(name) VALUES (NULL); CREATE TABLE %s AS SELECT zeroblob(%d << 20)"
	path, asked := tempPath(t), make(chan struct{})
	tell := sync.OnceFunc(func() { close(asked) })
	db := supervised(t, path, func(request supervisor.Request) string {
		if request == supervisor.Checkpoint {
			tell()
		}
		return supervisor.Blocked
	})
	before, err := os.Stat(path)
	must(t, err)
	untouched := func(by string) {
		t.Helper()
		after, err := os.Stat(path)
		if must(t, err); after.Size() != before.Size() {
			t.Fatalf("%s checkpointed", by)
		}
	}

	must(t, db.Maintain(t.Context(), func(ctx context.Context, std *sql.DB) error {
		_, err := std.ExecContext(ctx, fmt.Sprintf(grow, "migrated", 5)) // past SQLite's own threshold
		if err == nil {
			_, err = std.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
		}
		return err
	}))
	untouched("Maintain")
	exec(t, db, "VACUUM")
	untouched("VACUUM")
	exec(t, db, "PRAGMA WAL_Checkpoint(TRUNCATE)")
	untouched("the PRAGMA")
	exec(t, db, fmt.Sprintf(grow, "written", 7))
	select {
	case <-asked:
	case <-time.After(patience):
		t.Fatal("the supervisor was not asked for a checkpoint")
	}
	must(t, db.Close())
	untouched("a round or Close")
}
