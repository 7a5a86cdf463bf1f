//go:build linux

package torture

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sys/unix"

	"github.com/litepace/litepace"
)

// A register is two rows with one value, so that half a write would show. Without rows it is 0.
const (
	registerSchema = `
		CREATE TABLE registers(key INTEGER, half INTEGER, value INTEGER, PRIMARY KEY(key, half));
		CREATE TABLE taken(n INTEGER PRIMARY KEY);
		INSERT INTO taken VALUES (1);
		CREATE TABLE orphans(parent REFERENCES taken DEFERRABLE INITIALLY DEFERRED)`
	readRegister = `
		SELECT CASE WHEN count(*) = 0 THEN 0 WHEN count(*) = 2 AND min(value) = max(value) THEN min(value) ELSE -1 END
		FROM registers WHERE key = ?`
	setHalf   = "REPLACE INTO registers VALUES (?, ?, ?)"
	setBoth   = "REPLACE INTO registers VALUES (?1, 0, ?2), (?1, 1, ?2)"
	fillEmpty = "INSERT INTO registers VALUES (?1, 0, ?2), (?1, 1, ?2)"

	keysPerHistory   = 3
	clientsInProcess = 12
	processes        = 3
	callsPerClient   = 40
)

// event is what one call claims: that the register passed a test, and then was given a value.
type event struct {
	Way     string
	Key     int
	Value   int64 // unique to the call
	Test    test
	Saw     int64
	Wrote   bool
	Failure string

	Start, End int64
}

type test int

const (
	anything test = iota
	equals        // Saw
	notEmpty
)

var registerModel = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, _ any) (bool, any) {
		e, held := input.(event), state.(int64)
		possible := e.Test == anything || e.Test == equals && held == e.Saw || e.Test == notEmpty && held != 0
		if e.Wrote {
			held = e.Value
		}
		return possible, held
	},
}

// way makes one kind of call. It fills in what the call claims if it succeeds, or fails as intended.
type way func(ctx context.Context, db *litepace.DB, e *event) error

func (e *event) read(ctx context.Context, q litepace.Querier) (err error) {
	e.Test = equals
	e.Saw, err = litepace.Get[int64](ctx, q, readRegister, e.Key)
	return err
}

// swap reads the register and writes it half by half.
func (e *event) swap(ctx context.Context, tx *litepace.Tx) error {
	err := e.read(ctx, tx)
	for half := 0; half < 2 && err == nil; half++ {
		_, err = tx.Exec(ctx, setHalf, e.Key, half, e.Value)
	}
	return err
}

// swapThen is a way that swaps and then ends as told. Even its error vouches for what it read.
func swapThen(end func(context.Context, *litepace.Tx) error, intended error) way {
	return func(ctx context.Context, db *litepace.DB, e *event) error {
		err := db.Write(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			if err := e.swap(ctx, tx); err != nil {
				return err
			}
			return end(ctx, tx)
		})
		if e.Wrote = err == nil; errors.Is(err, intended) {
			return nil
		}
		return err
	}
}

func running(query string) func(context.Context, *litepace.Tx) error {
	return func(ctx context.Context, tx *litepace.Tx) error { return errorOf(tx.Exec(ctx, query)) }
}

var reads = map[string]way{
	"Get": func(ctx context.Context, db *litepace.DB, e *event) error { return e.read(ctx, db) },
	"Each": func(ctx context.Context, db *litepace.DB, e *event) (err error) {
		e.Test = equals
		for e.Saw, err = range litepace.Each[int64](ctx, db, readRegister, e.Key) {
			break
		}
		return err
	},
	"Read": func(ctx context.Context, db *litepace.DB, e *event) error {
		return db.Read(ctx, func(ctx context.Context, tx *litepace.Tx) error {
			first := *e
			if err := errors.Join(first.read(ctx, tx), e.read(ctx, tx)); err != nil || first.Saw == e.Saw {
				return err
			}
			return fmt.Errorf("one snapshot held %d and then %d", first.Saw, e.Saw)
		})
	},
	"QueryRow": func(ctx context.Context, db *litepace.DB, e *event) error {
		e.Test = equals
		return db.SQL().QueryRowContext(ctx, readRegister, e.Key).Scan(&e.Saw)
	},
}

var writes = map[string]way{
	"Exec": func(ctx context.Context, db *litepace.DB, e *event) error {
		e.Wrote = true
		return errorOf(db.Exec(ctx, setHalf+";"+setHalf, e.Key, 0, e.Value, e.Key, 1, e.Value))
	},
	"Get RETURNING": func(ctx context.Context, db *litepace.DB, e *event) error {
		e.Wrote = true
		return errorOf(litepace.Get[int](ctx, db, setBoth+" RETURNING half", e.Key, e.Value))
	},
	"INSERT": func(ctx context.Context, db *litepace.DB, e *event) error {
		_, err := db.Exec(ctx, fillEmpty, e.Key, e.Value)
		if e.Test, e.Wrote = equals, true; errors.Is(err, litepace.ErrUnique) {
			e.Test, e.Wrote, err = notEmpty, false, nil
		}
		return err
	},
	"DELETE": func(ctx context.Context, db *litepace.DB, e *event) error {
		result, err := db.Exec(ctx, "DELETE FROM registers WHERE key = ?", e.Key)
		if e.Test, e.Wrote, e.Value = notEmpty, true, 0; result.RowsAffected == 0 {
			e.Test = equals
		}
		return err
	},
	"BeginTx": func(ctx context.Context, db *litepace.DB, e *event) error {
		e.Test, e.Wrote = equals, true
		return inSQLTx(ctx, db.SQL(), nil, func(tx *sql.Tx) error {
			if err := tx.QueryRowContext(ctx, readRegister, e.Key).Scan(&e.Saw); err != nil {
				return err
			}
			return errorOf(tx.ExecContext(ctx, setBoth, e.Key, e.Value))
		})
	},
	"Write":                 swapThen(func(context.Context, *litepace.Tx) error { return nil }, nil),
	"Write that fails":      swapThen(func(context.Context, *litepace.Tx) error { return errRefused }, errRefused),
	"Write that panics":     swapThen(func(context.Context, *litepace.Tx) error { panic(errPanicked) }, nil),
	"Write of an orphan":    swapThen(running("INSERT INTO orphans VALUES (404)"), litepace.ErrForeignKey),
	"Write with a ROLLBACK": swapThen(running("INSERT OR ROLLBACK INTO taken VALUES (1)"), nil),
}

// now is the one monotonic clock that all processes share.
func now() int64 {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // fails only for an unknown clock
	return ts.Nano()
}

func makeCall(db *litepace.DB, random *rand.Rand, e event) (event, error) {
	ways := pick(random, reads, writes)
	e.Way = pick(random, slices.Sorted(maps.Keys(ways))...)
	ctx, cancel := sometimesShort(random)
	defer cancel()
	e.Start = now()
	err := recovering(func() error { return ways[e.Way](ctx, db, &e) })
	e.End = now()
	switch {
	case err == nil:
		return e, nil
	case cancelled(ctx, err):
		e.Failure = "cancelled"
	case errors.Is(err, errPanicked):
		e.Failure = "panicked"
	case errors.Is(err, litepace.ErrAborted), errors.Is(err, litepace.ErrUnique):
		e.Failure = "dropped by an OR ROLLBACK"
	default:
		return e, fmt.Errorf("%s: %w", e.Way, err)
	}
	e.Test, e.Wrote = anything, false
	return e, nil
}

// record runs some of the clients of one history, which has registers of its own.
func record(db *litepace.DB, history, firstClient, clients int) ([]event, error) {
	events := make([]event, clients*callsPerClient)
	return events, parallel(clients, func(i int) (err error) {
		client := history*clientsInProcess + firstClient + i
		random := newRandom(client)
		for n := 0; n < callsPerClient && err == nil; n++ {
			call := event{Key: history*keysPerHistory + random.IntN(keysPerHistory), Value: int64(client*callsPerClient + n + 1)}
			events[i*callsPerClient+n], err = makeCall(db, random, call)
		}
		return err
	})
}

// checkHistory checks each register by itself, which suffices: linearizability is a local property.
func checkHistory(t *testing.T, events []event, counts *tally) {
	t.Helper()
	registers := map[int][]porcupine.Operation{}
	for _, e := range events {
		registers[e.Key] = append(registers[e.Key], porcupine.Operation{Input: e, Call: e.Start, Return: e.End})
		if e.Failure != "" {
			counts.add("calls "+e.Failure, 1)
		}
	}
	for key, operations := range registers {
		if !porcupine.CheckOperations(registerModel, operations) {
			slices.SortFunc(operations, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
			for _, operation := range operations {
				t.Logf("%+v", operation.Input)
			}
			t.Fatalf("the history of register %d is not linearizable", key)
		}
	}
	counts.add("histories", 1)
	counts.add("calls", len(events))
}

func TestHistoriesOfOneProcessAreLinearizable(t *testing.T) {
	for name, path := range map[string]string{"file": tempPath(t), "memory": ":memory:"} {
		t.Run(name, func(t *testing.T) {
			db, counts := open(t, path, litepace.Options{Readers: 4}, registerSchema), newTally(t)
			for history := range sized(3, 1000) {
				events, err := record(db, history, 0, clientsInProcess)
				must(t, err)
				checkHistory(t, events, counts)
			}
			counts.add("largest group", db.Stats().LargestGroup)
			counts.require(t, "calls panicked", "calls dropped by an OR ROLLBACK")
		})
	}
}

// recordHistories answers the number of each history with this process's part of it.
func recordHistories(db *litepace.DB, a assignment) error {
	const clients = clientsInProcess / processes
	for {
		var history int
		if _, err := fmt.Scanln(&history); errors.Is(err, io.EOF) {
			return nil
		}
		events, err := record(db, history, a.Number*clients, clients)
		if err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(events)); err != nil {
			return err
		}
	}
}

func TestHistoriesOfSeveralProcessesAreLinearizable(t *testing.T) {
	path, counts := tempPath(t), newTally(t)
	open(t, path, litepace.Options{}, registerSchema)
	var children []*child
	for number := range processes {
		children = append(children, startChild(t, assignment{Role: "history", Path: path, Number: number}))
	}
	for history := range sized(4, 1000) {
		for _, c := range children {
			must(t, errorOf(fmt.Fprintln(c.input, history)))
		}
		var events []event
		for _, c := range children {
			line, err := c.output.ReadBytes('\n')
			must(t, err)
			var part []event
			must(t, json.Unmarshal(line, &part))
			events = append(events, part...)
		}
		checkHistory(t, events, counts)
	}
	for _, c := range children {
		must(t, errors.Join(c.input.Close(), c.cmd.Wait()))
	}
}
