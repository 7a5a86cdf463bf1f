package loadgen

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// A Player is a target that makes and times a list of calls by itself, outside Go.
type Player interface {
	// Prepare gets ready for the group's operations, which Queue then names by their position.
	Prepare(group Group) error
	// Queue adds a call to the list, and says whether that is long enough. It must not keep args.
	Queue(operation int, args []sqlvalue.Value) (full bool)
	// Play makes the calls until one ends after the limit, reports those made, and empties the list.
	Play(limit time.Duration, report func(number int, call Played))
}

// Played is a call that a [Player] made. Its times count from the start of Play.
type Played struct {
	Answer       target.Answer
	Err          error
	Began, Ended time.Duration
}

// Replay is a load on a [Player]. Its clients make the same arguments and check
// the same answers as on any target, but between plays, while the clock stands still.
type Replay struct {
	load   *Load
	player Player
	queued []queuedCall
}

type queuedCall struct {
	task *task
	key  [1]sqlvalue.Value // the first argument, if the check needs it
}

// NewReplay prepares the player for the job.
func NewReplay(job Job, player Player, classify func(error) target.ErrorKind) (*Replay, error) {
	if len(job.Groups) > 1 || job.Groups[0].Rate > 0 {
		return nil, target.Cannot("it runs one group of clients, at full speed")
	}
	if err := player.Prepare(job.Groups[0]); err != nil {
		return nil, err
	}
	l, err := New(job, oracle{}, classify) // whose calls are never made
	return &Replay{load: l, player: player}, err
}

// Round is [Load.Round] on the player.
func (r *Replay) Round(_ context.Context, number int, duration time.Duration) map[string]Outcome {
	r.load.seed(number)
	clients := r.load.clients
	var elapsed time.Duration
	for turn := int64(0); elapsed < duration; {
		if turn = r.queue(turn); len(r.queued) == 0 {
			break
		}
		start := elapsed
		r.player.Play(duration-start, func(number int, call Played) {
			elapsed = max(elapsed, start+call.Ended)
			r.queued[number].settle(call, clients[0].classify)
		})
	}
	outcomes := map[string]Outcome{}
	clients[0].stopped = elapsed
	g := r.load.groups[0]
	for i, outcome := range g.collectAll(true) {
		outcomes[g.operations[i].Name] = outcome
	}
	return outcomes
}

// queue has the clients take turns, starting at the given one, until the list
// is full or the job's calls are used up. It returns the next turn.
func (r *Replay) queue(turn int64) int64 {
	r.queued = r.queued[:0]
	for full := false; !full && (r.load.job.Calls == 0 || turn < r.load.job.Calls); turn++ {
		c := r.load.clients[turn%int64(len(r.load.clients))]
		t := c.choose()
		c.source.UnixMilli = time.Now().UnixMilli()
		t.generate(&c.source)
		full = r.player.Queue(slices.Index(r.load.groups[0].operations, t.operation), t.args)

		r.queued = slices.Grow(r.queued, 1)[:len(r.queued)+1]
		r.queued[len(r.queued)-1].remember(t)
	}
	return turn
}

// remember copies the key, since a generator reuses its memory.
func (q *queuedCall) remember(t *task) {
	if q.task = t; t.Check.Key {
		key, buffer := t.args[0], q.key[0].Blob[:0]
		key.Text, key.Blob = strings.Clone(key.Text), append(buffer, key.Blob...)
		q.key[0] = key
	}
}

func (q *queuedCall) settle(call Played, classify func(error) target.ErrorKind) {
	t, took := q.task, call.Ended-call.Began
	t.longest = max(t.longest, took)
	if call.Err != nil {
		t.fail(classify(call.Err), call.Err)
	} else if t.accept(call.Answer, q.key[:], took) {
		t.onTime++
	}
}
