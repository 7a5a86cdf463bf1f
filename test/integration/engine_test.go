package integration

import _ "github.com/litepace/litepace/internal/engine/testengine"
