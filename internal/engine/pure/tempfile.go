package pure

import (
	"errors"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/litepace/litepace/internal/engine"
)

// tempFile has one user, so it needs no locks, and need not survive a crash.
type tempFile struct{ *engine.TempFile }

func (f tempFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.TempFile.WriteAt(p, offset)
	if errors.Is(err, syscall.ENOSPC) {
		err = vfs.SystemError(err, sqlite3.FULL)
	}
	return n, err
}

func (tempFile) Sync(vfs.SyncFlag) error          { return nil }
func (tempFile) Lock(vfs.LockLevel) error         { return nil }
func (tempFile) Unlock(vfs.LockLevel) error       { return nil }
func (tempFile) CheckReservedLock() (bool, error) { return false, nil }
func (tempFile) SectorSize() int                  { return 0 }

func (tempFile) DeviceCharacteristics() vfs.DeviceCharacteristic {
	return vfs.IOCAP_ATOMIC | vfs.IOCAP_SEQUENTIAL | vfs.IOCAP_SAFE_APPEND | vfs.IOCAP_POWERSAFE_OVERWRITE | vfs.IOCAP_SUBPAGE_READ
}
