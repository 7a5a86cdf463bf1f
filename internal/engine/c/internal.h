// What the C files share among themselves.
#ifndef LP_INTERNAL_H
#define LP_INTERNAL_H

#include <stdlib.h>
#include <string.h>

#include "bridge.h"

// Packed, because Go aligns an int64 to the size of a pointer and some C compilers do not.
typedef struct __attribute__((packed, aligned(sizeof(void *)))) {
  uint8_t kind, padding[sizeof(void *) - 1];
  int64_t n;
  const char *data;
  intptr_t bytes;
} lp_cell;

_Static_assert(sizeof(lp_cell) == LP_CELL_BYTES, "a cell is a value.Value");

// A batch of rows. There are more cells than a row may have columns.
enum { LP_CELLS = 2048, LP_TEXT_BYTES = 64 << 10 };

enum { LP_FRAME_HEADER_BYTES = 24 };

typedef struct lp_wal lp_wal;
typedef int (*lp_reader)(sqlite3_file *, void *, int, i64);

struct lp_conn {
  lp_state state;
  sqlite3 *db;
  uintptr_t host; // the Go half
  int64_t limit_bytes;
  lp_store *store; // what LP_MEMORY_PATH means
  lp_wal *wal;
  lp_pages *pages; // if set, so are the next three
  const volatile uint32_t *index;
  sqlite3_io_methods main_methods;
  lp_reader main_read;
  int authorize;   // Go wants to hear of the statement being compiled
  int has_collation;
  int guarded, guard_fd;
  int ticks;        // of the progress handler, since Go was asked
  long polled_at;
  int busy_pragma; // SQLite's own busy handler is in place for a PRAGMA
  lp_cell cells[LP_CELLS];
  char text[LP_TEXT_BYTES];
};

// lp_current is the connection that this thread is working for, if any.
extern __thread lp_conn *lp_current;

void lp_enter(lp_conn *);
int lp_leave(lp_conn *, int rc);
void lp_publish(lp_conn *);
void lp_guard_lock(lp_conn *);
void lp_unguard_lock(lp_conn *);

int lp_read_value(sqlite3_value *, lp_cell *);
void lp_set_result(sqlite3_context *, const lp_arg *);
int lp_bind_list(sqlite3_stmt *, int param, const lp_arg *);
int lp_register_tables(sqlite3 *, const char *list_table);

static inline const lp_arg *lp_next_arg(const lp_arg *a) {
  int has_bytes = a->kind >= LP_TEXT && a->kind <= LP_LIST;
  return (const lp_arg *)((const char *)(a + 1) + (has_bytes ? (a->n + 7) & ~7LL : 0));
}

static inline double lp_real(const lp_arg *a) {
  double f;
  memcpy(&f, &a->n, sizeof f);
  return f;
}

// The kinds of file beside the operating system's. None needs more room than LP_FILE_BYTES.
enum { LP_FILE_BYTES = 128 };

int lp_open_wal(sqlite3_vfs *below, const char *name, sqlite3_file *, int flags, int *out_flags);
int lp_read_page(lp_conn *, int in_wal, lp_reader, sqlite3_file *, void *, int bytes, i64 offset);
void lp_drop_wal_batch(lp_wal *);
int lp_open_store(lp_store *, sqlite3_file *);
int lp_open_temp(lp_conn *, sqlite3_file *);

// Methods for files that are neither shared nor meant to survive a crash.
int lp_do_nothing(sqlite3_file *, int);
int lp_not_reserved(sqlite3_file *, int *);
int lp_no_control(sqlite3_file *, int, void *);
int lp_any_sector(sqlite3_file *);
int lp_flawless_device(sqlite3_file *);

// These are in Go.
int lpStopped(uintptr_t host);
int lpBusy(uintptr_t host, int count);
int lpAuthorize(uintptr_t host, int action, char *first, char *second, char *database, char *trigger);
void lpRow(uintptr_t host, char *table, int64_t row_id);
void lpCall(uintptr_t host, int index, sqlite3_context *, uintptr_t *group, int phase, void *cells, int count);
int lpCompare(uintptr_t host, int index, char *a, int a_bytes, char *b, int b_bytes);
uintptr_t lpTempOpen(uintptr_t host);
int lpTempRead(uintptr_t file, void *p, int bytes, int64_t offset);
int lpTempWrite(uintptr_t file, void *p, int bytes, int64_t offset);
int lpTempTruncate(uintptr_t file, int64_t bytes);
int64_t lpTempSize(uintptr_t file);
void lpTempClose(uintptr_t file);

#endif
