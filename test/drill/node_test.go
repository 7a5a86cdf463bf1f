//go:build e2e && unix

package drill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/litepace/litepace"
)

const schema = `
	CREATE TABLE entries(id INTEGER PRIMARY KEY);
	CREATE TABLE total(entries INTEGER);
	INSERT INTO total VALUES (0);
	CREATE TABLE ballast(id INTEGER PRIMARY KEY, bytes)`

// enter is a transaction that changes two tables, so that a torn copy shows.
func enter(id int64) string {
	return fmt.Sprintf("INSERT INTO entries VALUES (%d); UPDATE total SET entries = entries + 1", id)
}

const (
	isWhole    = "SELECT CAST((SELECT count(*) FROM entries) = entries AS TEXT) FROM total"
	allEntries = "SELECT coalesce(group_concat(id, ' ' ORDER BY id), '') FROM entries"
)

// ballast adds megabytes of text that Litestream's compression does little for.
func ballast(megabytes int) string {
	return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO ballast(bytes) SELECT hex(randomblob(500)) FROM n`, megabytes*1000)
}

// db is the database on a machine, which is a directory.
func (w *world) db(machine string) string { return w.path(machine, "app.db") }

// seed makes a database that has never been replicated.
func (w *world) seed(machine string, megabytes int) {
	w.Helper()
	w.must(os.MkdirAll(w.path(machine), 0o777))
	db, err := litepace.Open(w.Context(), w.db(machine), litepace.Options{})
	w.must(err)
	_, err = db.Exec(w.Context(), schema+";"+ballast(megabytes))
	w.must(errors.Join(err, db.Close()))
}

// read queries a file from outside its application.
func (w *world) read(path, query string) string {
	w.Helper()
	db, err := litepace.Open(w.Context(), path, litepace.Options{Mode: litepace.ReadOnly})
	w.must(err)
	text, err := litepace.Get[string](w.Context(), db, query)
	w.must(errors.Join(err, db.Close()))
	return text
}

func (w *world) restore(path string, flags ...string) *process {
	w.Helper()
	return w.litepace(slices.Concat([]string{"restore", "--replica", w.replica}, w.place(path), flags)...)
}

func (w *world) place(path string) []string {
	if w.directory {
		return []string{"--dir", filepath.Dir(path)}
	}
	return []string{"--db", path}
}

// restored queries what the replica restores.
func (w *world) restored(query string, flags ...string) string {
	w.Helper()
	dir, err := os.MkdirTemp(w.dir, "restored")
	w.must(err)
	defer os.RemoveAll(dir)
	w.restore(filepath.Join(dir, "app.db"), flags...).exits(0, "Restored and verified")
	return w.read(filepath.Join(dir, "app.db"), query)
}

func (w *world) setAside(machine string) []string {
	files, err := filepath.Glob(w.db(machine) + ".set-aside-*/app.db")
	w.must(err)
	return files
}

// node is the application, and the process that was started to run it.
type node struct {
	*process
	client *http.Client
}

func (w *world) newNode(machine string) (n *node, command []string) {
	w.apps++
	socket := w.path(fmt.Sprint(w.apps, ".socket"))
	return &node{client: &http.Client{Timeout: patience, Transport: &http.Transport{
		MaxIdleConnsPerHost: 16,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}, []string{filepath.Join(cmp.Or(w.bin, binDir), "app"), "-db", w.db(machine), "-socket", socket}
}

// longLease is for tests in which no lease should run out, however busy their machine is.
const longLease = 60 * time.Second

// shortLease is for those that wait for one to. The full drills have the default.
func shortLease() time.Duration { return size(4*time.Second, 10*time.Second) }

// supervise starts `litepace run` with any command. A later flag overrides an earlier one.
func (w *world) supervise(path string, flags []string, command ...string) *process {
	w.Helper()
	run := []string{"run", "--replica", w.replica, "--listen", ":0", "--lease", longLease.String()}
	return w.litepace(slices.Concat(run, w.place(path), flags, []string{"--"}, command)...)
}

// run starts the application under `litepace run`. Flags after "--" are the application's.
func (w *world) run(machine string, flags ...string) *node {
	w.Helper()
	n, command := w.newNode(machine)
	if i := slices.Index(flags, "--"); i >= 0 {
		flags, command = flags[:i], append(command, flags[i+1:]...)
	}
	n.process = w.supervise(w.db(machine), flags, command...)
	return n
}

// bare starts the application with no supervisor.
func (w *world) bare(machine string, flags ...string) *node {
	w.Helper()
	n, command := w.newNode(machine)
	n.process = w.start(command[0], append(command[1:], flags...)...)
	return n.serves()
}

// first begins the replica with a primary on machine a.
func (w *world) first(megabytes int, flags ...string) *node {
	w.Helper()
	w.seed("a", megabytes)
	return w.run("a", flags...).serves()
}

func (w *world) standby(machine string, flags ...string) *node {
	w.Helper()
	n := w.run(machine, flags...)
	n.logs("standing by")
	return n
}

func fetch(client *http.Client, method, url, body string) (status int, text string, err error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

func (n *node) try(route, body string) (string, error) {
	status, text, err := fetch(n.client, "POST", "http://app/"+route, body)
	if err == nil && status != http.StatusOK {
		err = errors.New(text)
	}
	return text, err
}

func (n *node) do(route, body string) string {
	n.w.Helper()
	text, err := n.try(route, body)
	n.w.must(err)
	return text
}

// commit makes entries, and waits until they are in the replica.
func (n *node) commit(ids ...int64) {
	n.w.Helper()
	for _, id := range ids {
		n.do("exec", enter(id))
	}
	n.do("sync", "")
}

func (n *node) number(route, body string) int64 {
	n.w.Helper()
	number, err := strconv.ParseInt(n.do(route, body), 10, 64)
	n.w.must(err)
	return number
}

func (n *node) serving() bool {
	_, err := n.try("pid", "")
	return err == nil
}

func (n *node) serves() *node {
	n.w.Helper()
	n.until("the application served", n.serving)
	return n
}

var monitorAddress = regexp.MustCompile(`/metrics.*address\W+(127\.0\.0\.1:\d+)`)

// ask gets a page from the process's --listen address.
func (p *process) ask(route string) (status int, text string) {
	p.w.Helper()
	p.until("it listened", func() bool { return monitorAddress.MatchString(p.log()) })
	status, text, err := fetch(http.DefaultClient, "GET", "http://"+monitorAddress.FindStringSubmatch(p.log())[1]+route, "")
	p.w.must(err)
	return status, text
}

// databaseHealth is what /health says of one database.
type databaseHealth struct {
	Term  int64   `json:"term"`
	TXID  uint64  `json:"txid"`
	Lag   float64 `json:"lag_seconds"`
	Error string  `json:"error"`

	CheckedAt  time.Time `json:"checked_at"`
	RestoredAt time.Time `json:"restored_at"`
}

func (p *process) health() databaseHealth {
	p.w.Helper()
	var status struct{ Databases []databaseHealth }
	_, text := p.ask("/health")
	p.w.must(json.Unmarshal([]byte(text), &status))
	return status.Databases[0]
}
