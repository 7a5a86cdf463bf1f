package sqltext

import "strings"

// OnlyNames returns sql with backticks for its double quotes, since SQLite never reads those as text.
func OnlyNames(sql string) string {
	if !strings.Contains(sql, `"`) {
		return sql
	}
	var out strings.Builder
	copied := 0
	for _, t := range Tokens(sql) {
		if len(t.Text) >= 2 && t.Text[0] == '"' && t.Text[len(t.Text)-1] == '"' {
			name := strings.NewReplacer(`""`, `"`, "`", "``").Replace(t.Text[1 : len(t.Text)-1])
			out.WriteString(sql[copied:t.Start] + "`" + name + "`")
			copied = t.End()
		}
	}
	return out.String() + sql[copied:]
}
