package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// The files that the library looks for in [Dir] and [SharedDir].
const (
	SocketName = "socket"
	// MaxLagName exists while the supervisor has a --max-lag. Without it, no write ever waits for the supervisor.
	MaxLagName = "max-lag"
)

// Dir is where the supervisor of a database keeps its files. The path has no symbolic links.
func Dir(database string) string {
	return filepath.Join(filepath.Dir(database), "."+filepath.Base(database)+"-litepace")
}

// SharedDir is where the supervisor of a whole directory keeps its files.
func SharedDir(directory string) string { return filepath.Join(directory, ".litepace") }

// Replicable reports whether `litepace run --dir` would take a file of this name for a database.
func Replicable(name string) bool {
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	return name != "" && name[0] != '.' && utf8.ValidString(name) && !strings.ContainsAny(name, "/\x00") &&
		!strings.Contains(name, ".partial-") // a backup in progress
}

// WithSocket calls use with a name for the socket of a database that has its own supervisor.
func WithSocket(database string, use func(name string) error) error {
	return WithSocketIn(Dir(database), use)
}

// WithSocketIn calls use with a name for the socket in dir that fits in a socket address.
func WithSocketIn(dir string, use func(name string) error) error {
	const longest = 103 // on macOS; Linux allows 107
	name := filepath.Join(dir, SocketName)
	if len(name) <= longest {
		return use(name)
	}
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	short, err := os.MkdirTemp("/tmp", "litepace")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(dir, filepath.Join(short, "dir")); err != nil {
		return err
	}
	return use(filepath.Join(short, "dir", SocketName))
}

// resolve follows symbolic links. The database need not exist yet.
func resolve(database string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(database); !os.IsNotExist(err) {
		return resolved, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(database))
	return filepath.Join(dir, filepath.Base(database)), err
}
