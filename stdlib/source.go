package stdlib

import (
	"cmp"
	"maps"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/dberr"
)

const inMemory = ":memory:"

// source is a connection string, together with the options of its driver.
type source struct {
	driver  *Driver
	options litepace.Options

	path       string // or inMemory
	memoryName string // under which connections share a database in memory
	private    bool   // each connection has one of its own
	mustExist  bool

	pragmas   []conn.Pragma // by name, and without those that say what is the default
	queryOnly bool
	begin     string
	location  *time.Location
}

// refuse never repeats a value, which may be a secret.
func refuse(format string, args ...any) error {
	return dberr.New(dberr.Misuse, "", "in the connection string, "+format, args...)
}

func parse(name string, d *Driver) (*source, error) {
	s := &source{driver: d, options: d.Options, path: name, begin: "BEGIN"}
	query := ""
	if at := strings.IndexByte(name, '?'); at > 0 {
		s.path, query = name[:at], name[at+1:]
	}
	keys, err := url.ParseQuery(query)
	if err != nil {
		return nil, refuse("a %% or ; is not escaped as in a URL")
	}
	// SQLite's own keys count only in a URI: https://sqlite.org/uri.html
	if uri, ok := strings.CutPrefix(s.path, "file:"); ok {
		if err := s.readURI(uri, keys); err != nil {
			return nil, err
		}
	}
	if vfs := keys.Get("vfs"); vfs == "memdb" {
		s.share(strings.HasPrefix(s.path, "/"))
	} else if !slices.Contains([]string{"", "unix", "win32"}, vfs) {
		return nil, refuse("vfs names one that Litepace does not have")
	}
	if s.memoryName == "" && (s.path == "" || s.path == inMemory) {
		s.share(false)
	}
	given := choices{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		for _, text := range keys[key] {
			if err := given.add(key, text); err != nil {
				return nil, err
			}
		}
	}
	return s, s.apply(given)
}

// share puts the database in memory, for all who use its name or for one connection.
func (s *source) share(shared bool) {
	s.memoryName, s.path, s.private, s.mustExist = "/"+s.path, inMemory, !shared, false
}

func (s *source) readURI(uri string, keys url.Values) error {
	if rest, ok := strings.CutPrefix(uri, "//"); ok {
		host, path, _ := strings.Cut(rest, "/")
		if uri = "/" + path; host != "" && host != "localhost" {
			return refuse("file:// must be followed by an absolute path")
		}
	}
	uri, _, _ = strings.Cut(uri, "#")
	if s.path = uri; runtime.GOOS == "windows" && len(uri) > 2 && uri[0] == '/' && uri[2] == ':' {
		s.path = uri[1:]
	}
	if path, err := url.PathUnescape(s.path); err == nil { // SQLite takes a stray % as it stands
		s.path = path
	}
	mode := s.options.Mode
	switch keys.Get("mode") {
	case "":
	case "ro":
		mode = litepace.ReadOnly
	case "rw", "rwc":
		mode, s.mustExist = litepace.ReadWrite, keys.Get("mode") == "rw"
	case "memory":
		s.share(keys.Get("cache") == "shared")
	default:
		return refuse("mode must be ro, rw, rwc or memory")
	}
	if on, _ := readSwitch(keys.Get("immutable")); on == "1" || mode == litepace.ReadOnly && s.options.Mode == litepace.Immutable {
		mode = litepace.Immutable
	}
	if s.options.Mode != litepace.ReadWrite && mode != s.options.Mode {
		return refuse("mode or immutable contradicts Options.Mode")
	}
	s.options.Mode = mode
	switch cache := keys.Get("cache"); {
	case !slices.Contains([]string{"", "shared", "private"}, cache):
		return refuse("cache must be shared or private")
	case s.memoryName == "" && s.path == inMemory:
		s.share(cache == "shared")
	}
	return nil
}

func (s *source) apply(given choices) error {
	if timeout, ok := given["busy_timeout"]; ok {
		millis, _ := strconv.ParseInt(timeout.value, 10, 64)
		wanted := time.Duration(min(max(millis, 1), (24*time.Hour).Milliseconds())) * time.Millisecond
		if cmp.Or(s.options.BusyTimeout, wanted) != wanted {
			return refuse("%s contradicts Options.BusyTimeout", timeout.key)
		}
		s.options.BusyTimeout = wanted
	}
	s.options.BusyTimeout = cmp.Or(s.options.BusyTimeout, 5*time.Second)
	if level, ok := given["synchronous"]; ok && level.value >= "2" {
		s.options.Durability = litepace.Full
	} else if ok && s.options.Durability == litepace.Full {
		return refuse("%s contradicts Options.Durability", level.key)
	}
	if size, ok := given["cache_size"]; ok && s.options.CacheBytes != 0 && size.value != strconv.FormatInt(-s.options.CacheBytes>>10, 10) {
		return refuse("%s contradicts Options.CacheBytes", size.key)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := given[name].value; {
		case name == "_txlock" && value != "deferred":
			s.begin = "BEGIN " + strings.ToUpper(value)
		case name == "_loc":
			s.location, _ = time.LoadLocation(value) // it has been checked
		case name == "query_only":
			s.queryOnly = value == "1"
		case name[0] == '_', name == "busy_timeout", slices.Contains(conn.ForcedPragmas, name):
		case name == "foreign_keys" && value == "0", name == "synchronous" && (value == "1" || value == "2"):
		default:
			s.pragmas = append(s.pragmas, conn.Pragma{Name: name, Value: value})
		}
	}
	return nil
}
