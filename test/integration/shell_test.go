//go:build e2e

package integration

import "testing"

func TestFilesPassBothWaysWithTheShell(t *testing.T) { passBothWays(t, "") }
