//go:build unix

package conn

import (
	"strings"
	"testing"
)

// SQLite's own limits keep statements from the fence, so the test uses up most of the stack first.
func TestAStackOverflowIsAnErrorThatFreesTheFile(t *testing.T) {
	c := openWriter(t)
	if err := c.BeginWrite(); err != nil {
		t.Fatal(err)
	}
	*c.heap.stack = c.heap.stackEnd + 16<<10
	if err := c.Check("SELECT 1" + strings.Repeat(" || ''", 900)); err == nil || !strings.Contains(err.Error(), "stack of 4 MiB") || !c.Spent() {
		t.Fatal(err)
	}
	next, err := c.db.Open(t.Context(), Writer, new(Activity))
	if err != nil {
		t.Fatal(err)
	}
	defer next.Close()
	if err := next.BeginWrite(); err != nil {
		t.Fatal(err)
	}
}
