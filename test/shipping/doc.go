// Package shipping tests what a release hands to its users: the library's API,
// the library as a dependency, and the installed tool. It has no other code.
package shipping
