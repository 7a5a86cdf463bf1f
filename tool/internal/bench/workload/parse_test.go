package workload

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/litepace/litepace/tool/internal/bench/target"
)

const operation = "\n[[operation]]\nname = 'one'\nsql = 'SELECT 1'\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	plain := "Database = 'shop.db'\n\nCLIENTS = 50\nduration = '1.5 S'\ndurability = 'FULL'" + operation
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{"plain": plain, "BOM and CRLF": "\ufeff" + windows, "UTF-16": utf16, "CR": strings.ReplaceAll(plain, "\n", "\r")} {
		w, err := Parse(strings.NewReader(text), filepath.Join("dir", "shop.toml"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		c := w.Cases[0]
		if w.Name != "shop" || w.Database != filepath.Join("dir", "shop.db") || c.Groups[0].Clients != 50 ||
			c.Duration.Duration != 1500*time.Millisecond || c.Durability != target.Full || c.Rounds != 6 {
			t.Errorf("%s: %+v", name, w)
		}
	}
}

func TestMistakes(t *testing.T) {
	const setup = "setup = 'SELECT 1'\n"
	const inCase = setup + operation + "[[case]]\nname = 'c'\n"
	for text, want := range map[string]string{
		"":                                        "[[operation]] tables must be from 1",
		operation:                                 "no data",
		setup + "threads = 5" + operation:         `w.toml:2: unknown key "threads"`,
		setup + "clients = 'many'" + operation:    "w.toml:2:",
		setup + "clients = 0" + operation:         "clients must be from 1 to 10000, not 0",
		setup + "clients = 99999999" + operation:  "clients must be from 1 to 10000",
		setup + "duration = 5" + operation:        `"5" is not a duration`,
		setup + "duration = '5 days'" + operation: `"5 days" is not a duration`,
		setup + "duration = '-1s'" + operation:    "a duration must be from 10ms to 1h",
		setup + "durability = 'off'" + operation:  `write "normal" or "full"`,
		setup + operation + operation:             `operation "one": the name appears twice`,

		setup + "clients\u00a0= 5" + operation:          "U+00A0 (no-break space)",
		setup + "clients =\u00a05" + operation:          "U+00A0 (no-break space)",
		setup + "clients = 5\u00a0" + operation:         "U+00A0 (no-break space)",
		setup + "\u200bclients = 5" + operation:         "U+200B (zero width space)",
		setup + "name = “shop”" + operation:             "U+201C (left double quotation mark)",
		setup + "name = «shop»" + operation:             "U+00AB (left-pointing double angle quotation mark) at start of value; write key = value",
		"setup = 'SELECT 1'\r\rthreads = 5" + operation: `w.toml:3: unknown key "threads"`,

		setup + operation + "weight = 0":                   "weight must be from 1",
		setup + operation + "row = 'user'":                 `unknown row "user"`,
		setup + operation + "args = [{ int = [9, 1] }]":    "argument 1: int is [9 1]",
		setup + operation + "args = [{ from = 'users' }]":  `"table.column"`,
		setup + operation + "args = [{}]":                  "exactly one of",
		setup + operation + "expect = { key = 'id' }":      "there are no args",
		inCase + "data = 'big'":                            "there is no [data.big]",
		inCase + "groups = [{clients=1,operations=['x']}]": `there is no operation "x"`,
		"clients = 2\n" + inCase:                           "in each case's groups",

		setup + operation + "args = [{ value = 1 }, { int = [1, 9] }]\nexpect.checksum = true": "each argument must be a value or null",
	} {
		if _, err := Parse(strings.NewReader(text), "w.toml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\ngot  %v\nwant %s", text, err, want)
		}
	}
}
