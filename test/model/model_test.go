package model

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

var (
	long      = flag.Bool("long", false, "run programs from a random seed on, for the time of -for")
	duration  = flag.Duration("for", 20*time.Minute, "how long -long runs")
	oneSeed   = flag.Uint64("seed", 0, "repeat the program of this seed")
	keepGoing = flag.Bool("keep-going", false, "go on after a failure, and count the failures by symptom")
	shrinkFor = flag.Duration("shrink", 20*time.Second, "how long to spend on making a failed program smaller")
)

const (
	shortPrograms = 200
	standInEvery  = 4
	repeats       = 20 // of one seed, which fixes the program but not its races
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func TestIsolation(t *testing.T) {
	must(t, checkFTS5())
	h := harness{t: t, dir: t.TempDir(), process: startProcess(t)}
	exercised, failures := tally{}, tally{}
	start := time.Now()
	for seed := range seeds() {
		p := generate(seed)
		if exercised["programs"]++; openStandIn != nil && seed%standInEvery == 0 {
			p = p.throughStandIn()
		}
		run := func(p program, exercised tally) *failure {
			defer watch(seed, p).Stop()
			return h.run(p, exercised)
		}
		f := run(p, exercised)
		if f == nil {
			continue
		}
		t.Errorf("-seed %d fails in round %d, after %.1f s: %s", seed, f.round+1, time.Since(start).Seconds(), f.symptom)
		if failures[f.symptom]++; failures[f.symptom] == 1 {
			p, f = shrink(p, f, *shrinkFor, func(p program) *failure { return run(p, tally{}) })
			t.Logf("the shrunken program:\n%v\n%s\n", p, f.detail)
		}
		if !*keepGoing {
			return
		}
	}
	t.Logf("exercised:\n%v", exercised)
	if len(failures) > 0 {
		t.Logf("failures:\n%v", failures)
	}
	for _, name := range required {
		if exercised[name] == 0 && *oneSeed == 0 {
			t.Errorf("never exercised: %s", name)
		}
	}
}

func seeds() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		switch {
		case *oneSeed != 0:
			for i := 0; i < repeats && yield(*oneSeed); i++ {
			}
		case *long:
			deadline := time.Now().Add(*duration)
			for seed := 1 + rand.Uint64N(1e9); time.Now().Before(deadline) && yield(seed); seed++ {
			}
		default:
			for seed := uint64(1); seed <= shortPrograms && yield(seed); seed++ {
			}
		}
	}
}

// watch ends the process if a program hangs, since its stuck calls cannot be stopped to shrink it.
func watch(seed uint64, p program) *time.Timer {
	return time.AfterFunc(3*patience, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("-seed %d hangs:\n%v", seed, p))
	})
}

type harness struct {
	t       *testing.T
	dir     string
	process *process
}

// run plays a program on new files, up to its first failure.
func (h harness) run(p program, exercised tally) *failure {
	t := h.t
	dir := filepath.Join(h.dir, "run")
	must(t, os.Mkdir(dir, 0o700))
	file, err := os.Create(filepath.Join(dir, "reference.db"))
	must(t, err)
	ref := &reference{t: t, file: file}
	s := &subject{path: filepath.Join(dir, "subject.db"), process: h.process, tally: exercised}
	for _, r := range p {
		if slices.ContainsFunc(r.calls, func(c call) bool { return c.StandIn }) {
			s.standIn = &preparer{}
		}
	}
	defer func() { must(t, errors.Join(s.close(), file.Close(), os.RemoveAll(dir))) }()

	var now state
	for i, r := range p {
		found, f := h.check(s, ref, now, r)
		if f != nil {
			f.round = i
			return f
		}
		now = found.final
		for _, note := range found.notes {
			exercised[note]++
		}
		for _, e := range found.round {
			exercised.count(e.call, e.got, "")
		}
	}
	return nil
}

func (h harness) check(s *subject, ref *reference, now state, r round) (*search, *failure) {
	if err := s.open(h.t.Context()); err != nil {
		return nil, &failure{symptom: "the database did not open", detail: err.Error()}
	}
	finishWatching := s.watch(h.t.Context(), r.watches)
	answers, err := s.play(h.t.Context(), r)
	sightings, f := finishWatching()
	if f != nil {
		return nil, f
	}
	if err != nil {
		return nil, &failure{symptom: "the round did not run", detail: err.Error()}
	}
	events := make([]event, len(answers))
	for i, got := range answers {
		events[i] = event{r.calls[i], got}
	}
	if f := checkClose(events); f != nil {
		return nil, f
	}
	contents := h.process.contents(s.path)
	if contents.Err != success {
		return nil, &failure{symptom: "the file cannot be read", detail: contents.String()}
	}
	return explain(ref, now, events, contents.Rows, sightings)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
