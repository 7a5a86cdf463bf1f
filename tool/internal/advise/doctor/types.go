package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// anyType is the STRICT type that takes every value.
const anyType schema.Affinity = "ANY"

func (e *exam) mixedTypes() error {
	return e.eachColumn(func(c *columnProfile) {
		if !c.hasMixedTypes() {
			return
		}
		counts := map[string]int64{}
		for kind, name := range map[sqlite3.Datatype]string{sqlite3.INTEGER: "integer", sqlite3.FLOAT: "real", sqlite3.TEXT: "text", sqlite3.BLOB: "blob"} {
			if c.types[kind] > 0 {
				counts[name] = c.types[kind]
			}
		}
		f := Finding{
			Table: c.table.Name, Problem: qualified(c.table, c.Column) + " holds values of type " + describeCounts(counts),
			Remedy: "Look at the odd values first. In a column of numbers the SQL makes other text NULL, " +
				"or its leading digits where NULL is not allowed; in a column of integers it rounds.",
			SQL: c.unifyTypes(), ChangesData: true,
		}
		if c.Affinity() == schema.Numeric && c.intendedType() == schema.Text && c.numbers() > 0 {
			// The column would turn such text straight back into numbers.
			f.SQL, _ = e.rebuildStrict(c.table)
		}
		e.add(f)
	})
}

func (c *columnProfile) numbers() int64 { return c.types[sqlite3.INTEGER] + c.types[sqlite3.FLOAT] }

// classes counts which of numbers, text and blobs the column holds.
func (c *columnProfile) classes() int64 {
	return min(c.numbers(), 1) + min(c.types[sqlite3.TEXT], 1) + min(c.types[sqlite3.BLOB], 1)
}

// takesAnything is true for the types that are meant to mix.
func (c *columnProfile) takesAnything() bool {
	return strings.EqualFold(c.Type, string(anyType)) || c.TypeHas("JSON") && c.classes() > 1
}

func (c *columnProfile) hasMixedTypes() bool {
	if c.table.Strict || c.Generated || c.takesAnything() || c.times.mixed() != nil {
		return false
	}
	return c.classes() > 1 || c.Affinity() == schema.Integer && c.types[sqlite3.INTEGER] > 0 && c.types[sqlite3.FLOAT] > 0
}

// intendedType goes by the declared type where some value bears it out, and else by the majority.
func (c *columnProfile) intendedType() schema.Affinity {
	texts, blobs := c.types[sqlite3.TEXT], c.types[sqlite3.BLOB]
	switch affinity, empty := c.Affinity(), c.classes() == 0; {
	case c.takesAnything(), c.Generated && c.classes() > 1, empty && c.Type == "":
		return anyType
	case affinity == schema.Integer && (empty || c.types[sqlite3.INTEGER] > 0) && (!c.Generated || c.types[sqlite3.FLOAT] == 0),
		affinity == schema.Real && (empty || c.numbers() > 0),
		affinity == schema.Text && (empty || texts > 0),
		c.TypeHas("BLOB") && (empty || blobs > 0):
		return affinity
	case texts > 0 && texts >= c.numbers() && texts >= blobs, empty && c.TypeHas("DATE", "TIME", "JSON", "UUID", "STRING"):
		return schema.Text
	case blobs > c.numbers():
		return schema.Blob
	case c.types[sqlite3.FLOAT] > 0 || c.TypeHas("DEC", "NUM", "MONEY"):
		if c.hugeInteger {
			return anyType
		}
		return schema.Real
	case empty && !c.TypeHas("BOOL"):
		return anyType
	}
	return schema.Integer
}

func (c *columnProfile) unifyTypes() string {
	column, intended := quote(c.Name), c.intendedType()
	if intended == schema.Text || intended == schema.Blob {
		return c.update(fmt.Sprintf("CAST(%s AS %s)", column, intended),
			fmt.Sprintf("typeof(%s) NOT IN ('%s', 'null')", column, strings.ToLower(string(intended))))
	}
	value, odd := "CAST("+column+" AS NUMERIC)", "'text', 'blob'"
	if intended == schema.Integer {
		value, odd = "CAST(round("+value+") AS INTEGER)", "'real', "+odd
	}
	if canBeNull(c.table, c.Column) {
		// The comparison converts the text only if all of it is a number.
		value = fmt.Sprintf("iif(CAST(%[1]s AS NUMERIC) = CAST(%[1]s AS TEXT) OR typeof(%[1]s) = 'real', %[2]s, NULL)", column, value)
	}
	return c.update(value, fmt.Sprintf("typeof(%s) IN (%s)", column, odd))
}

// strictType returns the column's type in a STRICT table, and the statements that make its values fit.
func (c *columnProfile) strictType() (name string, conversions []string) {
	intended := c.intendedType()
	switch {
	case c.hasMixedTypes():
		conversions = []string{c.unifyTypes()}
	case c.classes() > 1, intended == schema.Integer && c.types[sqlite3.FLOAT] > 0, c.times.mixed() != nil && c.numbers() > 0:
		intended = anyType // which fits before and after its times are mended
	}
	if intended == schema.Integer && c.Column != c.table.RowID && slices.Equal(c.table.PrimaryKey, []*schema.Column{c.Column}) {
		return "INT", conversions // INTEGER would make it the rowid
	}
	return string(intended), conversions
}
