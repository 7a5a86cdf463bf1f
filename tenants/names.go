package tenants

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	extension   = ".db"
	longestName = 64 // bytes; three times that and a suffix fit in a file name
)

// badName is also an unknown name, since no tenant can have it.
type badName struct{}

func (badName) Error() string {
	return fmt.Sprintf(`a name is text of 1 to %d bytes without slashes or control characters, and is not "." or ".."`, longestName)
}

func (badName) Is(target error) bool { return target == fs.ErrInvalid || target == fs.ErrNotExist }

func (s *Set) path(name string) (string, error) {
	file, ok := fileOf(name)
	if !ok {
		return "", badName{}
	}
	return filepath.Join(s.dir, file), nil
}

// Windows takes these for devices, whatever follows a dot.
var device = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])$`)

// fileOf escapes all that some file system would fold, refuse or misread.
// It does so on every system, so that a directory can move between them.
func fileOf(name string) (file string, ok bool) {
	if name == "" || name == "." || name == ".." || len(name) > longestName || !utf8.ValidString(name) ||
		strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return "", false
	}
	var escaped []byte
	for i, b := range []byte(name) {
		if plain := 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' || b == '_'; plain && (i > 0 || !device.MatchString(name)) {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02x", b)
		}
	}
	return string(escaped) + extension, true
}

// namesIn passes over the files that no name leads to.
func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("tenants: %w", err)
	}
	names := []string{}
	for _, entry := range entries {
		name, _ := url.PathUnescape(strings.TrimSuffix(entry.Name(), extension))
		if file, _ := fileOf(name); file == entry.Name() && entry.Type().IsRegular() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
