package runner

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/worker"
)

const (
	// patience is how long a worker may take beyond the time that it was asked to run.
	patience = loadgen.Grace + time.Minute
	// quotedLines of a dead worker's output hold a panic's message and first frame.
	quotedLines = 6
)

var errNoWorker = errors.New("is not beside the litepace command; `make build` builds it, given a C compiler for cgo drivers")

// workerProcess is the runner's end of the protocol.
type workerProcess struct {
	name     string
	cmd      *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
	stderr   bytes.Buffer // read only after stop
	kill     context.CancelFunc
	// stop kills the process and waits for it. It may be called again.
	stop func()
}

// startWorker starts a driver's worker, which is killed when ctx ends.
func startWorker(ctx context.Context, dir, driver string) (*workerProcess, error) {
	w := &workerProcess{name: worker.Prefix + driver}
	ctx, w.kill = context.WithCancel(ctx)
	w.cmd = exec.CommandContext(ctx, filepath.Join(dir, w.name))
	w.cmd.Stderr = &w.stderr
	w.cmd.WaitDelay = time.Second
	w.stop = sync.OnceFunc(func() {
		w.kill()
		_ = w.cmd.Wait() // ProcessState tells how it ended
	})
	if err := w.connect(); err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

func (w *workerProcess) connect() error {
	stdin, err := w.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := w.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := w.cmd.Start(); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %w", w.name, errNoWorker)
	} else if err != nil {
		return err
	}
	output := bufio.NewReader(stdout)
	w.requests, w.replies = gob.NewEncoder(stdin), gob.NewDecoder(output)

	var greeting string
	err = w.await(patience, func() (err error) {
		greeting, err = output.ReadString('\n')
		return err
	})
	if err == nil && greeting != worker.Greeting {
		return fmt.Errorf("%s says %q, not %q; rebuild both with `make build`",
			w.name, strings.TrimSpace(greeting), strings.TrimSpace(worker.Greeting))
	}
	return err
}

// call sends a request that should keep the worker busy for about the given time.
func (w *workerProcess) call(request worker.Request, busy time.Duration) (reply worker.Reply, err error) {
	err = w.await(busy+patience, func() error {
		if err := w.requests.Encode(request); err != nil {
			return err
		}
		return w.replies.Decode(&reply)
	})
	if err == nil && reply.Unsupported {
		err = target.Cannot("%s", reply.Error)
	} else if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply, err
}

// await runs an exchange on the pipes. If that fails, it says what became of the worker.
func (w *workerProcess) await(limit time.Duration, exchange func() error) error {
	watchdog := time.AfterFunc(limit, w.kill)
	err := exchange()
	if !watchdog.Stop() {
		return fmt.Errorf("%s did not answer within %v", w.name, limit)
	}
	if err == nil {
		return nil
	}
	w.stop()
	lines := strings.Split(strings.TrimSpace(w.stderr.String()), "\n")
	output := strings.Join(lines[:min(len(lines), quotedLines)], "\n")
	if output == "" {
		return fmt.Errorf("%s crashed (%v): %w", w.name, w.cmd.ProcessState, err)
	}
	return fmt.Errorf("%s crashed (%v): %s", w.name, w.cmd.ProcessState, output)
}
