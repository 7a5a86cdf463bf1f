// Package worker is the body of every litepace-worker-* command: the process
// in which one driver is measured.
//
// A worker first prints [Greeting] on its standard output. Then the runner
// sends gob-encoded requests to its standard input, and each gets one reply: an
// Open, any number of Rounds, and a Close. A worker exits when its input ends.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/bench/web"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// Main serves the runner's requests with driver, and does not return.
func Main(driver target.Driver) {
	if len(os.Args) > 1 || term.IsTerminal(int(os.Stdin.Fd())) {
		exit(errors.New("this is a worker that `litepace bench` starts; run that instead"))
	}
	// Ctrl-C reaches the whole process group. Dying of it would look like a crash.
	signal.Ignore(os.Interrupt)

	requests := make(chan Request)
	go receive(requests)
	if _, err := io.WriteString(os.Stdout, Greeting); err != nil {
		exit(err)
	}
	s := server{driver: driver}
	replies := gob.NewEncoder(os.Stdout)
	for request := range requests {
		reply, err := s.handle(context.Background(), request)
		if err != nil {
			reply.Error, reply.Unsupported = err.Error(), s.classify(err) == target.Unsupported
		}
		if err := replies.Encode(reply); err != nil {
			exit(err)
		}
	}
}

// receive keeps reading during a round, so that a worker never outlives its runner.
func receive(requests chan<- Request) {
	decoder := gob.NewDecoder(os.Stdin)
	for {
		var request Request
		if err := decoder.Decode(&request); err != nil {
			exit(err)
		}
		requests <- request
	}
}

func exit(err error) {
	if errors.Is(err, io.EOF) {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

type rounder interface {
	Round(ctx context.Context, number int, duration time.Duration) map[string]loadgen.Outcome
}

type server struct {
	driver  target.Driver
	db      target.DB
	load    rounder     // either this
	web     *web.Server // or this
	profile *os.File

	operations []loadgen.Operation
}

func (s *server) handle(ctx context.Context, request Request) (Reply, error) {
	// Collect before replying, or this would collect while another target is timed.
	defer runtime.GC()
	switch {
	case request.Open != nil:
		return s.open(ctx, request.Open)
	case request.Round != nil:
		return s.round(ctx, request.Round)
	default:
		return Reply{}, s.close()
	}
}

func (s *server) open(ctx context.Context, request *Open) (reply Reply, err error) {
	if s.db, err = s.driver.Open(ctx, request.Path, request.Target); err != nil {
		return reply, err
	}
	s.operations = slices.Collect(request.Job.Operations())
	if player, ok := s.db.(loadgen.Player); ok && !request.HTTP {
		s.load, err = loadgen.NewReplay(request.Job, player, s.classify)
	} else if db := adapt(s.db, request.Target); !request.HTTP {
		s.load, err = loadgen.New(request.Job, db, s.classify)
	} else if s.web, err = web.Serve(request.Job, db, s.classify); err == nil {
		reply.URL = s.web.URL
	}
	if err != nil {
		return reply, err
	}
	reply.Description, err = s.db.Describe(ctx)
	reply.Driver = results.Driver{
		Module:        s.driver.Module(),
		Version:       moduleVersion(s.driver.Module()),
		GoVersion:     runtime.Version(),
		SQLiteVersion: reply.Description.SQLiteVersion,
	}
	return reply, err
}

// adapt adds to a driver what all of them do in the same way.
func adapt(db target.DB, config target.Config) target.DB {
	if !config.PostgreSQL {
		db = target.WithPlainParameters(db)
	}
	if config.Autocommit {
		db = autocommit{db}
	}
	if !config.PostgreSQL {
		db = target.WithJSONArrays(db)
	}
	return target.WithWork(db)
}

func (s *server) classify(err error) target.ErrorKind { return target.KindOf(err, s.driver) }

func (s *server) round(ctx context.Context, request *Round) (reply Reply, err error) {
	if request.Profile != "" && s.profile == nil {
		if s.profile, err = os.Create(request.Profile); err != nil {
			return reply, err
		}
		if err := pprof.StartCPUProfile(s.profile); err != nil {
			return reply, err
		}
	}
	if s.load != nil {
		reply.Outcomes, err = s.meteredRound(ctx, request)
	}
	return reply, err
}

func (s *server) close() error {
	var err error
	if s.profile != nil {
		pprof.StopCPUProfile()
		err = s.profile.Close()
	}
	if s.web != nil {
		err = errors.Join(err, s.web.Close())
	}
	return errors.Join(err, s.db.Close())
}

// moduleVersion gives a module from this repository the version of the worker itself.
func moduleVersion(path string) string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, module := range build.Deps {
		if module.Path == path && module.Replace == nil {
			return module.Version
		}
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%.12s", setting.Value)
		}
	}
	return build.Main.Version
}
