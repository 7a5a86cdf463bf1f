package child

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Databases returns the SQLite files that processes of the group have open.
//
// It knows them by the bytes that SQLite locks or by their WAL, since opening one would drop this process's locks on it.
func (g *Group) Databases() (paths []string) {
	processes, _ := os.ReadDir("/proc") // without it there is no warning
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		if group, err := syscall.Getpgid(pid); err != nil || group != g.guard.Process.Pid {
			continue
		}
		descriptors, _ := filepath.Glob("/proc/" + process.Name() + "/fd/*")
		for _, descriptor := range descriptors {
			path, _ := os.Readlink(descriptor)
			if database, ok := strings.CutSuffix(path, "-wal"); ok {
				paths = append(paths, database)
			} else if info, _ := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1)); bytes.Contains(info, sharedLock) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// sharedLock ends the range of a database's lock: https://sqlite.org/fileformat.html#the_lock_byte_page
var sharedLock = []byte(" 1073742335\n")
