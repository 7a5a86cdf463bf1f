//go:build !litepace_c

package testengine

import "github.com/litepace/litepace/internal/engine/pure"

// C reports whether the zero Engine is the C engine.
const C = false

// Engine is what the zero Engine means.
var Engine pure.Engine
