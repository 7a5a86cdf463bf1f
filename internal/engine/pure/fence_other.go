//go:build !unix && !windows

package pure

// fence is not to be had here, so the driver's stack stays.
func (*heap) fence([]byte) bool { return false }
