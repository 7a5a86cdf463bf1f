package postgres

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// patience bounds each wait for the server.
	patience = time.Minute
	poll     = 10 * time.Millisecond
	// sharedTemp is on a disk on most systems, where /tmp is often in memory.
	sharedTemp = "/var/tmp"
	superuser  = "litepace"
)

// cluster is a server of our own: a child process, and a directory that ends with it.
type cluster struct {
	url      string
	dir      string
	programs string
	// account is who the programs run as, or nil for ourselves.
	account *syscall.Credential

	interrupt context.CancelFunc
	exited    chan struct{}
}

func startCluster(ctx context.Context, programs, parent string) (_ *cluster, err error) {
	if programs == "" {
		if programs, err = fetchedPrograms(ctx); err != nil {
			return nil, err
		}
	}
	c := &cluster{}
	if c.programs, err = filepath.Abs(programs); err != nil {
		return nil, err
	}
	if c.account, err = unprivilegedAccount(); err != nil {
		return nil, err
	}
	err = c.makeDir(ctx, parent)
	if errors.Is(err, fs.ErrPermission) && c.account != nil {
		err = c.makeDir(ctx, sharedTemp) // parent is closed to the account, as root's home is
	}
	if err != nil {
		return nil, err
	}
	// Anybody on the machine can reach the port, so the server gets a password.
	password := rand.Text()
	if err = c.initialize(ctx, password); err == nil {
		err = c.serve(ctx, password)
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

// unprivilegedAccount returns nobody's account for root, whom PostgreSQL refuses.
func unprivilegedAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("it does not run as root, and needs another account: %w", err)
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, cmp.Or(uidErr, gidErr)
}

// makeDir makes the cluster's directory, and sees that a program can run there.
func (c *cluster) makeDir(ctx context.Context, parent string) (err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp(parent, "litepace-postgres-"); err != nil {
		return err
	}
	if err = c.handOver(c.dir); err == nil {
		err = c.run(ctx, "postgres", "--version")
	}
	if err != nil {
		return errors.Join(err, os.Remove(c.dir))
	}
	return nil
}

func (c *cluster) handOver(path string) error {
	if c.account == nil {
		return nil
	}
	return os.Chown(path, int(c.account.Uid), int(c.account.Gid))
}

func (c *cluster) initialize(ctx context.Context, password string) error {
	file := filepath.Join(c.dir, "password")
	defer os.Remove(file)
	if err := errors.Join(os.WriteFile(file, []byte(password), 0o600), c.handOver(file)); err != nil {
		return err
	}
	return c.run(ctx, "initdb", "--pgdata=data", "--username="+superuser, "--pwfile="+file,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
}

// serve leaves every setting that bears on speed at its default.
func (c *cluster) serve(ctx context.Context, password string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	c.url = fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/postgres?sslmode=disable", superuser, password, port)

	lifetime, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	var log bytes.Buffer // read only after the exit
	cmd := c.command(lifetime, "postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "",
		"-c", "track_wal_io_timing=on", "-c", "max_connections=1000", "-c", "log_min_messages=fatal")
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		interrupt()
		return err
	}
	c.interrupt, c.exited = interrupt, make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says more
		close(c.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		conn, err := pgconn.Connect(ctx, c.url)
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-c.exited:
			return fmt.Errorf("postgres ended (%v): %s", cmd.ProcessState, bytes.TrimSpace(log.Bytes()))
		case <-ctx.Done():
			return err
		case <-time.After(poll):
		}
	}
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (c *cluster) run(ctx context.Context, program string, args ...string) error {
	output, err := c.command(ctx, program, args...).CombinedOutput()
	if err != nil && len(output) > 0 {
		return fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(output))
	}
	return err
}

// command gives a program a process group of its own, so that Ctrl-C reaches
// only us, and we end things in order. SIGQUIT is PostgreSQL's immediate
// shutdown, which suits data that is about to be removed.
func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.programs, program), args...)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.account, Setpgid: true}
	quitWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
	cmd.WaitDelay = patience
	return cmd
}

func (c *cluster) stop() error {
	if c.exited != nil {
		c.interrupt()
		<-c.exited
	}
	return os.RemoveAll(c.dir)
}
