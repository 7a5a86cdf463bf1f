//go:build e2e && unix

package drill

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// world is one test's machines and replica.
type world struct {
	*testing.T
	dir     string
	replica string
	gate    *gate    // nil for a file:// replica
	env     []string // added to that of each process
	apps    int
	// directory has each machine replicated with --dir.
	directory bool
	bin       string // of litepace and the application, if they are not today's
}

// overlap lets the short forms, which mostly wait, run side by side.
func overlap(t *testing.T) {
	if !*full {
		t.Parallel()
	}
}

// withDBAndDir runs a drill under --db and under --dir.
func withDBAndDir(t *testing.T, drill func(t *testing.T, directory bool)) {
	overlap(t)
	t.Run("db", func(t *testing.T) { drill(t, false) })
	t.Run("dir", func(t *testing.T) { drill(t, true) })
}

// newWorld has a file:// replica.
func newWorld(t *testing.T) *world {
	overlap(t)
	return newQuietWorld(t)
}

// newQuietWorld runs apart from the parallel tests, whose load would make its short reads long.
func newQuietWorld(t *testing.T) *world {
	w := &world{T: t, dir: scratchDir()}
	t.Cleanup(func() { w.must(os.RemoveAll(w.dir)) })
	w.replica = "file://" + w.path("replica")
	return w
}

func (w *world) path(names ...string) string {
	return filepath.Join(w.dir, filepath.Join(names...))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("got %v, want %v", got, want)
	}
}

func (w *world) contains(text string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.Fatalf("%q is missing from:\n%s", want, text)
		}
	}
}

func (w *world) await(what string, happened func() bool) {
	w.Helper()
	for end := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			w.Fatal("waited in vain for", what)
		}
	}
}

// process is a program that is killed at the end of its test, and whose output is shown if that fails.
type process struct {
	w     *world
	cmd   *exec.Cmd
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// environment inherits no setting that could lead a process to another host or account.
func environment(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GORACE=atexit_sleep_ms=0",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_EC2_METADATA_DISABLED=true",
	}
}

func (w *world) start(program string, args ...string) *process {
	w.Helper()
	p := &process{w: w, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = w.dir, append(environment(w.dir), w.env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = p, p, 5*time.Second
	p.cmd.SysProcAttr = orphanless()
	w.must(p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // wait tells
	}()
	w.Cleanup(func() {
		if p.kill(); strings.Contains(p.log(), "DATA RACE") {
			w.Error("a data race")
		}
		if log := p.log(); w.Failed() {
			w.Logf("%s %s\n%s", filepath.Base(program), strings.Join(args, " "), log[max(len(log)-8000, 0):])
		}
	})
	return p
}

func (w *world) litepace(args ...string) *process {
	w.Helper()
	return w.start(filepath.Join(cmp.Or(w.bin, binDir), "litepace"), args...)
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// until waits for something that the process must do before it ends.
func (p *process) until(what string, happened func() bool) {
	p.w.Helper()
	p.w.await(what, func() bool {
		p.w.Helper()
		running, done := p.running(), happened()
		if !running && !done {
			p.w.Fatal("the process ended before", what)
		}
		return done
	})
}

func (p *process) logs(text string) {
	p.w.Helper()
	p.until("it logged "+text, func() bool { return strings.Contains(p.log(), text) })
}

func (p *process) signal(sig syscall.Signal) {
	p.w.Helper()
	p.w.must(p.cmd.Process.Signal(sig))
}

// kill returns once the process and the children that share its output have ended.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// exits waits for the process to end with a status and to have said certain things.
func (p *process) exits(status int, says ...string) string {
	p.w.Helper()
	p.w.await("a process to end", func() bool { return !p.running() })
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.w.Fatalf("%q ended with status %d, want %d", p.cmd.Args[1:], got, status)
	}
	p.w.contains(p.log(), says...)
	return p.log()
}

func (p *process) stop() {
	p.w.Helper()
	p.signal(syscall.SIGTERM)
	p.exits(0)
}
