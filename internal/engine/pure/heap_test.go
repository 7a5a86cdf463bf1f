//go:build unix

package pure

import (
	"errors"
	"strings"
	"testing"

	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/enginetest"
)

// SQLite's own limits keep statements from the fence, so the test uses up most of the stack first.
func TestAStackOverflowIsAnErrorThatFreesTheFile(t *testing.T) {
	config := enginetest.NewFile(t)
	c := enginetest.Open(t, Engine{}, config)
	c.Run("BEGIN IMMEDIATE")
	heap := &c.Conn.(*conn).heap
	*heap.stack = heap.stackEnd + 16<<10
	_, _, err := c.Prepare("SELECT 1"+strings.Repeat(" || ''", 900), nil)
	if failure, ok := errors.AsType[*engine.Error](err); !ok || !failure.Fatal || !strings.Contains(failure.Message, "stack of 4 MiB") {
		t.Fatal(err)
	}
	c.Abandon()
	enginetest.Open(t, Engine{}, config).Run("BEGIN IMMEDIATE")
}
