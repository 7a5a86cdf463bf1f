package supervisor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrAbsent is exported by package litepace.
var ErrAbsent = errors.New("litepace: the database is not replicated; start the program under `litepace run --db FILE --replica URL`")

// Line is a connection to the supervisor of a database, for one goroutine at a time.
// While a Line is connected, the supervisor leaves it to the library to ask for checkpoints.
type Line struct {
	Database string // absolute

	dir     string // of the socket
	shared  bool   // the socket is a whole directory's
	socket  *os.File
	replies *bufio.Reader
}

// Connect does nothing if the Line is connected. Its errors match [ErrAbsent].
func (l *Line) Connect() error {
	if l.socket != nil {
		return nil
	}
	database, err := resolve(l.Database)
	if err == nil {
		err = l.connect(database)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w (%s has no supervisor)", ErrAbsent, l.Database)
	case err != nil:
		return fmt.Errorf("%w (%w)", ErrAbsent, err)
	}
	l.replies = bufio.NewReader(l.socket)
	return nil
}

func (l *Line) connect(database string) error {
	name := filepath.Base(database)
	if l.shared = Replicable(name) && l.dial(SharedDir(filepath.Dir(database))) == nil; !l.shared {
		return l.dial(Dir(database))
	}
	_, err := l.socket.WriteString(string(About(name)) + "\n")
	if err != nil {
		l.Close()
	}
	return err
}

func (l *Line) dial(dir string) error {
	l.dir = dir
	return WithSocketIn(dir, func(name string) (err error) {
		l.socket, err = dial(name)
		return err
	})
}

// Ask sends a request, and reports whether the reply was [Done] rather than [Blocked].
func (l *Line) Ask(ctx context.Context, request Request) (done bool, err error) {
	reply, err := l.exchange(ctx, request)
	if err == nil && reply != Done && reply != Blocked {
		err = errors.New("litepace: the supervisor failed: " + reply)
	}
	return reply == Done, err
}

func (l *Line) exchange(ctx context.Context, request Request) (reply string, err error) {
	if err := l.Connect(); err != nil {
		return "", err
	}
	socket := l.socket
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if _, err = socket.WriteString(string(request) + "\n"); err == nil {
		reply, err = l.replies.ReadString('\n')
	}
	if !stop() || err != nil {
		l.Close() // or the next request would get this one's reply
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("litepace: no answer from the supervisor: %w", ctx.Err())
	case err != nil:
		return "", fmt.Errorf("litepace: the supervisor has gone: %w", err)
	}
	return strings.TrimSuffix(reply, "\n"), nil
}

// Close disconnects. The Line may be used again.
func (l *Line) Close() {
	if l.socket != nil {
		_ = l.socket.Close() // nothing is buffered
		l.socket = nil
	}
}
