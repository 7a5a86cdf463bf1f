//go:build e2e

package postgres

import (
	"context"
	"slices"
	"strings"
	"testing"
)

// tables is a Source. Each table's first row names its columns.
type tables map[string][][]any

func (s tables) Columns(_ context.Context, table string) (columns []string, _ error) {
	if rows := s[strings.ToUpper(table)]; rows != nil {
		for _, name := range rows[0] {
			columns = append(columns, name.(string))
		}
	}
	return columns, nil
}

func (s tables) EachRow(_ context.Context, table string, columns []string, visit func([]any) error) error {
	rows := s[strings.ToUpper(table)]
	for _, row := range rows[1:] {
		var picked []any
		for _, name := range columns {
			picked = append(picked, row[slices.Index(rows[0], any(strings.ToUpper(name)))])
		}
		if err := visit(picked); err != nil {
			return err
		}
	}
	return nil
}

func TestFillCopiesEveryKindOfValueParentsFirst(t *testing.T) {
	schema := newSchema(t, server, `
		CREATE TABLE child(parent int, "odd "" name" text, raw bytea, key uuid, price numeric, at timestamp, extra int DEFAULT 7);
		CREATE TABLE "Parent"(id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
		ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES "Parent"`)
	source := tables{
		"PARENT": {{"ID", "TWICE"}, {int64(41), int64(82)}},
		"CHILD": {
			{"UNUSED", "PARENT", `ODD " NAME`, "RAW", "KEY", "PRICE", "AT"},
			{"x", int64(41), "a\tb\n\\N\r\n\\.\n", []byte{0, '\\'}, []byte("0123456789abcdef"), 0.1, "2024-02-29 12:00:00"},
			{"y", nil, nil, nil, nil, nil, nil},
		},
	}
	for range 2 { // the second time replaces what the first left
		must(t, schema.Fill(t.Context(), source))
		for sql, want := range map[string]int64{
			`SELECT count(*) FROM child WHERE parent = 41 AND "odd "" name" = E'a\tb\n\\N\r\n\\.\n' AND raw = '\x005c'
				AND key = '30313233-3435-3637-3839-616263646566' AND price = 0.1 AND at = '2024-02-29 12:00' AND extra = 7`: 1,
			`SELECT count(*) FROM child WHERE num_nonnulls(parent, "odd "" name", raw, key, price, at) = 0`: 1,
			`INSERT INTO "Parent" DEFAULT VALUES RETURNING id`:                                              42,
		} {
			if got, err := schema.Count(t.Context(), sql); got != want || err != nil {
				t.Errorf("%s: got %d, %v; want %d", sql, got, err, want)
			}
		}
		if got, err := schema.CountRows(t.Context(), "PARENT"); got != 2 || err != nil {
			t.Errorf("CountRows: got %d, %v", got, err)
		}
	}
}

func TestFillNamesAValueThatDoesNotFit(t *testing.T) {
	schema := newSchema(t, server, "CREATE TABLE t(n int)")
	err := schema.Fill(t.Context(), tables{"T": {{"N"}, {"seven"}}})
	if err == nil || !strings.Contains(err.Error(), `rows of t`) || !strings.Contains(err.Error(), `"seven"`) {
		t.Errorf("got %v", err)
	}
}
