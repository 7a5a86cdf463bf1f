//go:build !(linux || darwin) || sqlite3_flock || sqlite3_dotlk

package pure

import "errors"

// Hold fails, since the driver has no way to take its lock without a connection.
func (Engine) Hold(string) (release func(), err error) { return nil, errors.ErrUnsupported }
