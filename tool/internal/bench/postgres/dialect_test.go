package postgres

import "testing"

func TestRenumber(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT ?, ?":                        "SELECT $1, $2",
		"SELECT ?2, ?1, ?":                   "SELECT $2, $1, $3",
		"SELECT :a, @b, :a, $c, a$b":         "SELECT $1, $2, $1, $3, a$b",
		"SELECT x=:a":                        "SELECT x=$1",
		"SELECT 'it''s ?', \"?\", ? -- ?\n?": "SELECT 'it''s ?', \"?\", $1 -- ?\n$2",
		"SELECT /* ? ' \n */ ?":              "SELECT /* ? ' \n */ $1",
	} {
		if got := Renumber(sql); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}
