package conn

import "syscall"

// NetworkFileSystem names the file system of path if it is a network one.
func NetworkFileSystem(path string) string {
	const mountLocal = 0x1000 // MNT_LOCAL
	var info syscall.Statfs_t
	if syscall.Statfs(existing(path), &info) != nil || info.Flags&mountLocal != 0 {
		return ""
	}
	var name []byte
	for _, c := range info.Fstypename {
		if c == 0 {
			break
		}
		name = append(name, byte(c))
	}
	return string(name)
}
