//go:build linux

package torture

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/litepace/litepace"
)

const (
	victimWriters  = 64
	callsPerVictim = 1_000_000 // each has its own range of numbers
	killsPerFile   = 5
	checkpointAt   = 16 << 20
)

func writeUntilKilled(db *litepace.DB, a assignment) error {
	return bookUntilKilled(db, a, func(ctx context.Context, random *rand.Rand, call int) error { return book(ctx, db, random, call) })
}

func writeThroughStdlibUntilKilled(_ *litepace.DB, a assignment) error {
	std, db, err := openStandIn(a.Path, a.Durability)
	if err != nil {
		return err
	}
	return bookUntilKilled(db, a, func(ctx context.Context, random *rand.Rand, call int) error {
		return pick(random, waysToBookThroughStdlib...)(ctx, std, call)
	})
}

// bookUntilKilled prints the result of each call as soon as it has one.
func bookUntilKilled(db *litepace.DB, a assignment, book func(context.Context, *rand.Rand, int) error) error {
	var calls atomic.Int64
	return parallel(victimWriters, func(writer int) error {
		for random := newRandom(a.Number*victimWriters + writer); ; {
			call := a.Number*callsPerVictim + int(calls.Add(1))
			ctx, cancel := sometimesShort(random)
			err := book(ctx, random, call)
			if err != nil && !intended(ctx, err) {
				log.Fatal(err)
			}
			cancel()
			fmt.Println(call, err == nil) // ends the process if the test is gone
			if writer == 0 {
				if _, err := db.Exec(background, addBallast, 2<<20); err != nil {
					log.Fatal(err)
				}
			}
		}
	})
}

func TestKillsLoseNothing(t *testing.T) {
	counts := newTally(t)
	for first := 0; first < sized(killsPerFile, 1000); first += killsPerFile {
		killOnOneFile(t, first, counts)
	}
	counts.require(t, "calls acknowledged", "calls refused")
}

// killOnOneFile leaves each victim the WAL of the one before. On every other file
// this process reads throughout, so that the WAL index outlives the victims too.
func killOnOneFile(t *testing.T, first int, counts *tally) {
	path, promised := tempPath(t), promises{}
	db := open(t, path, litepace.Options{}, ledgerSchema)
	survivor := first/killsPerFile%2 == 1
	if !survivor {
		must(t, db.Close())
	}
	for number := first; number < first+killsPerFile; number++ {
		killOne(t, path, number, promised, counts)
		if wal, err := os.Stat(path + "-wal"); err == nil && wal.Size() >= checkpointAt {
			counts.add("kills with a WAL large enough for checkpoints", 1)
		}
		var err error
		if survivor {
			_, err = audit(db, promised)
		} else {
			_, err = auditFile(path, litepace.ReadOnly, promised)
		}
		if err != nil {
			t.Fatalf("after kill %d: %v", number, err)
		}
	}
	must(t, db.Close())
	calls, err := auditFile(path, litepace.ReadWrite, promised)
	must(t, err)
	for _, call := range calls {
		if !promised[call] {
			counts.add("calls killed between commit and acknowledgement", 1)
		}
	}
	must(t, os.Remove(path))
}

func killOne(t *testing.T, path string, number int, promised promises, counts *tally) {
	random := newRandom(number)
	victim := startChild(t, assignment{Role: []string{"victim", "stdlib victim"}[number%2], Path: path, Number: number, Durability: pick(random, litepace.Normal, litepace.Full)})
	// One in ten dies on starting, perhaps while it recovers the WAL.
	results, delay := 1+random.IntN(sized(200, 600)), time.Duration(random.Int64N(int64(5*time.Millisecond)))
	if random.IntN(10) == 0 {
		results, delay = 0, 10*delay
	}
	for ; ; results-- {
		if results == 0 {
			time.AfterFunc(delay, func() { _ = victim.cmd.Process.Kill() }) // how it ended is checked below
		}
		var call int
		var acknowledged bool
		if _, err := fmt.Fscanln(victim.output, &call, &acknowledged); err != nil {
			break
		}
		if promised[call] = acknowledged; acknowledged {
			counts.add("calls acknowledged", 1)
		} else {
			counts.add("calls refused", 1)
		}
	}
	err := victim.cmd.Wait()
	if status, _ := victim.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		t.Fatalf("victim %d ended by itself: %v", number, err)
	}
	counts.add("kills", 1)
}
