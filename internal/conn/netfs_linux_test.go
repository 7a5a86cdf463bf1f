package conn

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A test cannot mount NFS, so it lists the file system that it runs on as a network one.
func TestWALIsRefusedOnANetworkFileSystem(t *testing.T) {
	dir := t.TempDir()
	var info syscall.Statfs_t
	if err := syscall.Statfs(dir, &info); err != nil {
		t.Fatal(err)
	}
	if name := NetworkFileSystem(dir); name != "" {
		t.Fatalf("the temporary directory is taken for %s", name)
	}
	networkFileSystems[uint32(info.Type)] = "NFS"
	defer delete(networkFileSystems, uint32(info.Type))

	for name, version := range map[string]string{"rollback.db": "\x01\x01", "wal.db": "\x02\x02"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("SQLite format 3\x00\x10\x00"+version), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		file             string
		access           Access
		allowed, refused bool
	}{
		{"new.db", ReadWrite, false, true},
		{"new.db", ReadWrite, true, false},
		{"rollback.db", ReadWrite, false, true},
		{"rollback.db", ReadOnly, false, false},
		{"wal.db", ReadOnly, false, true},
		{"wal.db", Immutable, false, false},
	} {
		err := (&Database{Path: filepath.Join(dir, c.file), Access: c.access}).CheckFile(c.allowed)
		if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "network file system (NFS)") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
