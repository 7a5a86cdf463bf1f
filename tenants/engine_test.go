package tenants_test

import _ "github.com/litepace/litepace/internal/engine/testengine"
