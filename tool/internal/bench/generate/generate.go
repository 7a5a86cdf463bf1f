// Package generate makes the arguments of operations from a seed. Generators
// run inside the measuring loop, so they neither allocate, lock nor read a clock.
package generate

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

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
	rows        [Slots + 1]int // by Spec.Slot
}

// Seed starts the stream of values that belongs to one client in one round.
func (s *Source) Seed(seed uint64, round, client int) {
	stream := sqlvalue.DigestInteger(int64(round)<<32 | int64(client))
	s.pcg.Seed(seed^stream, stream)
	s.random = rand.New(&s.pcg)
	s.counted = int64(client)
}

// IntN returns a uniform number in [0, n).
func (s *Source) IntN(n int) int { return s.random.IntN(n) }

// between returns a uniform number, both bounds included.
func (s *Source) between(lowest, highest int64) int64 {
	span := uint64(highest-lowest) + 1
	if span == 0 { // the whole of int64
		return int64(s.pcg.Uint64())
	}
	return lowest + int64(s.random.Uint64N(span))
}

// A Generator writes the next value into dst. It may reuse memory that it put
// in dst before, so each dst must always go to the same Generator.
type Generator func(dst *sqlvalue.Value, src *Source)

// Shared is what the generators of one load have in common.
type Shared struct {
	// Samples is keyed by [Spec.SampleKey].
	Samples map[string]*Sample

	// Sequences with one start are one sequence, so that two operations can fill the same table.
	sequences map[Start]*atomic.Int64
}

// New returns the generator for a valid spec.
func New(spec Spec, shared *Shared) Generator {
	switch {
	case spec.Int != nil:
		return integers(spec.Int[0], spec.Int[1], spec.Zipf)
	case spec.Real != nil:
		return reals(spec.Real[0], spec.Real[1])
	case spec.Sequence != nil:
		return shared.sequence(*spec.Sequence)
	case spec.CountFrom != nil:
		return countFrom(spec.CountFrom.First)
	case spec.From != "":
		return sampled(shared.Samples[spec.SampleKey()], spec)
	case spec.Choice != nil:
		return sampled(constants(spec.Choice...), spec)
	case spec.Value != nil:
		return sampled(constants(spec.Value), Spec{Same: true})
	case spec.Text != nil:
		return randomBytes(sqlvalue.Text, spec.Text)
	case spec.Blob != nil:
		return randomBytes(sqlvalue.Blob, spec.Blob)
	case spec.UUID != "":
		return uuids(strings.EqualFold(spec.UUID, "v7"), strings.EqualFold(spec.Format, "text"))
	case spec.Now != "":
		return now(timeFormats[strings.ToLower(spec.Now)])
	case spec.Time != nil:
		return times(spec.Time[0], spec.Time[1], timeFormats[strings.ToLower(cmp.Or(spec.Format, "text"))])
	default:
		return func(dst *sqlvalue.Value, _ *Source) { dst.Type = sqlvalue.Null }
	}
}

func integers(lowest, highest int64, exponent float64) Generator {
	if exponent != 0 {
		ranks := newZipf(uint64(highest-lowest), exponent)
		return func(dst *sqlvalue.Value, src *Source) {
			dst.Type, dst.Integer = sqlvalue.Integer, lowest+int64(ranks.next(src))
		}
	}
	return func(dst *sqlvalue.Value, src *Source) {
		dst.Type, dst.Integer = sqlvalue.Integer, src.between(lowest, highest)
	}
}

func reals(lowest, highest float64) Generator {
	return func(dst *sqlvalue.Value, src *Source) {
		dst.Type, dst.Real = sqlvalue.Real, lowest+src.random.Float64()*(highest-lowest)
	}
}

func (s *Shared) sequence(start Start) Generator {
	if s.sequences == nil {
		s.sequences = map[Start]*atomic.Int64{}
	}
	taken := cmp.Or(s.sequences[start], new(atomic.Int64))
	s.sequences[start] = taken
	return func(dst *sqlvalue.Value, _ *Source) {
		dst.Type, dst.Integer = sqlvalue.Integer, start.First+taken.Add(1)-1
	}
}

func countFrom(first int64) Generator {
	return func(dst *sqlvalue.Value, src *Source) {
		dst.Type, dst.Integer = sqlvalue.Integer, first+src.counted
		src.counted += int64(src.Clients)
	}
}
