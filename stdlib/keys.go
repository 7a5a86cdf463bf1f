package stdlib

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/litepace/litepace/internal/sqltext"
)

// reader returns the one spelling of a value, or else what it should have been.
type reader func(text string) (value, expected string)

// oneOf takes groups of spellings, of which the first stands for the others.
func oneOf(groups ...string) reader {
	return func(text string) (value, expected string) {
		for _, group := range groups {
			if spellings := strings.Fields(group); slices.Contains(spellings, strings.ToLower(text)) {
				return spellings[0], ""
			}
		}
		return "", "one of " + strings.Join(groups, " ")
	}
}

const off, on = "0 no false off", "1 yes true on"

var readSwitch = oneOf(off, on)

func readInteger(text string) (value, expected string) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return "", "a whole number"
	}
	return strconv.FormatInt(n, 10), ""
}

func readZone(text string) (value, expected string) {
	if strings.EqualFold(text, "auto") {
		return "Local", ""
	}
	if _, err := time.LoadLocation(text); err != nil {
		return "", "auto, or a time zone such as Europe/Paris"
	}
	return text, ""
}

// readUnused is for a key that has no effect in mattn's usual build either.
func readUnused(string) (value, expected string) { return "", "" }

// readers has mattn's keys. One that sets a pragma stands under the name of that, without its underscore.
var readers = map[string]reader{
	"auto_vacuum":              oneOf("0 none", "1 full", "2 incremental"),
	"busy_timeout":             readInteger,
	"cache_size":               readInteger,
	"case_sensitive_like":      readSwitch,
	"defer_foreign_keys":       readSwitch,
	"foreign_keys":             readSwitch,
	"ignore_check_constraints": readSwitch,
	"journal_mode":             oneOf("wal", "delete", "truncate", "persist", "memory", "off"),
	"locking_mode":             oneOf("normal", "exclusive"),
	"query_only":               readSwitch,
	"recursive_triggers":       readSwitch,
	"secure_delete":            oneOf(off, on, "fast"),
	"synchronous":              oneOf("0 off", "1 normal", "2 full", "3 extra"),
	"writable_schema":          readSwitch,

	"_loc":             readZone,
	"_mutex":           oneOf("no", "full"),
	"_stmt_cache_size": readInteger,
	"_time_format":     oneOf("sqlite"), // modernc's name for mattn's format
	"_txlock":          oneOf("deferred", "immediate", "exclusive"),
	"_auth":            readUnused, "_auth_user": readUnused, "_auth_pass": readUnused, "_auth_crypt": readUnused, "_auth_salt": readUnused,
}

var shortKeys = map[string]string{
	"_vacuum": "auto_vacuum", "_timeout": "busy_timeout", "_cslike": "case_sensitive_like", "_defer_fk": "defer_foreign_keys",
	"_fk": "foreign_keys", "_journal": "journal_mode", "_locking": "locking_mode", "_rt": "recursive_triggers", "_sync": "synchronous",
}

var (
	leadingWord = regexp.MustCompile(`^\w*`)
	pragmaCall  = regexp.MustCompile(`^\s*(?:(?i:main)\.)?([a-zA-Z]\w*)\s*(?:=\s*(.*?)|\(\s*(.*?)\s*\))?\s*;?$`)
)

// choices are the settings of a connection string, by their names in readers.
type choices map[string]struct{ key, value string }

func (c choices) add(key, text string) error {
	if !strings.HasPrefix(key, "_") {
		return nil
	}
	name := key
	if key == "_pragma" {
		call := pragmaCall.FindStringSubmatch(text)
		if call == nil {
			return refuse("_pragma must look like name(value)")
		}
		name, text = strings.ToLower(call[1]), strings.Trim(call[2]+call[3], `'"`)
		if key += "=" + name; sqltext.KeyAt("PRAGMA "+name+"=x") >= 0 {
			return refuse("%s asks for encryption, which this SQLite does not have; use an encrypted disk", key)
		}
	} else if readers[key] == nil {
		if name = cmp.Or(shortKeys[key], key[1:]); readers[name] == nil || strings.HasPrefix(name, "_") {
			return refuse("the key %s is unknown; docs/migrating.md lists the keys", leadingWord.FindString(key))
		}
	}
	if text == "" {
		return nil
	}
	if read := readers[name]; read != nil {
		var expected string
		if text, expected = read(text); expected != "" {
			return refuse("%s must be %s", key, expected)
		}
	}
	if earlier, ok := c[name]; ok && earlier.value != text {
		return refuse("%s contradicts %s", key, earlier.key)
	}
	c[name] = struct{ key, value string }{key, text}
	return nil
}
