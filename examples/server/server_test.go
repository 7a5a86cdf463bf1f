//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SERVER") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type process struct {
	*exec.Cmd
	url      string
	client   http.Client
	mu       sync.Mutex
	answered int
}

func start(t *testing.T, dir string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], "-addr", "127.0.0.1:0", "-dir", dir)}
	p.client.Transport = &http.Transport{DisableKeepAlives: true}
	p.Env = append(os.Environ(), "BE_THE_SERVER=1")
	log, err := p.StderrPipe()
	must(t, err)
	must(t, p.Start())
	line, _ := bufio.NewReader(log).ReadString('\n')
	_, addr, listening := strings.Cut(strings.TrimSpace(line), "addr=")
	if !listening {
		t.Fatal(line)
	}
	p.url = "http://" + addr
	return p
}

func (p *process) call(method, path, body string) string {
	request, _ := http.NewRequest(method, p.url+path, strings.NewReader(body))
	response, err := p.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answered++
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func (p *process) expect(t *testing.T, method, path, body, want string) {
	if got := p.call(method, path, body); !strings.HasPrefix(got, want) {
		t.Errorf("%s %s: got %s, want %s", method, path, got, want)
	}
}

func (p *process) placeOrders(t *testing.T, count int) {
	var wg sync.WaitGroup
	for i := range count {
		wg.Go(func() { p.expect(t, "PUT", fmt.Sprint("/orders/", i), `{"item": "tea", "cents": 450}`, "200") })
	}
	wg.Wait()
}

func TestOrdersAreShippedOnceAndSurviveACrash(t *testing.T) {
	dir := t.TempDir()
	crashed := start(t, dir)
	crashed.placeOrders(t, 40)
	must(t, crashed.Process.Kill())
	_ = crashed.Wait()
	for _, pattern := range []string{"jobs.db*", "events.db*"} {
		files, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, file := range files {
			must(t, os.Remove(file))
		}
	}

	server := start(t, dir)
	server.expect(t, "GET", "/orders/39", "", `200 {"id":"39","item":"tea","cents":450`)
	server.placeOrders(t, 20)
	server.expect(t, "GET", "/orders/40", "", "404")
	server.expect(t, "PUT", "/orders/40", "{", "400")
	server.expect(t, "PUT", "/orders/40", `{"item": "tea", "cents": -1}`, "400")
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if stats := server.call("GET", "/stats", ""); strings.Contains(stats, `{"new":0,"shipped":40}`) {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(stats)
		}
	}
	must(t, server.Process.Signal(syscall.SIGTERM))
	must(t, server.Wait())

	// Immutable refuses a database that was not closed.
	log, err := litepace.Open(t.Context(), filepath.Join(dir, "events.db"), litepace.Options{Mode: litepace.Immutable})
	must(t, err)
	defer log.Close()
	if recorded, err := litepace.Get[int](t.Context(), log, "SELECT count(*) FROM requests"); recorded != server.answered {
		t.Fatalf("recorded %d of %d requests: %v", recorded, server.answered, err)
	}
}

func TestAListStreamsItsChangesUntilTheServerStops(t *testing.T) {
	server := start(t, t.TempDir())
	server.expect(t, "GET", "/lists/ann/events", "", "404")
	for _, customer := range []string{"ann", "ann", "bob"} {
		server.expect(t, "PUT", "/lists/"+customer, "", "200")
	}
	stream, err := server.client.Get(server.url + "/lists/ann/events")
	must(t, err)
	defer stream.Body.Close()
	events := bufio.NewScanner(stream.Body)
	for _, step := range [][2]string{{"bob/items/jam", `[]`}, {"ann/items/tea", `["tea"]`}, {"ann/items/milk", `["milk","tea"]`}} {
		server.expect(t, "PUT", "/lists/"+step[0], "", "200")
		if events.Scan(); events.Text() != "data: "+step[1] || !events.Scan() {
			t.Fatalf("got %q, want %s", events.Text(), step[1])
		}
	}
	must(t, server.Process.Signal(syscall.SIGTERM))
	must(t, server.Wait())
}
