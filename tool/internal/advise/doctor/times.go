package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

func (e *exam) mixedTimes() error {
	return e.eachColumn(func(c *columnProfile) {
		formats := c.times.mixed()
		if formats == nil {
			return
		}
		f := Finding{
			Table:   c.table.Name,
			Problem: qualified(c.table, c.Column) + " holds times as " + describeCounts(formats),
			Remedy:  "Make every writer use one format first. The SQL takes a time without a zone to be UTC, and drops the offsets.",
			SQL:     lines(c.unifyTimes()...), ChangesData: true,
		}
		if formats[otherDates] > 0 {
			f.Remedy += " It leaves the other notation to you, since 01/02 can be read two ways."
		}
		e.add(f)
	})
}

var fraction = regexp.MustCompile(`\.0+`)

// mixed returns the counts by format, or nil if the column's values sort as its times do.
func (p *timeProfile) mixed() map[string]int64 {
	formats := map[string]int64{}
	for format, n := range p.formats {
		// Fractions of varying length sort rightly, except before a Z, which sorts after the digits.
		if !strings.HasSuffix(format, "Z") {
			format = fraction.ReplaceAllString(format, "")
		}
		format = strings.NewReplacer("0000-00-00", "YYYY-MM-DD", "T00:00:00", "Thh:mm:ss", " 00:00:00", " hh:mm:ss", "T00:00", "Thh:mm", " 00:00", " hh:mm").Replace(format)
		formats[format] += *n
	}
	// Numbers alone could be anything.
	if p.ruledOut || len(formats) < 2 || !p.named && !p.hasText() || p.sortsAsText() {
		return nil
	}
	return formats
}

var shapeParts = regexp.MustCompile(`^0000-00-00([ T])([0:.]+)(.*)$`)

// sortsAsText reports whether the formats differ only in how much they leave out, as a date does beside a date and time.
func (p *timeProfile) sortsAsText() bool {
	kinds := map[string]bool{}
	longest, shortestBeforeZ := 0, math.MaxInt
	for format := range p.formats {
		if !isoShape.MatchString(format) {
			return false
		}
		if parts := shapeParts.FindStringSubmatch(format); parts != nil {
			separator, clock, zone := parts[1], parts[2], parts[3]
			kinds[separator+offsetOf(zone)], longest = true, max(longest, len(clock))
			if zone == "Z" {
				shortestBeforeZ = min(shortestBeforeZ, len(clock))
			}
		}
	}
	return len(kinds) <= 1 && shortestBeforeZ >= longest
}

// offsetOf spells a zone in one way, and UTC as nothing.
func offsetOf(zone string) string {
	if strings.Trim(zone, "Z +-0:") == "" {
		return ""
	}
	digits := strings.NewReplacer(" ", "", ":", "").Replace(zone)
	return digits[:3] + ":" + digits[3:]
}

func (p *timeProfile) hasText() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.formats)), isoShape.MatchString)
}

// commonUnit returns the Unix unit that the column should keep to, or nil for text.
func (c *columnProfile) commonUnit() *timeUnit {
	var best *timeUnit
	var most, total int64
	for _, n := range c.times.formats {
		total += *n
	}
	for i, unit := range timeUnits {
		if n := c.times.formats[unit.name]; n != nil && *n > most && unit.perSecond > 0 {
			best, most = &timeUnits[i], *n
		}
	}
	if c.Affinity() == schema.Text || c.Affinity() != schema.Integer && c.times.hasText() && 2*most <= total {
		return nil
	}
	return best
}

// unifyTimes returns statements that rewrite all times in the commonest Unix
// unit, or else in the library's layout.
func (c *columnProfile) unifyTimes() (statements []string) {
	column, target := quote(c.Name), c.commonUnit()
	// convert takes the arguments of a date function for the whole seconds, and the nanoseconds.
	convert := func(seconds, nanos, where string) {
		value := fmt.Sprintf("datetime(%s) || printf('.%%09dZ', %s)", seconds, nanos)
		if target != nil {
			value = fmt.Sprintf("strftime('%%s', %s) * %d + (%s) / %d", seconds, target.perSecond, nanos, 1e9/target.perSecond)
		}
		statements = append(statements, c.update(fmt.Sprintf("coalesce(\n  %s,\n  %s)\n ", value, column), where))
	}
	if c.times.hasText() {
		zone := fmt.Sprintf("ltrim(substr(%s, 20), '.0123456789')", column)
		offset := fmt.Sprintf("iif(%[1]s GLOB ' *', substr(%[1]s, 2, 3) || ':' || substr(%[1]s, 5, 2), %[1]s)", zone)
		digits := fmt.Sprintf("substr(%[1]s, 21, max(length(%[1]s) - 20 - length(%[2]s), 0))", column, zone)
		pattern := "????-??-??*"
		if target == nil {
			pattern = "????-??-???*" // a date alone sorts rightly, and queries may compare with it
		}
		convert(fmt.Sprintf("substr(%s, 1, 19) || %s", column, offset),
			fmt.Sprintf("CAST(substr(%s || '000000000', 1, 9) AS INTEGER)", digits), column+" GLOB '"+pattern+"'")
	}
	for _, unit := range timeUnits {
		if c.times.formats[unit.name] == nil || target != nil && unit == *target {
			continue
		}
		where := fmt.Sprintf("CAST(%s AS NUMERIC) BETWEEN %.0f AND %.0f", column, unit.lowest, unit.highest)
		number, perSecond := column, unit.perSecond
		switch perSecond { // these two may have fractions
		case 0:
			number, perSecond = fmt.Sprintf("round((%s - 2440587.5) * 86400000)", column), 1e3
		case 1:
			number, perSecond = fmt.Sprintf("round(%s * 1000000)", column), 1e6
		}
		number = "CAST(" + number + " AS INTEGER)"
		convert(fmt.Sprintf("%s / %d, 'unixepoch'", number, perSecond), fmt.Sprintf("%s %% %d * %d", number, perSecond, 1e9/perSecond), where)
	}
	return statements
}

// describeCounts lists the commonest first.
func describeCounts(counts map[string]int64) string {
	const shown = 4
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(len(names), shown)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", name, display.Count(counts[name], "row")))
	}
	if len(names) > shown {
		parts = append(parts, fmt.Sprintf("%d more", len(names)-shown))
	}
	return display.List(parts)
}
