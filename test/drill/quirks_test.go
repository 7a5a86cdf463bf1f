//go:build e2e && unix

package drill

import (
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// roundTrip has a primary hand over to a new machine, and restores a past state.
func (w *world) roundTrip(flags ...string) {
	w.Helper()
	primary := w.first(1, flags...)
	primary.commit(1)
	early := mark()
	primary.commit(2)
	primary.stop()
	primary = w.run("b", flags...).serves()
	primary.commit(3)
	w.equal(primary.entries(), "1 2 3")
	w.equal(w.restored(allEntries, "--at", early), "1")
	primary.stop()
}

// oddListings come a file at a time and in reverse, with an empty page before each, as directory buckets may give them.
func (g *gate) oddListings(delay time.Duration) fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !isList(r) {
			return false
		}
		query := r.URL.Query()
		at, _ := strconv.Atoi(query.Get("continuation-token"))
		query.Del("continuation-token")
		query.Del("max-keys")
		r.URL.RawQuery = query.Encode()
		sign(r)
		answer := httptest.NewRecorder()
		g.proxy.ServeHTTP(answer, r)
		var all struct {
			Contents []struct {
				XML string `xml:",innerxml"`
			}
		}
		_ = xml.Unmarshal(answer.Body.Bytes(), &all)
		slices.Reverse(all.Contents)
		time.Sleep(delay)
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%d</NextContinuationToken>", at/2 < len(all.Contents), at+1)
		if at%2 == 1 && at/2 < len(all.Contents) {
			fmt.Fprintf(w, "<Contents>%s</Contents>", all.Contents[at/2].XML)
		}
		fmt.Fprint(w, "</ListBucketResult>")
		return true
	}
}

func TestListingsThatAreUnsortedOrHaveEmptyPages(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.gate.set(w.gate.oddListings(0))
	w.roundTrip()
	for _, key := range w.objects() {
		if strings.HasSuffix(key, "lease.json") {
			w.lose(key)
		}
	}
	w.run("c").exits(1, "lease.json is missing")
}

func TestDrillPruningOutlastsASlowListing(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(1)
	for id := range size[int64](5, 110) {
		primary.commit(id)
	}
	primary.stop()
	first := w.newestSnapshot()
	w.gate.set(w.gate.oddListings(150 * time.Millisecond))
	primary = w.run("a", "--retention", "1s", "--snapshot-interval", "1s").serves()
	primary.until("it pruned", func() bool { return !slices.Contains(w.objects(), first) })
	w.gate.set(nil)
	w.equal(w.restored(allEntries), primary.entries())
}

func TestEveryRequestMayFailOnce(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	var seen sync.Map
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		request := r.Method + regexp.MustCompile(`probe-\w+`).ReplaceAllString(r.URL.String(), "")
		_, again := seen.LoadOrStore(request, true)
		return !again && refuse(rw, r, http.StatusServiceUnavailable, "SlowDown")
	})
	w.roundTrip()
}

func TestDownloadGoesOnWhereItBroke(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.first(1).stop()
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		const part = 300_000
		answer := httptest.NewRecorder()
		w.gate.proxy.ServeHTTP(answer, r)
		maps.Copy(rw.Header(), answer.Header())
		rw.WriteHeader(answer.Code)
		if _, _ = rw.Write(answer.Body.Next(part)); answer.Body.Len() > 0 {
			return hangUp(rw, r)
		}
		return true
	})
	w.equal(w.restored(isWhole), 1)
}

func TestListingThatIsNeverAnswered(t *testing.T) {
	overlap(t)
	for name, hangs := range map[string]int32{"once": 1, "ever": 1000} {
		t.Run(name, func(t *testing.T) {
			w, _ := newGatedWorld(t, httptest.NewServer)
			w.first(1).stop()
			var lists atomic.Int32
			w.gate.stall(func(r *http.Request, _ []byte) bool { return isList(r) && lists.Add(1) <= hangs })
			if taker := w.run("b"); hangs == 1 {
				taker.serves()
			} else {
				taker.exits(1, "stopped answering", "released the lease")
			}
		})
	}
}

// https://developers.cloudflare.com/r2/platform/limits
func TestStoreThatTakesOneWriteASecondToAKey(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	var mu sync.Mutex
	written, refusals := map[string]time.Time{}, 0
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == "PUT" && time.Since(written[r.URL.Path]) < time.Second {
			refusals++
			return refuse(rw, r, http.StatusTooManyRequests, "TooManyRequests")
		} else if r.Method == "PUT" {
			written[r.URL.Path] = time.Now()
		}
		return false
	})
	w.roundTrip("--lease", "10s")
	if mu.Lock(); refusals > 12 { // for each start, three in the probe and one or two for the lease
		w.Errorf("%d requests were refused", refusals)
	}
	mu.Unlock()
}

// That is what Backblaze B2 answers.
func TestStoreWithoutConditionalWritesIsRefused(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("If-None-Match") != "" && refuse(rw, r, http.StatusNotImplemented, "NotImplemented")
	})
	w.run("a").exits(1, "no conditional writes")
}

// Amazon answers so when two conditional writes overlap.
func TestConflictWithoutARival(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	var swaps atomic.Int32
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		return r.Method == "PUT" && strings.HasSuffix(r.URL.Path, "lease.json") && swaps.Add(1)%2 == 1 &&
			refuse(rw, r, http.StatusConflict, "ConditionalRequestConflict")
	})
	w.roundTrip()
}

func TestOptionsOfTheURLApplyToEveryRequest(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	key := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	w.replica += "&put-object-content-md5=true&sign-accept-encoding=false&sse-customer-key=" + url.QueryEscape(key)
	const header = "X-Amz-Server-Side-Encryption-Customer-"
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		encrypted := r.Method == "PUT" || r.Method == "GET" && !isList(r) || r.URL.Query().Has("uploads")
		summed := r.Method == "PUT" || r.URL.Query().Has("delete")
		if encrypted && r.Header.Get(header+"Key") != key || summed && r.Header.Get("Content-Md5") == "" ||
			strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
			w.Errorf("%s %s has %v", r.Method, r.URL, r.Header)
		}
		for _, name := range []string{"Key", "Key-Md5", "Algorithm"} { // a server takes them only over TLS
			r.Header.Del(header + name)
		}
		sign(r)
		return false
	})
	primary := w.first(6, "--retention", "1s", "--snapshot-interval", "1s") // large enough for several parts
	first := w.newestSnapshot()
	primary.commit(1)
	primary.until("it pruned", func() bool { return !slices.Contains(w.objects(), first) })
	primary.stop()
	w.equal(w.restored(allEntries), "1")
	if strings.Contains(primary.log(), key[:20]) {
		w.Error("the log has the key")
	}
}

func TestReadersNeedNoRightToWrite(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	primary := w.first(1)
	primary.commit(1)
	primary.stop()
	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		return r.Method != "GET" && refuse(rw, r, http.StatusForbidden, "AccessDenied")
	})
	w.verify().exits(0)
	w.equal(w.restored(allEntries), "1")
	w.follow("f").stop()
	w.equal(w.read(w.db("f"), allEntries), "1")
	w.run("a").exits(1, "AccessDenied")
}
