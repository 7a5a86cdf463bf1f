package generate

import (
	"encoding/binary"
	"unsafe"

	"github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"
)

// setText makes dst the text in its own buffer, which the next value overwrites.
// That is sound because a target.Call must not keep its arguments.
func setText(dst *sqlvalue.Value, buffer []byte) {
	dst.Type, dst.Blob, dst.Text = sqlvalue.Text, buffer, unsafe.String(unsafe.SliceData(buffer), len(buffer))
}

func randomBytes(kind sqlvalue.Type, length Length) Generator {
	const alphabet, word = "abcdefghijklmnopqrstuvwxyz234567", 8
	return func(dst *sqlvalue.Value, src *Source) {
		if dst.Blob == nil {
			dst.Blob = make([]byte, length[1]+word)
		}
		n := int(src.between(length[0], length[1]))
		for i := 0; i < n; i += word {
			binary.LittleEndian.PutUint64(dst.Blob[i:i+word], src.pcg.Uint64())
		}
		dst.Type, dst.Blob = kind, dst.Blob[:n]
		if kind == sqlvalue.Text {
			for i, b := range dst.Blob {
				dst.Blob[i] = alphabet[int(b)%len(alphabet)]
			}
			setText(dst, dst.Blob)
		}
	}
}
