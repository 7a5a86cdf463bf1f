// The engine's VFS chooses what kind of file a name is. A database on disk, and so
// every lock, is left to SQLite's default VFS: https://sqlite.org/vfs.html

#include "internal.h"

static sqlite3_vfs *below;

// The journal of a database in memory has that path as its prefix.
static int in_memory(const char *name) {
  size_t n = sizeof LP_MEMORY_PATH - 1;
  return lp_current && lp_current->store && !strncmp(name, LP_MEMORY_PATH, n) && (!name[n] || name[n] == '-') && !strchr(name + n, '/');
}

static int vfs_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out_flags) {
  file->pMethods = 0;
  // A sorter's own thread, which only PRAGMA threads starts, has no connection.
  if (name ? in_memory(name) : lp_current != 0) {
    if (out_flags) *out_flags = flags;
    return name && flags & SQLITE_OPEN_MAIN_DB ? lp_open_store(lp_current->store, file) : lp_open_temp(lp_current, file);
  }
  if (flags & SQLITE_OPEN_WAL) return lp_open_wal(below, name, file, flags, out_flags);
  return below->xOpen(below, name, file, flags, out_flags);
}

static int vfs_delete(sqlite3_vfs *vfs, const char *name, int sync) { return in_memory(name) ? SQLITE_OK : below->xDelete(below, name, sync); }

static int vfs_access(sqlite3_vfs *vfs, const char *name, int flags, int *found) {
  *found = 0;
  return in_memory(name) ? SQLITE_OK : below->xAccess(below, name, flags, found);
}

static int vfs_full_path(sqlite3_vfs *vfs, const char *name, int room, char *out) {
  if (!in_memory(name) || strlen(name) >= (size_t)room) return below->xFullPathname(below, name, room, out);
  strcpy(out, name);
  return SQLITE_OK;
}

static int vfs_random(sqlite3_vfs *vfs, int n, char *out) { return below->xRandomness(below, n, out); }
static int vfs_sleep(sqlite3_vfs *vfs, int microseconds) { return below->xSleep(below, microseconds); }
static int vfs_last_error(sqlite3_vfs *vfs, int n, char *out) { return below->xGetLastError(below, n, out); }
static int vfs_now(sqlite3_vfs *vfs, i64 *now) { return below->xCurrentTimeInt64(below, now); }

int lp_register_vfs(void) {
  static sqlite3_vfs vfs = {
    .iVersion = 2, .zName = LP_VFS, .xOpen = vfs_open, .xDelete = vfs_delete, .xAccess = vfs_access, .xFullPathname = vfs_full_path,
    .xRandomness = vfs_random, .xSleep = vfs_sleep, .xGetLastError = vfs_last_error, .xCurrentTimeInt64 = vfs_now,
  };
  if (!(below = sqlite3_vfs_find(0))) return SQLITE_ERROR;
  vfs.szOsFile = LP_FILE_BYTES + below->szOsFile;
  vfs.mxPathname = below->mxPathname;
  return sqlite3_vfs_register(&vfs, 0);
}

int lp_do_nothing(sqlite3_file *file, int flags) { return SQLITE_OK; }
int lp_not_reserved(sqlite3_file *file, int *reserved) { return *reserved = 0; }
int lp_no_control(sqlite3_file *file, int op, void *arg) { return SQLITE_NOTFOUND; }
int lp_any_sector(sqlite3_file *file) { return 512; }

int lp_flawless_device(sqlite3_file *file) {
  return SQLITE_IOCAP_ATOMIC | SQLITE_IOCAP_SAFE_APPEND | SQLITE_IOCAP_SEQUENTIAL | SQLITE_IOCAP_POWERSAFE_OVERWRITE | SQLITE_IOCAP_SUBPAGE_READ;
}

// lp_hold goes through SQLite's VFS, which knows when closing a descriptor would drop the process's locks.
// The name follows the file, between the zeros that SQLite looks for: https://sqlite.org/c3ref/filename.html
sqlite3_file *lp_hold(const char *path) {
  enum { ZEROS = 8 };
  sqlite3_file *file = calloc(1, below->szOsFile + strlen(path) + 2 * ZEROS);
  if (!file) return 0;
  char *name = strcpy((char *)file + below->szOsFile + ZEROS, path);
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_MAIN_DB;
  if (!below->xOpen(below, name, file, flags, &flags) && !file->pMethods->xLock(file, SQLITE_LOCK_SHARED)) return file;
  lp_unhold(file);
  return 0;
}

void lp_unhold(sqlite3_file *file) {
  if (file->pMethods) file->pMethods->xClose(file);
  free(file);
}
