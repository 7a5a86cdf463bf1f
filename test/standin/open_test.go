package standin

import (
	"database/sql"
	"testing"
)

// BenchmarkOpen is what each test of an application pays.
func BenchmarkOpen(b *testing.B) {
	existing := open(b, "sqlite3", "PATH?_journal=WAL")
	if _, err := existing.std.Exec(schema); err != nil || existing.std.Close() != nil {
		b.Fatal(err)
	}
	for where, source := range map[string]string{"file": existing.path + "?_journal=WAL", "memory": ":memory:"} {
		for _, driver := range []string{"sqlite3", "litepace"} {
			b.Run(where+"/"+driver, func(b *testing.B) {
				for b.Loop() {
					std, err := sql.Open(driver, source)
					if err == nil {
						err = std.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(new(int))
					}
					if err != nil || std.Close() != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
