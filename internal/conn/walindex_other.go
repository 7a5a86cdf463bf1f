//go:build !(linux || darwin) || sqlite3_flock || sqlite3_dotlk

package conn

// walIndex is not mapped here, so every read takes a new snapshot.
type walIndex struct{}

func mapWALIndex(string) walIndex { return walIndex{} }

func (*walIndex) read(*Version) bool { return false }

func (*walIndex) close() {}
