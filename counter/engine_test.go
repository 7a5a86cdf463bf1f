package counter_test

import _ "github.com/litepace/litepace/internal/engine/testengine"
