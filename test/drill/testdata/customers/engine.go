package main

import _ "github.com/litepace/litepace/internal/engine/testengine"
