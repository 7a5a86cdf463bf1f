package upkeep

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/catalog"
	"github.com/litepace/litepace/tool/internal/replica/history"
	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
	"github.com/litepace/litepace/tool/internal/replica/store/storetest"
)

const pageSize, pages = 512, 8

// world is a primary on a fake clock. Its databases are a few pages of noise, which no SQLite reads.
type world struct {
	*testing.T
	store     storetest.Memory
	schedule  Schedule
	directory bool
	dir       string

	book   *catalog.Book
	keeper *Keeper
	stop   func()

	mu     sync.Mutex
	states map[string][]state // by transaction, less one
}

type state struct {
	at      time.Time
	content []byte
}

var usual = Schedule{Snapshot: 24 * time.Hour, Retention: 7 * 24 * time.Hour, FineRetention: 10 * time.Minute}

func inWorld(t *testing.T, schedule Schedule, directory bool, test func(*world)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, schedule: schedule, directory: directory, dir: dir, states: map[string][]state{}, stop: func() {}}
		defer func() { w.stop() }()
		w.restart()
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) restart() {
	w.stop()
	log := slog.New(slog.DiscardHandler)
	candidate := &lease.Candidate{Store: &w.store, Site: "here", Time: time.Hour, Single: true, Directory: w.directory, Log: log}
	_, err := candidate.Look(w.Context())
	w.must(err)
	holder, err := candidate.Take(w.Context(), false)
	w.must(err)
	w.book, err = catalog.Open(w.Context(), holder, &w.store)
	w.must(errors.Join(err, CheckTerm(w.Context(), w.book)))
	w.keeper = New(w.book, w, w.schedule, log)
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { w.keeper.Run(ctx) })
	w.stop = func() { cancel(); running.Wait(); w.must(holder.Release(w.Context())) }
	synctest.Wait()
}

func encode(content []byte, first, last ltx.TXID, numbers ...int) []byte {
	var file bytes.Buffer
	encoder, _ := ltx.NewEncoder(&file)
	err := encoder.EncodeHeader(ltx.Header{
		Version: ltx.Version, Flags: ltx.HeaderFlagNoChecksum, PageSize: pageSize, Commit: pages,
		MinTXID: first, MaxTXID: last, Timestamp: time.Now().UnixMilli(),
	})
	for n := range pages {
		if first == 1 || slices.Contains(numbers, n) {
			err = errors.Join(err, encoder.EncodePage(ltx.PageHeader{Pgno: uint32(n + 1)}, content[n*pageSize:][:pageSize]))
		}
	}
	if err = errors.Join(err, encoder.Close()); err != nil {
		panic(err)
	}
	return file.Bytes()
}

// upload stores the next transaction of a database, which does not count yet.
func (w *world) upload(id string) (history.File, state) {
	w.mu.Lock()
	states := w.states[id]
	w.mu.Unlock()
	txid, next := ltx.TXID(len(states)+1), state{time.Now(), make([]byte, pages*pageSize)}
	f := history.File{File: store.File{History: id, Term: w.book.Term, Level: history.SnapshotLevel, Min: txid, Max: txid}}
	if txid > 1 {
		f.Level = 0
		copy(next.content, states[txid-2].content)
	}
	page := int(txid*txid) % 7
	copy(next.content[page*pageSize:], rand.Text())
	var err error
	f.Object, err = w.store.Put(w.Context(), w.store.Key(f.File), bytes.NewReader(encode(next.content, txid, txid, page)))
	w.must(err)
	w.keeper.Uploaded(f, "")
	return f, next
}

func (w *world) commit(id string) {
	f, next := w.upload(id)
	w.mu.Lock()
	w.states[id] = append(w.states[id], next)
	w.mu.Unlock()
	w.book.Update(id, func(h *lease.History) {
		if last := h.Last(); last.Number != w.book.Term {
			h.Name, h.Terms = id, append(h.Terms, lease.Term{
				Number: w.book.Term, Ready: true, Start: time.Now(), Parent: last.Number, ParentTXID: last.TXID, Continues: f.Max > 1,
			})
		}
		h.Terms[len(h.Terms)-1].TXID = f.Max
	})
	w.must(w.book.Confirm(w.Context()))
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// write commits at each interval, for a time.
func (w *world) write(id string, length, interval time.Duration) {
	for range length / interval {
		w.commit(id)
		w.pass(interval)
	}
}

func (w *world) Scratch() (string, error)       { return filepath.Join(w.dir, rand.Text()), nil }
func (w *world) Merged(lease.History, ltx.TXID) {}

func (w *world) Snapshot(_ context.Context, h lease.History, to *os.File) (ltx.TXID, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	txid := w.book.Get(h.ID).Last().TXID
	_, err := to.Write(encode(w.states[h.ID][txid-1].content, 1, txid))
	return txid, err
}

// restore fails unless the store alone gives a state that the database had, and at most slack before a time.
func (w *world) restore(id string, at time.Time, slack time.Duration) error {
	_, all, err := (&catalog.Reader{Store: &w.store}).Read(w.Context())
	if err != nil {
		return err
	}
	path := filepath.Join(w.dir, "restored")
	point, err := history.Restore(w.Context(), &w.store, all[id], at, path)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch states := w.states[id]; {
	case !bytes.Equal(content, states[point.TXID-1].content):
		w.Fatalf("transaction %d is restored with other pages", point.TXID)
	case int(point.TXID) < len(states) && (at.IsZero() || at.Sub(states[point.TXID].at) > slack):
		return fmt.Errorf("%v restores to transaction %d, though the next is from %v", at, point.TXID, states[point.TXID].at)
	}
	return err
}
