package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A workspace is a copy of a suite's module, to which we add the choice of driver.
type workspace struct {
	suite
	dir string
}

func (w workspace) goCommand(env []string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, append(append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off"), env...), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return stdout, err
}

func (w workspace) source() (string, error) {
	checkout := filepath.Join(*checkouts, w.name)
	if _, err := os.Stat(checkout); err == nil && *checkouts != "" {
		return checkout, nil
	}
	answer, err := w.goCommand(nil, "mod", "download", "-json", w.module)
	var module struct{ Dir, Error string }
	if json.Unmarshal(answer, &module) == nil && module.Error != "" {
		err = errors.New(module.Error)
	}
	return module.Dir, err
}

// swap takes the name that mattn has been told to leave free.
const swap = `package swap

import (
	"database/sql"
	"os"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/native"
	"github.com/litepace/litepace/stdlib"
	"github.com/mattn/go-sqlite3"
)

func init() {
	switch os.Getenv("SUITE_DRIVER") {
	case "` + string(onMattn) + `":
		sql.Register("sqlite3", &sqlite3.SQLiteDriver{})
	case "` + string(onPure) + `":
		sql.Register("sqlite3", &stdlib.Driver{})
	case "` + string(onC) + `":
		sql.Register("sqlite3", &stdlib.Driver{Options: litepace.Options{Engine: native.Engine()}})
	}
}
`

func (w workspace) prepare() error {
	source, err := w.source()
	if err != nil {
		return err
	}
	root, err := filepath.Abs(*library)
	if err != nil {
		return err
	}
	if err := errors.Join(os.CopyFS(w.dir, os.DirFS(source)), w.write("litepace_swap/swap.go", swap)); err != nil {
		return err
	}
	for _, folder := range w.packages {
		if err := w.swapIn(folder); err != nil {
			return err
		}
	}
	const litepace = "github.com/litepace/litepace"
	// GORM's tests expect GORM itself in the folder above.
	_, err = w.goCommand(nil, "mod", "edit", "-require", litepace+"@v0.0.0", "-replace", litepace+"="+root, "-replace", "gorm.io/gorm=gorm.io/gorm@v1.31.2")
	return err
}

func (w workspace) write(name, text string) error {
	path := filepath.Join(w.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
}

// testFiles returns the texts of a folder's tests, by their names in the workspace.
func (w workspace) testFiles(folder string) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(w.dir, folder, "*_test.go"))
	texts := map[string]string{}
	for _, path := range paths {
		text, readErr := os.ReadFile(path)
		texts[filepath.Join(folder, filepath.Base(path))], err = string(text), errors.Join(err, readErr)
	}
	return texts, err
}

func (w workspace) swapIn(folder string) error {
	texts, err := w.testFiles(folder)
	if err != nil {
		return err
	}
	external := ""
	for name, text := range texts {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.PackageClauseOnly)
		if err != nil {
			return err
		}
		if name == w.unrelated {
			text = "package " + file.Name.Name
		}
		if err := w.write(name, strings.NewReplacer(w.swaps...).Replace(text)); err != nil {
			return err
		}
		external = strings.TrimSuffix(file.Name.Name, "_test") + "_test"
	}
	module, _, _ := strings.Cut(w.module, "@")
	return w.write(filepath.Join(folder, "litepace_swap_test.go"), fmt.Sprintf("package %s\n\nimport _ %q\n", external, module+"/litepace_swap"))
}
