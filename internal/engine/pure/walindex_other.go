//go:build !(linux || darwin) || sqlite3_flock || sqlite3_dotlk

package pure

// walIndex is not mapped here, so every read takes a new snapshot.
type walIndex struct{}

func (*walIndex) open(string) *[6]uint64 { return nil }

func (*walIndex) close() {}
