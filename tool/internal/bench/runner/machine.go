package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/litepace/litepace/tool/internal/report/results"
)

const (
	// headroom is disk space for what targets write, and for their WALs.
	headroom      = 256 << 20
	watchInterval = 20 * time.Millisecond
)

func describeMachine(ctx context.Context, dir string) (results.Machine, error) {
	processors, cpuErr := cpu.InfoWithContext(ctx)
	memory, memoryErr := mem.VirtualMemoryWithContext(ctx)
	kernel, kernelErr := host.KernelVersionWithContext(ctx)
	fileSystem, diskErr := fileSystemOf(ctx, dir)
	if err := errors.Join(cpuErr, memoryErr, kernelErr, diskErr); err != nil {
		return results.Machine{}, err
	}
	machine := results.Machine{
		OS: runtime.GOOS, Arch: runtime.GOARCH, Kernel: kernel,
		Cores: runtime.GOMAXPROCS(0), MemoryBytes: memory.Total, FileSystem: fileSystem,
	}
	if len(processors) > 0 {
		machine.CPU = processors[0].ModelName
	}
	return machine, nil
}

// fileSystemOf reads the mount table, since statfs cannot tell ext4 from ext2.
func fileSystemOf(ctx context.Context, dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	mounts, err := disk.PartitionsWithContext(ctx, true)
	var innermost disk.PartitionStat
	for _, mount := range mounts {
		within, relErr := filepath.Rel(mount.Mountpoint, dir)
		if relErr == nil && filepath.IsLocal(within) && len(mount.Mountpoint) >= len(innermost.Mountpoint) {
			innermost = mount
		}
	}
	return innermost.Fstype, err
}

func ensureRoom(ctx context.Context, dir string, size int64) error {
	volume, err := disk.UsageWithContext(ctx, dir)
	if err != nil {
		return err
	}
	if need := uint64(size) + headroom; volume.Free < need {
		return fmt.Errorf("too little disk: %s is needed in %s, and %s is free; make room or choose another --dir",
			humanize.IBytes(need), dir, humanize.IBytes(volume.Free))
	}
	return nil
}

type peaks struct{ memory, wal int64 }

// watchPeaks polls a worker's resident memory and WAL from outside, until stop is called.
func watchPeaks(pid int, database string) (stop func() peaks) {
	var peak peaks
	worker := &process.Process{Pid: int32(pid)}
	// Errors mean that there is no WAL, or that the worker died, which its pipe reports.
	look := func() {
		if memory, err := worker.MemoryInfo(); err == nil {
			peak.memory = max(peak.memory, int64(memory.RSS))
		}
		if wal, err := os.Stat(database + "-wal"); err == nil {
			peak.wal = max(peak.wal, wal.Size())
		}
	}
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(watchInterval); ; {
			select {
			case <-ticks:
				look()
			case done <- struct{}{}:
				return
			}
		}
	}()
	return func() peaks {
		<-done
		look()
		return peak
	}
}
