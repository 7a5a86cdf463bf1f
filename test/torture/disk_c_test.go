//go:build linux && litepace_c

package torture

import "github.com/litepace/litepace/test/torture/cdisk"

func mountDisks() {
	cdisk.Mount(func(path string) (cdisk.Disk, bool) {
		d := diskOf(path)
		return d, d != nil
	})
}
