// Package torture tests the library's contracts under concurrency, crashes, failing disks,
// overload and size. Each test has a short seeded form, and a long one behind the flag -long.
package torture
