package generate

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

const uuidVariant = 2 << 62

// UUID packages take a global lock and read the clock for each value, which the
// measuring loop cannot afford.
func uuids(ordered, text bool) Generator {
	return func(dst *sqlvalue.Value, src *Source) {
		var high, low uint64
		if ordered {
			high, low = uuidV7(src)
		} else {
			high, low = src.pcg.Uint64()&^(0xf<<12)|4<<12, uuidVariant|src.pcg.Uint64()>>2
		}
		var id [16]byte
		binary.BigEndian.PutUint64(id[:], high)
		binary.BigEndian.PutUint64(id[8:], low)
		if !text {
			dst.Type, dst.Blob = sqlvalue.Blob, append(dst.Blob[:0], id[:]...)
			return
		}
		spelled := hex.AppendEncode(dst.Blob[:0], id[:4])
		for _, part := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
			spelled = hex.AppendEncode(append(spelled, '-'), part)
		}
		setText(dst, spelled)
	}
}

// uuidV7 lays out a time, a 26-bit counter and 48 random bits (RFC 9562, 6.2,
// method 1), so that one client's keys ascend.
func uuidV7(src *Source) (high, low uint64) {
	if src.UnixMilli > src.uuidMilli {
		src.uuidMilli, src.uuidCounter = src.UnixMilli, 0
	}
	src.uuidCounter++
	counter := uint64(src.uuidCounter)
	return uint64(src.uuidMilli)<<16 | 7<<12 | counter>>14&0xfff, uuidVariant | counter&0x3fff<<48 | src.pcg.Uint64()>>16
}
