// Package model tests the library's isolation contract: each call behaves as if it had run
// alone, in a transaction of its own, on a plain SQLite connection.
//
// A seed gives a random program, which is a list of rounds of concurrent calls. After each round
// the test looks for an order of its calls in which C SQLite, running them one at a time on fresh
// connections to a file of its own, gives the same answers and ends with the same contents.
// The yields of each live query must be among the states that this order passes through, and end with the last.
//
// The test needs the build tag sqlite_fts5.
package model
