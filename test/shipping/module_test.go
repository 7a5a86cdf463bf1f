//go:build e2e

package shipping

import (
	"net/url"
	"os"
	"strings"
	"testing"
)

// newModule has the program of testdata, and a go.mod that requires nothing.
func newModule(t *testing.T, env ...string) shell {
	sh := shell{t, t.TempDir(), append(env, "CGO_ENABLED=0", "GOWORK=off")}
	must(t, os.CopyFS(sh.dir, os.DirFS("testdata/program")))
	sh.run("go", "mod", "init", "example.com/app")
	return sh
}

func runProgram(sh shell) {
	sh.run("go", "mod", "tidy")
	if got := sh.run("go", "run", "."); got != "2 [ann bo]" {
		sh.t.Errorf("the program printed %q", got)
	}
	for module := range strings.FieldsSeq(sh.run("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}")) {
		if module != library && !strings.HasPrefix(module, "github.com/ncruces/") && !strings.HasPrefix(module, "golang.org/x/") {
			sh.t.Errorf("the program inherits %s, which is not the driver's", module)
		}
	}
}

func TestLibraryFromAClone(t *testing.T) {
	sh := newModule(t)
	sh.run("go", "mod", "edit", "-replace", library+"="+checkout(t))
	runProgram(sh)
}

func TestLibraryFromAGitURL(t *testing.T) {
	repository := url.URL{Scheme: "file", Path: commitCheckout(t)}
	sh := newModule(t,
		"GOPRIVATE="+library, "GONOPROXY="+library, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+repository.String()+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+library)
	sh.run("go", "get", library+"@main")
	runProgram(sh)
}

// commitCheckout returns a new repository with the checkout's files as they are now.
func commitCheckout(t *testing.T) string {
	repository := t.TempDir()
	// With a fixed date, the same files make the same version, which the module cache and the build cache have.
	const date = "2000-01-01T00:00:00Z"
	sh := shell{t, checkout(t), []string{
		"GIT_DIR=" + repository, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date,
	}}
	sh.run("git", "init", "--bare", "--initial-branch=main")
	sh.run("git", "--work-tree=.", "add", "--all")
	sh.run("git", "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=test")
	return repository
}

// The C engine configures SQLite for the whole process, which would change what a peer's worker measures.
func TestOnlyItsOwnWorkerLinksTheCEngine(t *testing.T) {
	const linking = `{{range .Deps}}{{if eq . "` + library + `/native"}}{{$.ImportPath}}{{end}}{{end}}`
	got := shell{t: t, dir: checkout(t)}.run("go", "-C", "tool", "list", "-f", linking, "./cmd/...")
	if want := library + "/tool/cmd/litepace-worker-litepace-native"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
