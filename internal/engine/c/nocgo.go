//go:build !cgo

package c

import (
	"context"
	"errors"

	"github.com/litepace/litepace/internal/engine"
)

var errNoCgo = errors.New("the C engine needs cgo; build with CGO_ENABLED=1 and a C compiler, or leave Options.Engine zero")

// Engine is an [engine.Engine] that opens nothing.
type Engine struct{}

// Name is for messages.
func (Engine) Name() string { return "the C engine" }

// MapBytes is 0.
func (Engine) MapBytes() int { return 0 }

// Hold fails.
func (Engine) Hold(string) (release func(), err error) { return nil, errNoCgo }

// NewMemory fails.
func (Engine) NewMemory() (engine.Memory, error) { return nil, errNoCgo }

// Open fails.
func (Engine) Open(context.Context, engine.Config) (engine.Conn, error) { return nil, errNoCgo }
