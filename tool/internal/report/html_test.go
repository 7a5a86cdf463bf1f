//go:build e2e

package report

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/report/results"
)

// view is what testdata/inspect.html found in one page at one width.
type view struct {
	Page, Opening                       string
	Width, Overflow, Rows               int
	SmallestLabel                       float64
	Charts, Clipped, Foreign, DeadLinks []string
}

func TestHTMLInChromium(t *testing.T) {
	pages := map[string]struct {
		run   *results.Run
		chart string
		rows  int
	}{
		"fixture.html": {fixture(), "Latency.", 15},
		"awkward.html": {awkwardRun(), "Throughput.", 5},
		"crowded.html": {crowdedRun(), "Scaling by goroutines: read.", 600},
	}
	dir := t.TempDir()
	files := map[string]string{"inspect.html": string(must(os.ReadFile("testdata/inspect.html")))}
	query := url.Values{"width": {"375", "1400"}}
	for name, page := range pages {
		files[name] = render(t, HTML, page.run)
		query.Add("page", name)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}

	views := inspect(t, &url.URL{Scheme: "file", Path: filepath.Join(dir, "inspect.html"), RawQuery: query.Encode()})

	if len(views) != 2*len(pages) {
		t.Fatalf("%d views", len(views))
	}
	for _, v := range views {
		want := pages[v.Page]
		for problem, found := range map[string]bool{
			"it does not open with the findings": !strings.HasPrefix(v.Opening, "Findings") || !strings.Contains(v.Opening, "at equal durability, Litepace is") && !strings.Contains(v.Opening, ", use litepace."),
			"it scrolls sideways":                v.Overflow > 0,
			"a chart is missing":                 !slices.Contains(v.Charts, want.chart),
			"a chart's text is cut off or tiny":  len(v.Clipped) > 0 || v.SmallestLabel < 8,
			"a table lacks rows":                 v.Rows != want.rows,
			"it loads or runs something":         len(v.Foreign) > 0,
			"a link leads nowhere":               len(v.DeadLinks) > 0,
		} {
			if found {
				t.Errorf("%s: %+v", problem, v)
			}
		}
	}
}

func inspect(t *testing.T, page *url.URL) (views []view) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", "--user-data-dir=" + t.TempDir(),
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--allow-file-access-from-files", "--dump-dom", page.String(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root with its sandbox
	}
	var stderr strings.Builder
	chromium := exec.CommandContext(ctx, "chromium", args...)
	chromium.Stderr = &stderr
	dom, err := chromium.Output()
	found := regexp.MustCompile(`<pre id="found">([^<]+)`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("this test needs chromium on the PATH, which make e2e installs: %v\n%s", err, &stderr)
	}
	if err := json.Unmarshal([]byte(must(url.PathUnescape(string(found[1])))), &views); err != nil {
		t.Fatal(err)
	}
	return views
}
