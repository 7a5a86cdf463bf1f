//go:build !linux

package torture

import "testing"

func TestTorture(t *testing.T) { t.Skip("the torture tests run only on Linux") }
