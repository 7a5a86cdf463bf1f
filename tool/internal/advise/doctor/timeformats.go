package doctor

import (
	"regexp"
	"strconv"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// timeUnit is a way to store a time as a number.
type timeUnit struct {
	name      string
	perSecond int64 // 0 for Julian days
	// The bounds are 1990 and 2100, which keeps the units far apart.
	lowest, highest float64
}

const firstSecond, lastSecond = 631152000, 4102444800

var timeUnits = []timeUnit{
	{"Unix seconds", 1, firstSecond, lastSecond},
	{"Unix milliseconds", 1e3, firstSecond * 1e3, lastSecond * 1e3},
	{"Unix microseconds", 1e6, firstSecond * 1e6, lastSecond * 1e6},
	{"Unix nanoseconds", 1e9, firstSecond * 1e9, lastSecond * 1e9},
	{"Julian days", 0, 2447892, 2488070},
}

// otherDates is the format of dates that SQLite cannot read, such as 12/25/2024.
const otherDates = "another notation"

var (
	// isoShape matches a format, in which each digit of the date and time is a 0.
	isoShape  = regexp.MustCompile(`^0000-00-00([ T]00:00(:00(\.0+)?(Z|[+-]\d\d:\d\d| [+-]\d{4})?)?)?$`)
	otherDate = regexp.MustCompile(`^(\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}\b|[A-Z][a-z]{2,8},? .*\b\d{4}\b|\d{1,2} [A-Z][a-z]{2,8} \d{4}\b)`)
)

// timeProfile counts the formats of a column's times.
type timeProfile struct {
	// named is set if the column's name or type speaks of time.
	named bool
	// ruledOut is set by a value which shows that the column is not for times.
	ruledOut bool
	formats  map[string]*int64 // by the unit's name, or by shape
	shape    []byte
}

func newTimeProfile(c *schema.Column) timeProfile {
	return timeProfile{named: c.NamesTime(), formats: map[string]*int64{}}
}

func (p *timeProfile) count(format string) {
	if p.formats[format] == nil {
		p.formats[format] = new(int64)
	}
	*p.formats[format]++
}

func (p *timeProfile) observeNumber(n float64) {
	for i := range timeUnits {
		if unit := &timeUnits[i]; unit.lowest <= n && n <= unit.highest {
			p.count(unit.name)
			return
		}
	}
	p.ruledOut = n != 0 // zero often stands for never
}

func (p *timeProfile) observeText(text []byte) {
	const longestTime = 80
	if len(text) == 0 || len(text) > longestTime {
		p.ruledOut = len(text) > 0
		return
	}
	p.shape = appendShape(p.shape[:0], text)
	if seen := p.formats[string(p.shape)]; seen != nil {
		*seen++
	} else if isoShape.Match(p.shape) {
		p.count(string(p.shape))
	} else if n, err := strconv.ParseFloat(string(text), 64); err == nil {
		p.observeNumber(n)
	} else if p.named && otherDate.Match(text) {
		p.count(otherDates)
	} else {
		p.ruledOut = true
	}
}

// appendShape zeroes the digits up to the zone, which it keeps: two offsets are two formats.
// It drops the zone's name and the clock reading that Go's Time.String adds.
func appendShape(shape, text []byte) []byte {
	const seconds, goOffset = len("2006-01-02 15:04:05"), len(" -0700")
	for i, b := range text {
		switch isDigit := '0' <= b && b <= '9'; {
		case isDigit:
			shape = append(shape, '0')
		case i < seconds || b == '.':
			shape = append(shape, b)
		case b == ' ' && len(text) > i+goOffset && text[i+goOffset] == ' ':
			return append(shape, text[i:i+goOffset]...)
		default:
			return append(shape, text[i:]...)
		}
	}
	return shape
}
