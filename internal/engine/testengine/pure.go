//go:build !litepace_c

package testengine

// C reports whether the zero Engine is the C engine.
const C = false
