// Package generate makes the arguments of operations from a seed. Generators
// run inside the measuring loop, so they neither allocate, lock nor read a clock.
package generate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/litepace/litepace/tool/internal/value"
)

// Spec describes one argument, as a workload file spells it.
type Spec struct {
	Int  []int64 `toml:"int"`  // uniform between two bounds, both included
	From string  `toml:"from"` // sampled from "table.column"
	Same bool    `toml:"same"` // with From: one value for every client and call
	UUID string  `toml:"uuid"` // "v7", as a 16-byte blob
	Now  string  `toml:"now"`  // "unix_ms"
	// CountFrom starts again in each round, and gives no number to two clients.
	CountFrom *int64 `toml:"count_from"`
}

// Validate reports what is wrong with s.
func (s Spec) Validate() error {
	kinds := 0
	for _, set := range []bool{s.Int != nil, s.From != "", s.UUID != "", s.Now != "", s.CountFrom != nil} {
		if set {
			kinds++
		}
	}
	table, column := s.Column()
	switch {
	case kinds != 1:
		return errors.New("give exactly one of int, from, uuid, now and count_from")
	case s.Int != nil && (len(s.Int) != 2 || s.Int[0] > s.Int[1]):
		return fmt.Errorf("int is %v; write it as [lowest, highest]", s.Int)
	case s.From != "" && (table == "" || column == ""):
		return fmt.Errorf(`from is %q; write it as "table.column"`, s.From)
	case s.Same && s.From == "":
		return errors.New("same only goes with from")
	case s.UUID != "" && !strings.EqualFold(s.UUID, "v7"):
		return fmt.Errorf(`uuid is %q; the only version is "v7"`, s.UUID)
	case s.Now != "" && !strings.EqualFold(s.Now, "unix_ms"):
		return fmt.Errorf(`now is %q; the only unit is "unix_ms"`, s.Now)
	}
	return nil
}

// Column splits From at its last dot.
func (s Spec) Column() (table, column string) {
	dot := strings.LastIndexByte(s.From, '.')
	return s.From[:max(dot, 0)], s.From[dot+1:]
}

// Source is one client's share of the state that generators draw on.
type Source struct {
	// UnixMilli is the time of the client's last clock reading.
	UnixMilli int64
	// Clients is the number of clients in all groups.
	Clients int

	pcg         rand.PCG
	random      *rand.Rand
	uuidMilli   int64
	uuidCounter uint32
	counted     int64
}

// Seed starts the stream of values that belongs to one client in one round.
func (s *Source) Seed(seed uint64, round, client int) {
	stream := value.DigestInteger(int64(round)<<32 | int64(client))
	s.pcg.Seed(seed^stream, stream)
	s.random = rand.New(&s.pcg)
	s.counted = int64(client)
}

// IntN returns a uniform number in [0, n).
func (s *Source) IntN(n int) int { return s.random.IntN(n) }

// A Generator writes the next value into dst. It may reuse memory that it put
// in dst before, so each dst must always go to the same Generator.
type Generator func(dst *value.Value, src *Source)

// New returns the generator for a valid spec. samples is keyed by Spec.From.
func New(spec Spec, samples map[string]*Sample) Generator {
	switch {
	case spec.Int != nil:
		return integers(spec.Int[0], spec.Int[1])
	case spec.From != "":
		return sampled(samples[spec.From], spec.Same)
	case spec.CountFrom != nil:
		return countFrom(*spec.CountFrom)
	case spec.UUID != "":
		return uuidV7
	default:
		return unixMilli
	}
}

func integers(lowest, highest int64) Generator {
	span := uint64(highest-lowest) + 1
	return func(dst *value.Value, src *Source) {
		dst.Type = value.Integer
		if span == 0 { // the whole of int64
			dst.Integer = int64(src.pcg.Uint64())
			return
		}
		dst.Integer = lowest + int64(src.random.Uint64N(span))
	}
}

func countFrom(first int64) Generator {
	return func(dst *value.Value, src *Source) {
		dst.Type, dst.Integer = value.Integer, first+src.counted
		src.counted += int64(src.Clients)
	}
}

func unixMilli(dst *value.Value, src *Source) {
	dst.Type, dst.Integer = value.Integer, src.UnixMilli
}
