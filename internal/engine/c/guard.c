// C SQLite takes POSIX locks, and a process loses those when it closes any descriptor on the file,
// as os.ReadFile does. Another process would then take itself for the last user, and delete the WAL.
// So each connection repeats its shared lock as one that belongs to its own descriptor.

#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/stat.h>

#include "internal.h"

#ifdef F_OFD_SETLK

// descriptor reads the start of SQLite's unixFile, and believes it only if that is the right file.
static int descriptor(lp_conn *c) {
  struct { void *methods, *vfs, *inode; int fd; } *file = 0;
  struct stat opened, named;
  sqlite3_file_control(c->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  if (!file || fstat(file->fd, &opened) || stat(sqlite3_db_filename(c->db, "main"), &named)) return -1;
  return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino ? file->fd : -1;
}

static int set_lock(int fd, short type) {
  struct flock shared = {.l_type = type, .l_whence = SEEK_SET, .l_start = 0x40000002, .l_len = 510}; // https://sqlite.org/lockingv3.html
  return fd >= 0 && !fcntl(fd, F_OFD_SETLK, &shared);
}

void lp_guard_lock(lp_conn *c) { c->guarded = set_lock(c->guard_fd = descriptor(c), F_RDLCK); }

// The last connection needs the exclusive lock to fold the WAL into the file.
void lp_unguard_lock(lp_conn *c) {
  if (c->guarded) set_lock(c->guard_fd, F_UNLCK);
}

#else

void lp_guard_lock(lp_conn *c) {}
void lp_unguard_lock(lp_conn *c) {}

#endif
