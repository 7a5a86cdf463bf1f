package conn

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/sqltext"
)

type setting struct{ name, value string }

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

// applySettings applies those that do not touch the file.
func (c *Conn) applySettings() error {
	synchronous := "1"
	if c.profile.FullSync {
		synchronous = "2"
	}
	busyMillis := (c.profile.BusyTimeout + time.Millisecond - 1).Milliseconds()
	for _, s := range []setting{
		{"busy_timeout", strconv.FormatInt(busyMillis, 10)},
		{"synchronous", synchronous},
		// On macOS a plain fsync leaves the data in the drive's cache.
		{"fullfsync", flag(c.profile.FullSync)},
		{"checkpoint_fullfsync", "1"},
		{"foreign_keys", flag(c.role != Maintainer && !c.profile.Lax)},
		{"temp_store", "1"}, // through engine.TempFile
		{"cache_size", cacheSetting(c.firstCacheBytes())},
	} {
		if err := c.set(s.name, s.value); err != nil {
			return err
		}
	}
	return nil
}

// applyPragmas comes last, since one of them may forbid writing.
func (c *Conn) applyPragmas() error {
	for _, p := range c.profile.Pragmas {
		if c.role == Maintainer && p.Name == "foreign_keys" {
			continue
		}
		if err := c.Setup("PRAGMA "+p.Name+"="+sqltext.Quote(p.Value), &noArgs); err != nil {
			return err
		}
	}
	return nil
}

// set changes a setting and reads it back.
func (c *Conn) set(name, want string) error {
	_, err := c.pragma(name + "=" + want)
	// Switching to WAL fails at once when others switch too, whatever the busy timeout.
	for deadline := time.Now().Add(c.profile.BusyTimeout); errors.Is(err, dberr.ErrBusy) && time.Now().Before(deadline); {
		time.Sleep(rand.N(5 * time.Millisecond))
		_, err = c.pragma(name + "=" + want)
	}
	if err != nil {
		return err
	}
	got, err := c.pragma(name)
	if err == nil && got != want {
		return dberr.New(dberr.CantOpen, "", "PRAGMA %s is %s after being set to %s", name, got, want)
	}
	return err
}

// layout is the settings of the file itself, which SQLite silently ignores
// once the file has its first page, or is in WAL mode.
type layout struct {
	open   bool // the file is new, and WAL mode waits for OnConnect
	wanted map[string]string
}

func shapesFile(pragma string) bool { return pragma == "page_size" || pragma == "auto_vacuum" }

// noteSetting sees a user's PRAGMA for the main database, and reports whether to let it run.
func (c *Conn) noteSetting(name, argument string) bool {
	switch ofFile := shapesFile(name); {
	case ofFile && (c.layout.open || c.role == Maintainer):
		c.layout.wanted[name] = argument
	case c.role != settingUp:
	case ofFile, name == "journal_mode" && c.layout.open:
		return false
	case name == "mmap_size":
		c.share.mayMap = false
	case name == "cache_size":
		c.share.cacheWanted = 0
	}
	return true
}

// applyLayout rebuilds a new file, in case OnConnect wrote to it before it chose.
func (c *Conn) applyLayout() error {
	c.layout.open = false
	if len(c.layout.wanted) == 0 {
		return nil
	}
	for name, argument := range c.layout.wanted {
		if _, err := c.pragma("main." + name + "=" + sqltext.Quote(argument)); err != nil {
			return err
		}
	}
	_, err := c.Inspect("VACUUM")
	return err
}

// CheckLayout reports a setting of the file that a Maintainer has asked for in vain.
func (c *Conn) CheckLayout() error {
	numbers := map[string]string{"none": "0", "full": "1", "incremental": "2"}
	for name, argument := range c.layout.wanted {
		got, err := c.pragma("main." + name)
		if err != nil {
			return err
		}
		if got == cmp.Or(numbers[strings.ToLower(argument)], argument) {
			continue
		}
		remedy := "run VACUUM after it, in the same Maintain"
		if name == "page_size" {
			remedy = "a file in WAL mode keeps its page size, so set it in OnConnect before the file exists"
		}
		return dberr.New(dberr.Misuse, "", "PRAGMA %s = %s had no effect; %s", name, argument, remedy)
	}
	return nil
}
