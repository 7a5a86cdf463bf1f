package child

import (
	"encoding/binary"
	"os"
	"testing"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
)

func pipeToGuard(t *testing.T) (*Group, *os.File) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = in.Close(), out.Close() })
	return &Group{deadlines: out}, in
}

// A deadline that is dropped has the guard kill an application whose lease was renewed.
func TestDeadlinesReachTheGuard(t *testing.T) {
	g, in := pipeToGuard(t)
	for want := range lease.Instant(100) {
		g.KillAt(want)
		_ = in.SetReadDeadline(time.Now().Add(time.Minute))
		var got lease.Instant
		if err := binary.Read(in, binary.BigEndian, &got); err != nil || got != want {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
	}
}

func TestStoppedGuardHoldsNobodyUp(t *testing.T) {
	g, _ := pipeToGuard(t)
	for deadline := range lease.Instant(1 << 15) { // more than the pipe holds
		g.KillAt(deadline)
	}
}
