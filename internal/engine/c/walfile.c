// The WAL file joins the writes of one COMMIT, two for each page, into few.
//
// It holds data back only during that COMMIT and up to its commit frame, and writes it
// before that frame's write returns. So SQLite hears of any error in time,
// and the frames are in the file before it syncs or publishes them.

#include <errno.h>

#include "internal.h"

enum { BATCH_BYTES = (128 << 10) - 1 }; // the most that the unix VFS writes at once

struct lp_wal {
  sqlite3_file base;
  sqlite3_file *real; // it lies behind this struct
  lp_conn *owner;     // unless this is the WAL of an attached file
  char *pending;      // whole frames, then perhaps a header
  int pending_bytes, ends_in_header;
  i64 offset;         // where pending belongs
};

_Static_assert(sizeof(lp_wal) <= LP_FILE_BYTES, "the real file follows");

#define REAL(f) (((lp_wal *)(f))->real)

// may_hold reads a failed write back. It can be whole all the same, if only
// because the bytes that did not arrive are those that were there before.
static int may_hold(sqlite3_file *real, const char *p, int n, i64 offset) {
  char found[4096];
  for (int at = 0; at < n; at += sizeof found) {
    int part = n - at < (int)sizeof found ? n - at : (int)sizeof found;
    int rc = real->pMethods->xRead(real, found, part, offset + at);
    if (rc == SQLITE_IOERR_SHORT_READ || (!rc && memcmp(found, p + at, part))) return 0;
  }
  return 1;
}

static int write_through(lp_wal *w, const void *p, int n, i64 offset) {
  int rc = w->real->pMethods->xWrite(w->real, p, n, offset);
  if (!w->owner) return rc;
  lp_state *state = &w->owner->state;
  state->wal_errno = rc ? errno : 0;
  state->wal_landed = rc && may_hold(w->real, p, n, offset);
  if (offset + n > state->wal_extent) state->wal_extent = offset + n;
  return rc;
}

static int flush(lp_wal *w) {
  int n = w->pending_bytes;
  w->pending_bytes = 0;
  return n ? write_through(w, w->pending, n, w->offset) : SQLITE_OK;
}

static int end_batch(lp_wal *w) {
  w->owner->state.join_wal_writes = w->ends_in_header = 0;
  return flush(w);
}

// lp_drop_wal_batch forgets the frames of a COMMIT that failed before its last one.
// Written later, they could land on another process's frames.
void lp_drop_wal_batch(lp_wal *w) { w->pending_bytes = w->ends_in_header = 0; }

static int wal_write(sqlite3_file *f, const void *p, int n, i64 offset) {
  lp_wal *w = (lp_wal *)f;
  int rc, is_header = n == LP_FRAME_HEADER_BYTES;
  // The file's own header comes first, and is synced alone.
  if (!w->owner || !w->owner->state.join_wal_writes || !offset) return write_through(w, p, n, offset);
  if (!w->pending && !(w->pending = malloc(BATCH_BYTES))) return write_through(w, p, n, offset);
  if (!w->pending_bytes) w->offset = offset;
  if (offset != w->offset + w->pending_bytes || is_header == w->ends_in_header || n > BATCH_BYTES - w->pending_bytes) {
    // Not the next piece of a frame: a large transaction rewrites its earlier frames.
    return (rc = end_batch(w)) ? rc : write_through(w, p, n, offset);
  }
  char *piece = memcpy(w->pending + w->pending_bytes, p, n);
  w->pending_bytes += n;
  if ((w->ends_in_header = is_header)) return SQLITE_OK;
  int is_commit = memcmp(piece - LP_FRAME_HEADER_BYTES + 4, "\0\0\0\0", 4) != 0;
  if (is_commit) return end_batch(w);
  return LP_FRAME_HEADER_BYTES + n > BATCH_BYTES - w->pending_bytes ? flush(w) : SQLITE_OK;
}

static int wal_read(sqlite3_file *f, void *p, int n, i64 offset) {
  lp_wal *w = (lp_wal *)f;
  lp_reader read = w->real->pMethods->xRead;
  int rc = w->pending_bytes ? end_batch(w) : SQLITE_OK;
  if (rc) return rc;
  return w->owner ? lp_read_page(w->owner, 1, read, w->real, p, n, offset) : read(w->real, p, n, offset);
}

static int wal_close(sqlite3_file *f) {
  lp_wal *w = (lp_wal *)f;
  if (w->owner) w->owner->wal = 0;
  free(w->pending);
  return w->real->pMethods->xClose(w->real);
}

static int wal_truncate(sqlite3_file *f, i64 size) { return REAL(f)->pMethods->xTruncate(REAL(f), size); }
static int wal_sync(sqlite3_file *f, int flags) { return REAL(f)->pMethods->xSync(REAL(f), flags); }
static int wal_size(sqlite3_file *f, i64 *size) { return REAL(f)->pMethods->xFileSize(REAL(f), size); }
static int wal_control(sqlite3_file *f, int op, void *arg) { return REAL(f)->pMethods->xFileControl(REAL(f), op, arg); }
static int wal_sector(sqlite3_file *f) { return REAL(f)->pMethods->xSectorSize(REAL(f)); }
static int wal_device(sqlite3_file *f) { return REAL(f)->pMethods->xDeviceCharacteristics(REAL(f)); }

// SQLite locks the database and the WAL index, never this file.
static const sqlite3_io_methods methods = {
  1, wal_close, wal_read, wal_write, wal_truncate, wal_sync, wal_size,
  lp_do_nothing, lp_do_nothing, lp_not_reserved, wal_control, wal_sector, wal_device,
};

int lp_open_wal(sqlite3_vfs *below, const char *name, sqlite3_file *file, int flags, int *out_flags) {
  lp_wal *w = (lp_wal *)file;
  *w = (lp_wal){.real = (sqlite3_file *)((char *)file + LP_FILE_BYTES)};
  w->real->pMethods = 0;
  int rc = below->xOpen(below, name, w->real, flags, out_flags);
  if (w->real->pMethods) file->pMethods = &methods;
  return rc;
}

void lp_find_wal(lp_conn *c) {
  sqlite3_file *file = 0;
  sqlite3_file_control(c->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &file);
  if (file && file->pMethods == &methods) {
    c->wal = (lp_wal *)file;
    c->wal->owner = c;
    lp_guard_lock(c);
  }
}
