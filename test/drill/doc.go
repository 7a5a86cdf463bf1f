// Package drill tests replication as an operator would: with the litepace command, an application,
// an S3 server and a proxy as real processes on loopback, and with failures under write load.
//
// `make e2e` runs each drill briefly and checks the data. `make drill` passes -full, which
// runs them at full size, holds them to their targets of time and speed, and prints the figures.
package drill
