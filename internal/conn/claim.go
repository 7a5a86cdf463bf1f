package conn

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/litepace/litepace/internal/dberr"
)

// claim says that an engine has a file open. Two builds of SQLite in one process know nothing
// of each other, and one that closes a file drops the POSIX locks which the other holds on it.
type claim struct{ path, engine string }

var claims = struct {
	sync.Mutex
	byEngine map[string]map[*claim]struct{}
}{byEngine: map[string]map[*claim]struct{}{}}

func claimFile(path, engine string) (*claim, error) {
	claims.Lock()
	defer claims.Unlock()
	for other, held := range claims.byEngine {
		if other == engine {
			continue
		}
		for c := range held {
			if SameFile(c.path, path) {
				return nil, dberr.New(dberr.Misuse, "", "this process has it open with %s, whose locks %s would break; give every Open of a file the same Engine", other, engine)
			}
		}
	}
	if claims.byEngine[engine] == nil {
		claims.byEngine[engine] = map[*claim]struct{}{}
	}
	c := &claim{path, engine}
	claims.byEngine[engine][c] = struct{}{}
	return c, nil
}

// admit refuses a file that the other engine has open.
func (c *Conn) admit(path string) error {
	held, err := claimFile(path, c.db.Engine.Name())
	held.release()
	return err
}

// release does nothing for a nil claim.
func (c *claim) release() {
	if c != nil {
		claims.Lock()
		defer claims.Unlock()
		delete(claims.byEngine[c.engine], c)
	}
}

// SameFile sees through links, also if the file is yet to be created.
func SameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	if errFirst == nil && errSecond == nil {
		return os.SameFile(first, second)
	}
	return a == b || filepath.Base(a) == filepath.Base(b) && SameFile(filepath.Dir(a), filepath.Dir(b))
}
