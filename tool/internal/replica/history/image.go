package history

import (
	"os"

	"github.com/superfly/ltx"
)

// Image is a [Sink] that writes pages straight into a database file, which nothing else may have open.
//
// It holds a file's pages back until their checksum is verified, unless they are too many.
// After an error it must not be used again.
type Image struct {
	File *os.File
	// Tainted says that pages are in the file that were not verified.
	Tainted bool
	// Last is the header of the last file that was applied.
	Last ltx.Header

	pages   []byte
	numbers []uint32
}

const holdBytes = 32 << 20

// Page implements [Sink].
func (m *Image) Page(header ltx.Header, number uint32, page []byte) error {
	m.pages, m.numbers = append(m.pages, page...), append(m.numbers, number)
	if len(m.pages) < holdBytes {
		return nil
	}
	m.Tainted = true
	return m.flush(int(header.PageSize))
}

// flush writes each run of consecutive pages with one call.
func (m *Image) flush(size int) error {
	for from, to := 0, 1; to <= len(m.numbers); to++ {
		if to == len(m.numbers) || m.numbers[to] != m.numbers[to-1]+1 {
			if _, err := m.File.WriteAt(m.pages[from*size:to*size], int64(m.numbers[from]-1)*int64(size)); err != nil {
				return err
			}
			from = to
		}
	}
	m.pages, m.numbers = m.pages[:0], m.numbers[:0]
	return nil
}

// End implements [Sink].
func (m *Image) End(header ltx.Header) error {
	if err := m.flush(int(header.PageSize)); err != nil {
		return err
	}
	m.Tainted, m.Last = false, header
	return m.File.Truncate(int64(header.Commit) * int64(header.PageSize))
}
