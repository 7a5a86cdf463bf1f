//go:build litepace_c

package testengine

import (
	"github.com/litepace/litepace/internal/engine"
	"github.com/litepace/litepace/internal/engine/c"
)

// C reports whether the zero Engine is the C engine.
const C = true

// Engine is what the zero Engine means.
var Engine c.Engine

func init() { engine.Default = Engine }
