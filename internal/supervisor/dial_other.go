//go:build !unix

package supervisor

import (
	"errors"
	"os"
)

func dial(string) (*os.File, error) { return nil, errors.ErrUnsupported }
