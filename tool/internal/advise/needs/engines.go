package needs

import (
	"slices"
	"strings"
)

// The tool does not link the C engine, so these lists say how it differs. A test holds them to both engines.
var (
	onlyOnC       = strings.Fields("fts3 fts4 fts4aux fts3tokenize")
	fts4Functions = strings.Fields("matchinfo offsets optimize")
	fts5Functions = strings.Fields("bm25 highlight")
	mathFunctions = strings.Fields(`acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp
		floor ln log log10 log2 mod pi pow power radians sin sinh sqrt tan tanh trunc`)
	notOnC = map[Kind][]string{
		Module:    strings.Fields("vec1 geopoly"),
		Collation: strings.Fields("uint decimal time"),
		Function:  strings.Fields("regexp base64 soundex decimal ieee754 vec1 geopoly"),
	}
)

// OnC reports whether the C engine has what is needed, and with which build tag, if it takes one.
func (n Need) OnC() (tag string, has bool) {
	switch {
	case n.Missing:
		return "", n.Kind == Module && slices.Contains(onlyOnC, n.Name)
	case n.Kind == Function && slices.Contains(mathFunctions, n.Name):
		return "sqlite_math_functions", true
	case n.Kind == Function && slices.Contains(fts5Functions, n.Name), n.Kind != Collation && strings.HasPrefix(n.Name, "fts5"):
		return "sqlite_fts5", true
	}
	return "", !slices.ContainsFunc(notOnC[n.Kind], func(family string) bool { return strings.HasPrefix(n.Name, family) })
}
