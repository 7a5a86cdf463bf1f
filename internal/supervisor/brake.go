package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/litepace/litepace/internal/clock"
	"github.com/litepace/litepace/internal/dberr"
)

const (
	askAgain    = 20 * time.Millisecond
	askIfAbsent = time.Second
)

// Brake holds writes while the replica is further behind than `litepace run --max-lag` allows.
//
// An answer says how much of the limit is left, and nothing is asked until that has passed.
// So a write costs one reading of the clock, and a supervisor that hangs also holds writes.
// It is for one goroutine at a time.
type Brake struct {
	line      Line
	patience  time.Duration
	freeUntil time.Duration
}

// Brake returns nil unless the supervisor has a limit. A write waits for patience at most.
func (v *Visit) Brake(patience time.Duration) *Brake {
	if v == nil || !v.limited {
		return nil
	}
	v.brake = &Brake{line: Line{Database: v.line.Database}, patience: patience}
	return v.brake
}

// Wait returns once a transaction may begin.
func (b *Brake) Wait(ctx context.Context) error {
	if clock.Now() < b.freeUntil {
		return nil
	}
	wait, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	for why := "the supervisor does not answer"; ; {
		asked := clock.Now()
		reply, err := b.line.exchange(wait, Lag)
		var lag, limit time.Duration
		_, garbled := fmt.Sscanf(reply, lagFormat, &lag, &limit)
		if errors.Is(err, ErrAbsent) || garbled == nil && limit == 0 { // this process has outlived the limit
			b.freeUntil = asked + askIfAbsent
			return nil
		} else if garbled != nil {
			why = cmp.Or(reply, why)
		} else if lag < limit {
			b.freeUntil = asked + limit - lag
			return nil
		} else {
			why = fmt.Sprintf("the replica is %v behind, and --max-lag allows %v", lag.Round(time.Millisecond), limit)
		}
		select {
		case <-time.After(askAgain):
		case <-wait.Done():
			return cmp.Or[error](ctx.Err(), dberr.New(dberr.Busy, "", "waited %v for earlier commits to be uploaded: %s", b.patience, why))
		}
	}
}
