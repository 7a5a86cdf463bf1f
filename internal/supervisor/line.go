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

	socket  *os.File
	replies *bufio.Reader
}

// Connect does nothing if the Line is connected. Its errors match [ErrAbsent].
func (l *Line) Connect() error {
	if l.socket != nil {
		return nil
	}
	database, err := filepath.EvalSymlinks(l.Database)
	if err == nil {
		err = WithSocket(database, func(name string) (err error) {
			l.socket, err = dial(name)
			return err
		})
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

// Ask sends a request, and reports whether the reply was [Done] rather than [Blocked].
func (l *Line) Ask(ctx context.Context, request Request) (done bool, err error) {
	if err := l.Connect(); err != nil {
		return false, err
	}
	socket, reply := l.socket, ""
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if _, err = socket.WriteString(string(request) + "\n"); err == nil {
		reply, err = l.replies.ReadString('\n')
	}
	if !stop() || err != nil {
		l.Close() // or the next request would get this one's reply
	}
	switch reply = strings.TrimSuffix(reply, "\n"); {
	case err != nil && ctx.Err() != nil:
		return false, fmt.Errorf("litepace: no answer from the supervisor: %w", ctx.Err())
	case err != nil:
		return false, fmt.Errorf("litepace: the supervisor has gone: %w", err)
	case reply == Done || reply == Blocked:
		return reply == Done, nil
	}
	return false, errors.New("litepace: the supervisor failed: " + reply)
}

// Close disconnects. The Line may be used again.
func (l *Line) Close() {
	if l.socket != nil {
		_ = l.socket.Close() // nothing is buffered
		l.socket = nil
	}
}

// Present reports whether a supervisor is listening for database.
func Present(database string) bool {
	line := Line{Database: database}
	defer line.Close()
	return line.Connect() == nil
}
