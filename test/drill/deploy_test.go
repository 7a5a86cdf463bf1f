//go:build e2e && unix

package drill

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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
	overlap(t)
	var small []time.Duration
	for _, megabytes := range size([]int{1}, []int{10, 1000}) {
		t.Run(fmt.Sprint(megabytes, "_MB"), func(t *testing.T) {
			w := newS3World(t)
			pauses := deploy(w, megabytes)
			if small == nil {
				small = pauses
			}
			w.target(quantile(pauses, 1) < time.Second, "a pause under 1 s")
			w.target(quantile(pauses, 0.5) <= quantile(small, 0.5)*3/2, "the same pause as on 10 MB")
		})
	}
}

func deploy(w *world, megabytes int) (pauses []time.Duration) {
	w.first(megabytes).stop()
	site, _ := freeAddress()
	addresses := map[string]string{}
	addresses["x"], _ = freeAddress()
	addresses["y"], _ = freeAddress()
	monitors := map[string]string{}
	monitors["x"], _ = freeAddress()
	monitors["y"], _ = freeAddress()
	server := func(machine string) *process {
		return w.supervise(w.path(machine, "main.db"), []string{"--listen", monitors[machine], "--probe", "http://" + addresses[machine] + "/healthz"},
			filepath.Join(binDir, "server"), "-addr", addresses[machine], "-dir", machine)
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
	var restarts, overlaps, moves []time.Duration
	handOver := func() time.Duration {
		standby := server(machine)
		standby.logs(copyIsCurrent)
		primary.stop()
		primary = standby
		primary.logs("listening")
		status, _ := primary.ask("/primary")
		w.equal(status, http.StatusOK)
		return shoppers.pause(w)
	}
	for range size(1, 3) {
		primary.stop() // as `systemctl restart` does
		primary = server(machine)
		primary.logs("listening")
		restarts = append(restarts, shoppers.pause(w))

		overlaps = append(overlaps, handOver())
		machine = map[string]string{"x": "y", "y": "x"}[machine]
		moves = append(moves, handOver())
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
	w.figure("%d requests, none failed, lost or doubled; the slowest took %v in restarts, %v in handovers on one machine, %v in moves",
		len(shoppers.placed), quantile(restarts, 1), quantile(overlaps, 1), quantile(moves, 1))
	return slices.Concat(restarts, overlaps, moves)
}

// The second start is the documented deploy on one machine, with the same --db and --listen.
func TestShippedUnit(t *testing.T) {
	w := newWorld(t)
	unit, err := os.ReadFile("../../examples/server/deploy/shop.service")
	w.must(err)
	_, line, _ := strings.Cut(strings.ReplaceAll(string(unit), "\\\n", ""), "ExecStart=/usr/local/bin/litepace")
	line, _, _ = strings.Cut(line, "\n")
	w.contains(line, "--existing", "--max-lag", "--probe", "--kill-after", ":9090")
	address, _ := freeAddress()
	_, port := freeAddress()
	args := strings.Fields(strings.NewReplacer("%S", w.dir, "${REPLICA}", w.replica, "${ADDR}", address, ":9090", ":"+port,
		"/usr/local/bin/shop", filepath.Join(binDir, "server"), "--replica", "--lease "+longLease.String()+" --replica").Replace(line))

	w.litepace(args...).exits(1, "--existing")
	w.litepace("run", "--db", "main.db", "--replica", w.replica, "--", "true").exits(0)
	old := w.litepace(args...)
	old.logs("listening")
	status, _, err := fetch(http.DefaultClient, "PUT", "http://"+address+"/orders/a1", `{"item": "tea", "cents": 450}`)
	w.must(err)
	w.equal(status, http.StatusOK)
	next := w.litepace(args...)
	next.logs("standing by")
	old.stop()
	next.logs("listening")
	next.until("it was the primary", func() bool { status, _ := next.ask("/primary"); return status == http.StatusOK })
	next.stop()
	w.equal(w.restored("SELECT id FROM orders"), "a1")
}
