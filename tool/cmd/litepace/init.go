package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/litepace/litepace/tool/internal/advise/draft"
	"github.com/litepace/litepace/tool/internal/cli/display"
)

type initCommand struct {
	Database string `arg:"" name:"db" help:"The database. It is only read, and may be in use."`

	Out string `placeholder:"FILE.toml" help:"The new workload file, or - to print it. Default: the database's name, in this directory."`
}

func (*initCommand) Help() string {
	return examples(
		example{"Write shop.toml", "init shop.db"},
		example{"Print the draft", "init shop.db --out -"},
	)
}

func (i *initCommand) Run(ctx context.Context) error {
	name := strings.TrimSuffix(filepath.Base(i.Database), filepath.Ext(i.Database))
	out := cmp.Or(i.Out, name+".toml")
	if out != "-" {
		if err := checkCreatable(out, "--out"); err != nil {
			return err
		}
	}
	drafted, err := draft.Workload(ctx, name, i.Database, filepath.Dir(out))
	if err != nil {
		return err
	}
	if out == "-" {
		_, err := fmt.Print(drafted.Text)
		return err
	}
	if err := createFile(out, drafted.Text); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Wrote %s, with %s. Set their weights as your application has them, and then run:\n  litepace bench %[1]s --quick\n",
		out, display.Count(drafted.Operations, "operation"))
	return nil
}
