// Package testengine lets one suite of tests run on either engine. In a program that
// imports it, the build tag litepace_c makes the zero Engine mean the C engine.
package testengine
