// A connection, and the calls that SQLite makes back into Go.

#include <stddef.h>
#include <time.h>

#include "internal.h"

// Go is asked about every 50 microseconds, which costs well under 1%. Some steps take far longer, so a cheap clock counts too.
enum { STEPS_IN_TICK = 100, TICKS_BETWEEN_POLLS = 40 };

static long rough_time(void) {
#ifdef CLOCK_MONOTONIC_COARSE
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec;
#else
  return time(0);
#endif
}

static int on_progress(void *conn) {
  lp_conn *c = conn;
  long now = rough_time();
  if (++c->ticks < TICKS_BETWEEN_POLLS && now == c->polled_at) return 0;
  c->ticks = 0;
  c->polled_at = now;
  return lpStopped(c->host);
}

static int on_busy(void *c, int count) { return lpBusy(((lp_conn *)c)->host, count); }

static int on_authorize(void *conn, int action, const char *first, const char *second, const char *database, const char *trigger) {
  lp_conn *c = conn;
  if (action == SQLITE_READ || action == SQLITE_SELECT || action == SQLITE_RECURSIVE) return SQLITE_OK;
  // That pragma knows only SQLite's own handler, which cannot be cancelled. It acts as it is compiled.
  if (action == SQLITE_PRAGMA && !sqlite3_stricmp(first, "busy_timeout") && !c->busy_pragma) {
    c->busy_pragma = 1;
    sqlite3_busy_timeout(c->db, c->state.busy_ms);
  }
  int verdict = c->authorize ? lpAuthorize(c->host, action, (char *)first, (char *)second, (char *)database, (char *)trigger) : SQLITE_OK;
  // SQLite's limit would be the whole process's. As on the other engine, it is this connection's.
  if (!verdict && action == SQLITE_PRAGMA && second && !sqlite3_stricmp(first, "hard_heap_limit")) {
    int64_t bytes = strtoll(second, 0, strpbrk(second, "xX") ? 16 : 10);
    if (bytes > 0 && bytes < c->limit_bytes) c->limit_bytes = bytes;
    return SQLITE_IGNORE;
  }
  return !verdict && action == SQLITE_PRAGMA && c->has_collation && !sqlite3_stricmp(first, "threads") ? SQLITE_IGNORE : verdict;
}

static void restore_busy_handler(lp_conn *c) {
  sqlite3_stmt *s;
  if (!sqlite3_prepare_v3(c->db, "PRAGMA busy_timeout", -1, 0, &s, 0) && sqlite3_step(s) == SQLITE_ROW) {
    c->state.busy_ms = sqlite3_column_int(s, 0);
  }
  sqlite3_finalize(s);
  sqlite3_busy_handler(c->db, on_busy, c);
  c->busy_pragma = 0;
}

void lp_enter(lp_conn *c) {
  lp_current = c;
  if (c->busy_pragma) restore_busy_handler(c); // any sooner would have replaced the message of an error
  if (c->state.set_insert_id) {
    c->state.set_insert_id = 0;
    sqlite3_set_last_insert_rowid(c->db, c->state.last_insert_id);
  }
}

void lp_publish(lp_conn *c) {
  int unused;
  c->state.in_transaction = !sqlite3_get_autocommit(c->db);
  c->state.last_insert_id = sqlite3_last_insert_rowid(c->db);
  c->state.changes = sqlite3_changes64(c->db);
  c->state.total_changes = sqlite3_total_changes64(c->db);
  sqlite3_db_status(c->db, SQLITE_DBSTATUS_DEFERRED_FKS, &c->state.deferred_keys, &unused, 0);
}

int lp_leave(lp_conn *c, int rc) {
  if (c->wal) lp_drop_wal_batch(c->wal);
  lp_publish(c);
  lp_current = 0;
  return rc;
}

lp_conn *lp_new(uintptr_t host, int64_t limit_bytes) {
  lp_conn *c = malloc(sizeof *c);
  if (!c) return 0;
  memset(c, 0, offsetof(lp_conn, cells)); // most connections never touch more than the start of their batch
  c->host = host;
  c->limit_bytes = limit_bytes;
  return c;
}

lp_state *lp_state_of(lp_conn *c) { return &c->state; }
void *lp_cells_of(lp_conn *c) { return c->cells; }
sqlite3 *lp_db_of(lp_conn *c) { return c->db; }

// lp_use_store takes over the caller's reference.
void lp_use_store(lp_conn *c, lp_store *store) {
  lp_store_release(c->store);
  c->store = store;
}

int lp_open(lp_conn *c, const char *uri, const char *list_table) {
  enum { STAT4 = 0x800 }; // in sqliteInt.h; only the build tag sqlite_stat4 turns it on
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE | SQLITE_OPEN_EXRESCODE;
  lp_enter(c);
  int rc = sqlite3_open_v2(uri, &c->db, flags, LP_VFS);
  if (rc) {
    lp_current = 0;
    return rc;
  }
  sqlite3_db_config(c->db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
  sqlite3_db_config(c->db, SQLITE_DBCONFIG_DQS_DDL, 1, NULL);
  sqlite3_db_config(c->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 1, NULL);
  sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, c->db, STAT4);
  sqlite3_wal_autocheckpoint(c->db, 0);
  sqlite3_busy_handler(c->db, on_busy, c);
  sqlite3_progress_handler(c->db, STEPS_IN_TICK, on_progress, c);
  sqlite3_set_authorizer(c->db, on_authorize, c);
  return lp_leave(c, list_table ? lp_register_tables(c->db, list_table) : SQLITE_OK);
}

// lp_close comes after Go has finalized its statements. Those of virtual tables are SQLite's to finalize.
int lp_close(lp_conn *c) {
  lp_current = c;
  c->pages = 0;
  lp_unguard_lock(c);
  int rc = sqlite3_close_v2(c->db);
  c->db = 0;
  lp_current = 0;
  return rc;
}

void lp_free(lp_conn *c) {
  lp_store_release(c->store);
  free(c);
}

int lp_set(lp_conn *c, int flag, int on) { return sqlite3_db_config(c->db, flag, on, NULL); }

static void on_row(void *c, int action, const char *database, const char *table, i64 row_id) {
  if (action != SQLITE_DELETE) lpRow(((lp_conn *)c)->host, (char *)table, row_id);
}

void lp_watch_rows(lp_conn *c) { sqlite3_update_hook(c->db, on_row, c); }

// lp_wal_index asks SQLite's own file, since closing a second descriptor would drop the process's locks.
// The mapping lasts as long as the connection has the WAL open.
void *lp_wal_index(lp_conn *c) {
  enum { REGION_BYTES = 32 << 10 };
  sqlite3_file *file = 0;
  void volatile *region = 0;
  lp_enter(c);
  sqlite3_file_control(c->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  const sqlite3_io_methods *m = file ? file->pMethods : 0;
  // Any other result means a file that we may not write, whose index may be SQLite's private copy.
  int shared = m && m->iVersion >= 2 && m->xShmMap && m->xShmMap(file, 0, REGION_BYTES, 0, &region) == SQLITE_OK;
  lp_leave(c, SQLITE_OK);
  return shared ? (void *)region : 0;
}

int lp_checkpoint(lp_conn *c, int mode, int *used, int *copied) {
  lp_enter(c);
  return lp_leave(c, sqlite3_wal_checkpoint_v2(c->db, "main", mode, used, copied));
}
