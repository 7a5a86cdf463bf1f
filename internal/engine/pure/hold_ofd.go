//go:build (linux || darwin) && !sqlite3_flock && !sqlite3_dotlk

package pure

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Hold takes the lock as the driver does, for its own descriptor: https://sqlite.org/lockingv3.html
func (Engine) Hold(path string) (release func(), err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	release = func() { _ = f.Close() } // nothing was written
	setOFDLock := map[string]int{"linux": 37, "darwin": 90}[runtime.GOOS]
	if err := unix.FcntlFlock(f.Fd(), setOFDLock, &unix.Flock_t{Type: unix.F_RDLCK, Start: 0x40000002, Len: 510}); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
