//go:build unix

package litepace_test

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/supervisor"
)

// supervisedDirectory has answer for its supervisor, and a --max-lag.
func supervisedDirectory(t *testing.T, answer func(name string, request supervisor.Request) string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	shared := supervisor.SharedDir(dir)
	must(t, errors.Join(os.Mkdir(shared, 0o777), os.WriteFile(filepath.Join(shared, supervisor.MaxLagName), nil, 0o666)))
	var listener net.Listener
	must(t, supervisor.WithSocketIn(shared, func(name string) (err error) {
		listener, err = net.Listen("unix", name)
		return err
	}))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for line, err := listener.Accept(); err == nil; line, err = listener.Accept() {
			go func() {
				defer line.Close()
				requests := bufio.NewScanner(line)
				requests.Scan()
				name, _ := supervisor.Request(requests.Text()).Name()
				for requests.Scan() {
					_, _ = fmt.Fprintln(line, answer(name, supervisor.Request(requests.Text())))
				}
			}()
		}
	}()
	return dir
}

func TestOpenAsksTheDirectorysSupervisorBeforeItCreatesAFile(t *testing.T) {
	dir := supervisedDirectory(t, func(name string, request supervisor.Request) string {
		return fmt.Sprintf("cannot do %q for %s", request, name)
	})
	path := filepath.Join(dir, "a b.db")
	if _, err := litepace.Open(t.Context(), path, litepace.Options{}); err == nil || !strings.Contains(err.Error(), `"1 open" for a b.db`) {
		t.Errorf("got %v", err)
	}
	equal(t, errors.Is(litepace.Remove(t.Context(), path), fs.ErrNotExist), true)

	must(t, os.WriteFile(path, nil, 0o666))
	if err := litepace.Remove(t.Context(), path); err == nil || !strings.Contains(err.Error(), `"1 remove" for a b.db`) {
		t.Errorf("got %v", err)
	}
	_, err := os.Stat(path)
	must(t, err)
}

func TestRemoveWithoutASupervisor(t *testing.T) {
	path := tempPath(t)
	must(t, openAt(t, path, litepace.Options{}, items).Close())
	must(t, os.WriteFile(path+"-wal", nil, 0o666))
	must(t, litepace.Remove(t.Context(), path))
	left, err := filepath.Glob(path + "*")
	must(t, err)
	equal(t, len(left), 0)
	equal(t, litepace.Remove(t.Context(), filepath.Dir(path)) != nil, true)
}

func TestWritesWaitAndThenFailWhileTheReplicaLags(t *testing.T) {
	var lag, asked atomic.Int64
	lag.Store(int64(time.Hour - 1)) // so that each write asks
	dir := supervisedDirectory(t, func(_ string, request supervisor.Request) string {
		if request != supervisor.Lag {
			return supervisor.Done
		}
		asked.Add(1)
		return supervisor.LagReply(time.Duration(lag.Load()), time.Hour)
	})
	db := openAt(t, filepath.Join(dir, "test.db"), litepace.Options{BusyTimeout: 500 * time.Millisecond}, items)
	const insert = "INSERT INTO items(name) VALUES (NULL)"

	lag.Store(int64(2 * time.Hour))
	if _, err := db.Exec(t.Context(), insert); !errors.Is(err, litepace.ErrBusy) || !strings.Contains(err.Error(), "--max-lag") {
		t.Errorf("got %v", err)
	}
	time.AfterFunc(30*time.Millisecond, func() { lag.Store(0) })
	exec(t, db, insert)
	asked.Store(0)
	exec(t, db, insert)
	equal(t, asked.Load(), 0)
}
