package litepace_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

// Text that both we and SQLite take for a time must be the same time, and survive being stored.
func FuzzTimeText(f *testing.F) {
	for _, seed := range []string{
		"2024-02-29", "2024-02-29 23:59", "2024-02-29T23:59:59.123456789Z", "0000-01-01 00:00:00+01:00",
		"2024-02-29 23:59:59.5 -0700 MST m=+0.1", "2024-02-29 23:59:59 +05:30", "2024-02-30", "1709251199", "",
	} {
		f.Add(seed)
	}
	db := openAt(f, ":memory:", litepace.Options{}, "")
	f.Fuzz(func(t *testing.T, text string) {
		ours, err := litepace.Get[time.Time](t.Context(), db, "SELECT ?", text)
		if err != nil || ours.Year() < 0 || ours.Year() > 9999 {
			return
		}
		if again := get[time.Time](t, db, "SELECT ?", ours); !again.Equal(ours) {
			t.Errorf("%q is %v, but %v once stored", text, ours, again)
		}
		theirs := get[*int64](t, db, "SELECT CAST(round(unixepoch(?, 'subsec') * 1000) AS INTEGER)", text)
		if theirs != nil && max(*theirs-ours.UnixMilli(), ours.UnixMilli()-*theirs) > 1 {
			t.Errorf("%q is %v, but to SQLite %v", text, ours, time.UnixMilli(*theirs).UTC())
		}
	})
}

// Whatever SQL comes before a List, we must count its parameters as SQLite does.
func FuzzListExpansion(f *testing.F) {
	for _, seed := range []string{"1", "?", "'?' || \"?\"", "/* ? */ 1", "?2", ":a + :a + @a -- ?", "(SELECT 1 AS [?]) + ? IN (?)", "x'3f'", "$a::b(?)"} {
		f.Add(seed)
	}
	db := openAt(f, ":memory:", litepace.Options{}, "")
	f.Fuzz(func(t *testing.T, before string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for others := range 4 {
			hit := func(last any) (bool, error) {
				args := append(slices.Repeat([]any{1}, others), last)
				return litepace.Get[bool](ctx, db, "SELECT hit FROM (SELECT "+before+"\n, 7 IN (?) AS hit)", args...)
			}
			found, err := hit(7)
			if missed, _ := hit(8); err != nil || !found || missed {
				continue // the last parameter is not ours
			}
			if found, err := hit(litepace.List([]int{6, 7})); !found && ctx.Err() == nil {
				t.Errorf("after %q the List was not searched: %v", before, err)
			}
		}
	})
}
