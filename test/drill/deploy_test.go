//go:build e2e && unix

package drill

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// shoppers place orders through the proxy, each as soon as its last is answered. They never try again.
type shoppers struct {
	stop func()

	mu       sync.Mutex
	placed   []string
	failures []string
	slowest  time.Duration
}

func (w *world) shop(url string) *shoppers {
	ctx, cancel := context.WithCancel(w.Context())
	var all sync.WaitGroup
	s := &shoppers{stop: func() { cancel(); all.Wait() }}
	w.Cleanup(s.stop)
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 50}}
	for range 50 {
		all.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(size(100*time.Millisecond, 0)) {
				id, began := rand.Text(), time.Now()
				status, text, err := fetch(client, "PUT", url+"/orders/"+id, `{"item": "tea", "cents": 450}`)
				s.mu.Lock()
				if s.slowest = max(s.slowest, time.Since(began)); status == http.StatusOK && strings.Contains(text, id) {
					s.placed = append(s.placed, id)
				} else {
					s.failures = append(s.failures, fmt.Sprint(status, text, err))
				}
				s.mu.Unlock()
			}
		})
	}
	return s
}

// pause waits until every shopper has been served again, and returns the longest wait since the last call.
func (s *shoppers) pause(w *world) time.Duration {
	answered := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.placed) + len(s.failures)
	}
	before := answered()
	w.await("orders", func() bool { return answered() > before+100 })
	time.Sleep(size(0, time.Second))
	s.mu.Lock()
	defer s.mu.Unlock()
	slowest := s.slowest
	s.slowest = 0
	return slowest
}

// This is the example server behind the Caddyfile that comes with it.
func TestDrillDeploy(t *testing.T) {
	for _, megabytes := range size([]int{1}, []int{1, 100}) {
		t.Run(fmt.Sprint(megabytes, "_MB"), func(t *testing.T) { deploy(newS3World(t), megabytes) })
	}
}

func deploy(w *world, megabytes int) {
	w.first(megabytes).stop()
	site, _ := freeAddress()
	addresses := map[string]string{}
	addresses["x"], _ = freeAddress()
	addresses["y"], _ = freeAddress()
	server := func(machine string) *process {
		return w.supervise(w.path(machine, "main.db"), nil, filepath.Join(binDir, "server"), "-addr", addresses[machine], "-dir", machine)
	}
	machine, primary := "x", server("x")

	caddy, err := program("caddy")
	w.must(err)
	caddyfile, err := filepath.Abs("../../examples/server/deploy/Caddyfile")
	w.must(err)
	w.env = []string{"SHOP_SITE=http://" + site, "SHOP_SERVERS=" + addresses["x"] + " " + addresses["y"], "CADDY_ADMIN=unix/" + w.path("admin")}
	w.start(caddy, "run", "--config", caddyfile).until("the proxy served", func() bool {
		status, _, _ := fetch(http.DefaultClient, "GET", "http://"+site+"/stats", "")
		return status == http.StatusOK
	})

	shoppers := w.shop("http://" + site)
	shoppers.pause(w)
	var restarts, moves []time.Duration
	for range size(1, 3) {
		primary.stop() // as `systemctl restart` does
		primary = server(machine)
		primary.logs("listening")
		restarts = append(restarts, shoppers.pause(w))

		machine = map[string]string{"x": "y", "y": "x"}[machine]
		standby := server(machine)
		standby.logs("standing by")
		primary.stop()
		primary = standby
		primary.logs("listening")
		moves = append(moves, shoppers.pause(w))
	}
	if shoppers.stop(); len(shoppers.failures) > 0 {
		w.Fatalf("%d requests failed, such as: %s", len(shoppers.failures), shoppers.failures[0])
	}
	primary.stop()

	stored := map[string]int{}
	for id := range strings.FieldsSeq(w.restored("SELECT group_concat(id, ' ') FROM orders")) {
		stored[id]++
	}
	w.equal(len(stored), len(shoppers.placed))
	for _, id := range shoppers.placed {
		w.equal(stored[id], 1)
	}
	w.figure("%d requests, none failed, lost or doubled; the slowest took %v in %d restarts, %v in %d moves",
		len(shoppers.placed), quantile(restarts, 1), len(restarts), quantile(moves, 1), len(moves))
	w.target(quantile(restarts, 1) < 2*time.Second, "a pause under 2 s in a restart")
	if megabytes == 1 { // a move restores the file and then uploads it, so a large one only gives a figure
		w.target(quantile(moves, 1) < 2*time.Second, "a pause under 2 s in a move")
	}
}
