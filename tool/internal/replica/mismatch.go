package replica

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/child"
	"github.com/litepace/litepace/tool/internal/replica/lease"
)

// watchFiles warns, once, if the application has databases open and none of them is replicated.
func (s *supervisor) watchFiles(ctx context.Context, group *child.Group) {
	replicated := func(path string) bool {
		return slices.ContainsFunc(s.units, func(u *unit) bool {
			return path == u.home.Path || u.home.Directory && filepath.Dir(path) == u.home.Path
		})
	}
	// It may open its databases one after another, so one look is not enough.
	for delay, looks := 50*time.Millisecond, 0; lease.Sleep(ctx, delay); {
		open := group.Databases()
		switch {
		case slices.ContainsFunc(open, replicated):
			return
		case len(open) == 0:
			delay, looks = min(delay*3/2, 5*time.Second), 0
		case looks < 3:
			delay, looks = 200*time.Millisecond, looks+1
		default:
			for _, u := range s.units {
				u.log.Warn("the application has opened another database than the one that is replicated", "replicated", u.home.Path, "opened", open)
			}
			return
		}
	}
}
