package pure

import (
	"testing"

	"github.com/litepace/litepace/internal/engine/enginetest"
)

func TestContract(t *testing.T) { enginetest.Test(t, Engine{}) }
