// Package web puts a target behind an HTTP server on loopback, and makes a
// target of that server for clients in another process.
//
// A request names the operation in its path and carries the arguments in its query,
// or in its body if it writes. The response is the [target.Answer], or a failure
// with its kind in a header.
package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/litepace/litepace/tool/internal/bench/loadgen"
	"github.com/litepace/litepace/tool/internal/bench/target"
)

const kindHeader = "Litepace-Error-Kind"

// Server answers requests from a database.
type Server struct {
	// URL ends in a secret, so that other users of the machine cannot reach the data.
	URL string

	http     http.Server
	prefix   string
	routes   map[string]*route // by the operation's name
	classify func(error) target.ErrorKind

	binding sync.Mutex
	db      target.DB
}

type route struct {
	loadgen.Operation
	idle sync.Pool // of *target.Call
}

// Serve starts a server for the job's operations.
func Serve(job loadgen.Job, db target.DB, classify func(error) target.ErrorKind) (*Server, error) {
	s := &Server{prefix: "/" + rand.Text() + "/", routes: map[string]*route{}, classify: classify, db: db}
	for op := range job.Operations() {
		s.routes[op.Name] = &route{Operation: op}
		if _, err := s.take(s.routes[op.Name]); err != nil {
			return nil, fmt.Errorf("operation %q: %w", op.Name, err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.URL, s.http.Handler = "http://"+listener.Addr().String()+s.prefix, http.HandlerFunc(s.handle)
	go s.http.Serve(listener) //nolint:errcheck // the clients report a server that has stopped
	return s, nil
}

// Close stops the server.
func (s *Server) Close() error { return s.http.Close() }

func (s *Server) take(r *route) (*target.Call, error) {
	if call, ok := r.idle.Get().(*target.Call); ok {
		return call, nil
	}
	s.binding.Lock()
	defer s.binding.Unlock()
	call, err := s.db.Bind(0, r.Statement)
	return &call, err
}

func (s *Server) handle(w http.ResponseWriter, request *http.Request) {
	name, known := strings.CutPrefix(request.URL.Path, s.prefix)
	r := s.routes[name]
	if !known || r == nil {
		http.NotFound(w, request)
		return
	}
	answer, err := s.call(r, request)
	if err != nil {
		w.Header().Set(kindHeader, string(s.classify(err)))
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = w.Write(appendAnswer(nil, answer)) // the client reports a response that it did not get
}

func (s *Server) call(r *route, request *http.Request) (target.Answer, error) {
	args, err := readArgs(request)
	if err != nil {
		return target.Answer{}, err
	}
	if len(args) != r.Repeats*len(r.Args) {
		return target.Answer{}, errors.New("the request has the wrong number of arguments")
	}
	call, err := s.take(r)
	if err != nil {
		return target.Answer{}, err
	}
	defer r.idle.Put(call)
	return (*call)(request.Context(), args)
}
