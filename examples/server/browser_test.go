//go:build e2e && unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// twoWindows types into one copy of the page, and reports what the other comes to show.
const twoWindows = `<iframe src="/lists/ann"></iframe><iframe src="/lists/ann"></iframe><script>
onload = async () => {
	const [typing, watching] = [frames[0].document, frames[1].document];
	const shown = () => [...watching.querySelectorAll("li")].map(item => item.textContent);
	for (const [i, item] of ["tea", "<b>milk</b>"].entries()) {
		typing.querySelector("input").value = item;
		typing.querySelector("button").click();
		while (shown().length <= i) await new Promise(next => setTimeout(next, 10));
	}
	fetch("/shown?" + new URLSearchParams({items: shown()}));
};
</script>`

func TestTheListUpdatesInChromium(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	s := new(shop)
	defer func() { must(t, s.close()) }()
	must(t, s.open(ctx, t.TempDir()))
	must(t, s.lists.Create(ctx, "ann"))

	shown, mux := make(chan string, 1), http.NewServeMux()
	mux.Handle("/", s.routes())
	mux.HandleFunc("/test", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, twoWindows) })
	mux.HandleFunc("/shown", func(_ http.ResponseWriter, r *http.Request) { shown <- r.FormValue("items") })
	server := httptest.NewServer(mux)
	defer server.Close()
	defer cancel()

	chromium := exec.Command("chromium", "--headless", "--disable-gpu", "--no-first-run", "--user-data-dir="+t.TempDir(),
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", server.URL+"/test")
	if os.Geteuid() == 0 {
		chromium.Args = append(chromium.Args, "--no-sandbox") // it does not start as root with its sandbox
	}
	chromium.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, chromium.Start())
	defer func() {
		_ = syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL) // its helpers too
		_ = chromium.Wait()
	}()
	select {
	case got := <-shown:
		if got != "<b>milk</b>,tea" {
			t.Errorf("the page shows %q", got)
		}
	case <-ctx.Done():
		t.Error("the page never showed both items")
	}
}
