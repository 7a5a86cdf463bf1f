package sqltext

import (
	"slices"
	"strings"
)

// The pragmas of SQLite's encrypting builds. Other builds ignore them.
var keyPragmas = []string{"key", "rekey", "hexkey", "hexrekey", "textkey", "textrekey"}

// KeyAt returns the offset of the first encryption key that a PRAGMA or ATTACH in sql gives, or -1.
func KeyAt(sql string) int {
	if lower := strings.ToLower(sql); !strings.Contains(lower, "key") || !strings.Contains(lower, "pragma") && !strings.Contains(lower, "attach") {
		return -1
	}
	for statement := range statements(sql) {
		if at := keyIn(statement); at >= 0 {
			return at
		}
	}
	return -1
}

func keyIn(statement []Token) int {
	for i := 1; i < len(statement)-1; i++ {
		pragma := statement[0].Is("pragma") && (i == 1 || statement[i-1].Is(".")) && !statement[i+1].Is(".") && slices.Contains(keyPragmas, statement[i].name())
		if pragma || statement[0].Is("attach") && i > 3 && statement[i].Is("key") {
			return statement[i].End()
		}
	}
	return -1
}

// WithoutKeys cuts sql off before its first encryption key.
func WithoutKeys(sql string) string {
	if at := KeyAt(sql); at >= 0 {
		return sql[:at] + " …"
	}
	return sql
}
