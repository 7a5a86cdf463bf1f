package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// This file holds the checks for times that mattn's driver treats otherwise than Litepace's own API does.

// scansAsTime is true for the types from which database/sql drivers make a time.Time.
func scansAsTime(c *schema.Column) bool {
	return slices.Contains([]string{"date", "datetime", "timestamp"}, strings.ToLower(c.Type))
}

func (e *exam) integerTimes() error {
	return e.eachColumn(func(c *columnProfile) {
		if n := c.types[sqlite3.INTEGER]; n > 0 && scansAsTime(c.Column) {
			e.add(Finding{
				Table:   c.table.Name,
				Problem: fmt.Sprintf("%s is declared %s and holds integers (%s)", qualified(c.table, c.Column), c.Type, display.Count(n, "row")),
				Remedy:  "Use the stdlib driver, which reads them as mattn does. Or scan them into an int64, or into litepace.UnixMilli if they are milliseconds.",
			})
		}
	})
}

func (e *exam) unreadableTimes() error {
	return e.eachColumn(func(c *columnProfile) {
		if c.notTimes > 0 {
			e.add(Finding{
				Table: c.table.Name,
				Problem: fmt.Sprintf("%s is declared %s and holds text that is no time (%s)",
					qualified(c.table, c.Column), c.Type, display.Count(c.notTimes, "row")),
				Remedy: "Use the stdlib driver, which reads them as mattn does. Or correct the values, or scan them into a string.",
			})
		}
	})
}

// goZone matches the format of a time that mattn or modernc wrote.
var goZone = regexp.MustCompile(`^0000-00-00 00:00:00(?:\.0+)? ?([+-][\d:]+)$`)

func (e *exam) localTimes() error {
	return e.eachColumn(func(c *columnProfile) {
		if c.times.ruledOut || c.times.mixed() != nil {
			return
		}
		for format := range c.times.formats {
			if match := goZone.FindStringSubmatch(format); match != nil && offsetOf(match[1]) != "" {
				e.add(Finding{
					Table: c.table.Name, Problem: fmt.Sprintf("%s holds times in the zone %s", qualified(c.table, c.Column), offsetOf(match[1])),
					Remedy: "Use the stdlib driver, which writes times as mattn does. Or run the SQL, which rewrites them in UTC, when you move.",
					SQL:    lines(c.unifyTimes()...), ChangesData: true,
				})
				return
			}
		}
	})
}
