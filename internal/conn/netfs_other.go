//go:build !linux && !darwin

package conn

import (
	"path/filepath"
	"strings"
)

// NetworkFileSystem recognises only Windows' \\server\share paths.
func NetworkFileSystem(path string) string {
	volume := filepath.VolumeName(existing(path))
	if strings.HasPrefix(volume, `\\`) && !strings.HasSuffix(volume, ":") {
		return "SMB"
	}
	return ""
}
