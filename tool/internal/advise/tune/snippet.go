package tune

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"slices"
	"strconv"
	"text/template"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

//go:embed snippets/*.tmpl
var files embed.FS

var templates = template.Must(template.ParseFS(files, "snippets/*.tmpl"))

// view is what a template gets.
type view struct {
	target.Config
	Package string
	// Setup holds the PRAGMAs that the code runs itself.
	Setup []target.Pragma
	// CacheMiB and FullSync are Litepace's options.
	CacheMiB int
	FullSync bool
}

// snippet returns a file of package pkg whose function Open opens a database as config says.
func snippet(config target.Config, pkg string) (string, error) {
	v := view{Config: config, Package: pkg, Setup: config.Settings()}
	name := "sql.tmpl"
	switch {
	case config.IsLitepace():
		name = "litepace.tmpl"
		v.preferOptions()
	case config.StepsStatements():
		name = "direct.tmpl"
	}
	var source bytes.Buffer
	if err := templates.ExecuteTemplate(&source, name, v); err != nil {
		return "", err
	}
	formatted, err := format.Source(source.Bytes())
	if err != nil {
		return "", fmt.Errorf("write the code for %s: %w", config.Name, err)
	}
	return string(formatted), nil
}

// preferOptions takes the PRAGMAs that Litepace has an option for out of the set-up.
func (v *view) preferOptions() {
	const kibPerMiB = 1024
	if kib, _ := strconv.Atoi(v.Pragma("cache_size")); kib < 0 && kib%kibPerMiB == 0 {
		v.CacheMiB = -kib / kibPerMiB
	}
	durability := v.ActualDurability()
	v.FullSync = durability == target.Full
	v.Setup = slices.DeleteFunc(slices.Clone(v.Setup), func(p target.Pragma) bool {
		return p.Name == "cache_size" && v.CacheMiB > 0 || p.Name == "synchronous" && durability != target.Off
	})
}
