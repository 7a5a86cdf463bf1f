//go:build cgo

package needs

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/native"
)

func TestTheListsMatchBothEngines(t *testing.T) {
	for kind, pragma := range map[Kind]string{Function: "function_list", Collation: "collation_list", Module: "module_list"} {
		names := func(engine litepace.Engine) []string {
			db, err := litepace.Open(t.Context(), filepath.Join(t.TempDir(), "app.db"), litepace.Options{Engine: engine})
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			names, err := litepace.Select[string](t.Context(), db, "SELECT DISTINCT lower(name) FROM pragma_"+pragma)
			if err != nil || len(names) == 0 {
				t.Fatal(pragma, names, err)
			}
			// Eponymous modules are listed once they have been used.
			return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "pragma_") })
		}
		pure, c := names(litepace.Engine{}), names(native.Engine())
		for _, name := range pure {
			if tag, has := (Need{Kind: kind, Name: name}).OnC(); tag == "" && has != slices.Contains(c, name) {
				t.Errorf("%s %s: the C engine is said to have it: %v", kind, name, has)
			}
		}
		for _, name := range c {
			_, has := Need{kind, name, true}.OnC()
			outsideSchemas := name == "load_extension" || name == "fts3_tokenizer"
			if !slices.Contains(pure, name) && !has && !slices.Contains(fts4Functions, name) && !outsideSchemas {
				t.Errorf("%s %s is only on the C engine", kind, name)
			}
		}
	}
}
