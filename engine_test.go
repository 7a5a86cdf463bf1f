//go:build cgo

package litepace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/pure"
	"github.com/litepace/litepace/native"
)

func TestEnginesTakeTurnsAtAFile(t *testing.T) {
	engines := []litepace.Engine{engine.Seal(pure.Engine{}), native.Engine()}
	path, link := tempPath(t), filepath.Join(t.TempDir(), "link.db")
	must(t, os.Symlink(path, link))
	must(t, openAt(t, path, litepace.Options{}, items).Close())
	for i, first := range engines {
		db := openAt(t, path, litepace.Options{Engine: first}, "")
		must(t, inserts(db, string(rune('a'+i)))())
		for _, name := range []string{path, link} {
			mentions(t, errorOf(litepace.Open(t.Context(), name, litepace.Options{Engine: engines[1-i]})), "the same Engine")
		}
		attaching := withSetUp(litepace.Options{Engine: engines[1-i]}, "ATTACH '"+path+"' AS other")
		mentions(t, errorOf(litepace.Open(t.Context(), tempPath(t), attaching)), "the same Engine")
		must(t, db.Close())
	}
	equal(t, get[int](t, openAt(t, path, litepace.Options{}, ""), "SELECT count(*) FROM items"), 2)
}
