package model

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
)

const childVariable = "LITEPACE_MODEL_CHILD"

// A process uses the library's file through C SQLite. This one may not:
// two builds of SQLite in one process break each other's locks.
type process struct {
	mu       sync.Mutex
	requests *gob.Encoder
	answers  *gob.Decoder
}

type request struct {
	Path string
	Call call
}

func startProcess(t *testing.T) *process {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { must(t, errors.Join(input.Close(), cmd.Wait())) })
	return &process{requests: gob.NewEncoder(input), answers: gob.NewDecoder(output)}
}

func (p *process) call(path string, c call) (a answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.requests.Encode(request{path, c})
	if err == nil {
		err = p.answers.Decode(&a)
	}
	return a.or(err)
}

// contents reads a file without touching the library, whose stale caches must stay stale.
func (p *process) contents(path string) answer { return p.call(path, call{Via: viaBackup}) }

// serve is the child's side. It ends with its input.
func serve() error {
	requests, answers := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		a, _, err := predict(fmt.Sprintf("%s?_sync=OFF&_busy_timeout=%d", r.Path, patience.Milliseconds()), r.Call, nil)
		if err := answers.Encode(a.or(err)); err != nil {
			return err
		}
	}
}
