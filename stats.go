package litepace

import "time"

// Stats are totals since [Open], but for Connections, OpenReads and WALBytes.
type Stats struct {
	Connections int // that are open now, each with up to three files

	Reads        int64         // statements that went to a reader
	ReadWaits    int64         // calls that found every reader busy
	ReadWaitTime time.Duration // their waits added up
	OpenReads    int           // reads that hold an overflow connection now

	Writes        int64         // calls in committed groups; Writes / Commits is the mean group size
	Commits       int64         // groups committed
	LargestGroup  int           // calls in one commit
	WriteWaits    int64         // calls that found the writer busy
	WriteWaitTime time.Duration // their waits added up

	StatementCacheHits   int64
	StatementCacheMisses int64

	WALBytes    int64 // the size of the WAL file now
	Checkpoints int64 // how often the WAL was started over
}

// Stats returns the database's counters.
func (db *DB) Stats() Stats {
	r := db.readers.Stats()
	stats := Stats{
		Connections: db.file.Connections(),
		Reads:       r.Hits + r.Misses, ReadWaits: r.Waits, ReadWaitTime: r.WaitTime, OpenReads: r.Leases,
		StatementCacheHits: r.Hits, StatementCacheMisses: r.Misses,
	}
	if db.writer != nil {
		w := db.writer.Stats()
		stats.Writes, stats.Commits, stats.LargestGroup = w.Writes, w.Commits, w.LargestGroup
		stats.WriteWaits, stats.WriteWaitTime = w.Waits, w.WaitTime
		stats.StatementCacheHits += w.Hits
		stats.StatementCacheMisses += w.Misses
	}
	if db.checkpointer != nil {
		stats.Checkpoints, stats.WALBytes = db.checkpointer.Stats()
	}
	return stats
}
