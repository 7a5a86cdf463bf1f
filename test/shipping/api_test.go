//go:build e2e

package shipping

import (
	"bytes"
	"flag"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "record today's API as the released one")

// baseline holds the export data of the public packages, as they were released.
const baseline = "testdata/api"

// api holds packages by their paths.
type api map[string]*types.Package

func TestReleasedAPIIsKept(t *testing.T) {
	current := load(t, checkout(t))
	if *update {
		must(t, os.RemoveAll(baseline))
		current.write(t, baseline)
	}
	released := read(t, baseline)
	if released[library] == nil {
		t.Fatalf("%s lacks the library", baseline)
	}
	for _, change := range breaks(released, current) {
		t.Error(change)
	}
}

func TestBreaksAreFound(t *testing.T) {
	module := func(public, internal, other string) api {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"go.mod":          "module m\ngo 1.26\n",
			"m.go":            "package m\nimport \"m/internal/e\"\ntype Error = e.Error\n" + public,
			"internal/e/e.go": "package e\n" + internal,
			other + "/p.go":   "package p\n",
		} {
			writeFile(t, filepath.Join(dir, name), []byte(text))
		}
		return load(t, dir)
	}
	old := module("func Open(path string) {}\ntype DB struct{ p e.Pool }", "type Error struct{ Code int }\ntype Pool struct{ Size int }", "counter")
	now := module("func Open(path []byte) {}\ntype DB struct{ New int }", "type Error struct{ Added int }\ntype Pool struct{}", "events")
	want := []string{"m: Open: changed from func(string) to func([]byte)", "m: Error.Code: removed", "m/counter: removed"}
	dir := t.TempDir()
	old.write(t, dir)
	if got := breaks(read(t, dir), now); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// load returns the packages of a module that another module can import.
func load(t *testing.T, dir string) api {
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	must(t, err)
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not compile")
	}
	public := api{}
	for _, p := range loaded {
		if p.Name != "main" && !isInternal(p.PkgPath) {
			public[p.PkgPath] = p.Types
		}
	}
	return public
}

const extension = ".export"

func (a api) write(t *testing.T, dir string) {
	for path, p := range a {
		// Unlike the apidiff command, this leaves the positions out, and with them the paths of this machine.
		var data bytes.Buffer
		must(t, gcexportdata.Write(&data, token.NewFileSet(), p))
		writeFile(t, filepath.Join(dir, path+extension), data.Bytes())
	}
}

func read(t *testing.T, dir string) api {
	found, files := api{}, os.DirFS(dir)
	must(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		path, isPackage := strings.CutSuffix(name, extension)
		if err != nil || !isPackage {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err == nil {
			found[path], err = gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, path)
		}
		return err
	}))
	return found
}

// breaks lists the changes after which a program may no longer compile.
func breaks(old, now api) (found []string) {
	for _, path := range slices.Sorted(maps.Keys(old)) {
		if now[path] == nil {
			found = append(found, path+": removed")
			continue
		}
		for _, change := range append(incompatible(old[path], now[path]), aliasBreaks(old[path], now[path])...) {
			found = append(found, path+": "+change)
		}
	}
	return found
}

func incompatible(old, now *types.Package) (messages []string) {
	for _, change := range apidiff.Changes(old, now).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

// aliasBreaks looks into the internal types that a package exports by an alias,
// which apidiff compares by their names alone.
func aliasBreaks(old, now *types.Package) (messages []string) {
	for _, name := range old.Scope().Names() {
		was, is := aliased(old, name), aliased(now, name)
		if was == nil || is == nil {
			continue
		}
		ofType := regexp.MustCompile(`^(\(\*)?` + was.Name() + `\b`)
		for _, message := range incompatible(was.Pkg(), is.Pkg()) {
			if ofType.MatchString(message) {
				messages = append(messages, message)
			}
		}
	}
	return messages
}

// aliased returns the internal type that an exported name stands for, if it does.
func aliased(p *types.Package, name string) *types.TypeName {
	if alias, ok := p.Scope().Lookup(name).(*types.TypeName); ok && alias.Exported() {
		if named, ok := types.Unalias(alias.Type()).(*types.Named); ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path()) {
			return named.Obj()
		}
	}
	return nil
}
