package generate

import (
	"encoding/binary"

	"github.com/litepace/litepace/tool/internal/value"
)

// uuidV7 lays out a time, a 26-bit counter and 48 random bits (RFC 9562, 6.2,
// method 1), so that one client's keys ascend. UUID packages take a global lock
// and read the clock for each value, which the measuring loop cannot afford.
func uuidV7(dst *value.Value, src *Source) {
	if dst.Blob == nil {
		dst.Type, dst.Blob = value.Blob, make([]byte, 16)
	}
	if src.UnixMilli > src.uuidMilli {
		src.uuidMilli, src.uuidCounter = src.UnixMilli, 0
	}
	src.uuidCounter++

	const version, variant = 7 << 12, 2 << 62
	counter := uint64(src.uuidCounter)
	binary.BigEndian.PutUint64(dst.Blob, uint64(src.uuidMilli)<<16|version|counter>>14&0xfff)
	binary.BigEndian.PutUint64(dst.Blob[8:], variant|counter&0x3fff<<48|src.pcg.Uint64()>>16)
}
