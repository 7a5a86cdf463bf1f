//go:build linux

#include <errno.h>

#include "_cgo_export.h"

static sqlite3_vfs *below;

// This lies behind the real file, whose methods are replaced.
typedef struct {
  const sqlite3_io_methods *real;
  sqlite3_io_methods methods;
  char *path;
} trailer;

static trailer *trailer_of(sqlite3_file *f) { return (trailer *)((char *)f + below->szOsFile); }

int disk_real_write(sqlite3_file *f, void *p, int n, i64 offset) { return trailer_of(f)->real->xWrite(f, p, n, offset); }
int disk_real_truncate(sqlite3_file *f, i64 size) { return trailer_of(f)->real->xTruncate(f, size); }

static int result(int failure, int code) { return (errno = failure) ? code : SQLITE_OK; }

static int on_write(sqlite3_file *f, const void *p, int n, i64 offset) {
  int failure = diskWrite(trailer_of(f)->path, f, (void *)p, n, offset);
  return result(failure, failure == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE);
}

static int on_truncate(sqlite3_file *f, i64 size) { return result(diskTruncate(trailer_of(f)->path, f, size), SQLITE_IOERR_TRUNCATE); }

static int on_sync(sqlite3_file *f, int flags) {
  enum { IOERR_FSYNC = SQLITE_IOERR | 4 << 8 };
  return result(diskSync(trailer_of(f)->path), IOERR_FSYNC);
}

static int on_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *f, int flags, int *out_flags) {
  int rc = below->xOpen(below, name, f, flags, out_flags);
  if (rc || !name || !diskHas((char *)name)) return rc;
  trailer *t = trailer_of(f);
  *t = (trailer){f->pMethods, *f->pMethods, (char *)name};
  t->methods.xWrite = on_write;
  t->methods.xTruncate = on_truncate;
  t->methods.xSync = on_sync;
  f->pMethods = &t->methods;
  return rc;
}

static int on_delete(sqlite3_vfs *vfs, const char *name, int sync) {
  diskDelete((char *)name);
  return below->xDelete(below, name, sync);
}

void disk_mount(void) {
  static sqlite3_vfs vfs;
  vfs = *(below = sqlite3_vfs_find(0));
  vfs.iVersion = 2;
  vfs.zName = "disk";
  vfs.szOsFile += sizeof(trailer);
  vfs.xOpen = on_open;
  vfs.xDelete = on_delete;
  sqlite3_vfs_register(&vfs, 1);
}
