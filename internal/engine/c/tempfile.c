// A temporary file is an engine.TempFile, so that both engines spill alike.

#include "internal.h"

typedef struct {
  sqlite3_file base;
  uintptr_t handle;
} temp;

static uintptr_t handle(sqlite3_file *f) { return ((temp *)f)->handle; }

static int temp_close(sqlite3_file *f) {
  lpTempClose(handle(f));
  return SQLITE_OK;
}

static int temp_read(sqlite3_file *f, void *p, int n, i64 offset) { return lpTempRead(handle(f), p, n, offset); }
static int temp_write(sqlite3_file *f, const void *p, int n, i64 offset) { return lpTempWrite(handle(f), (void *)p, n, offset); }
static int temp_truncate(sqlite3_file *f, i64 size) { return lpTempTruncate(handle(f), size); }
static int temp_size(sqlite3_file *f, i64 *size) { return (*size = lpTempSize(handle(f))) < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK; }

int lp_open_temp(lp_conn *c, sqlite3_file *file) {
  static const sqlite3_io_methods methods = {
    1, temp_close, temp_read, temp_write, temp_truncate, lp_do_nothing, temp_size,
    lp_do_nothing, lp_do_nothing, lp_not_reserved, lp_no_control, lp_any_sector, lp_flawless_device,
  };
  *(temp *)file = (temp){{&methods}, lpTempOpen(c->host)};
  return SQLITE_OK;
}
