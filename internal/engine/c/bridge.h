// What Go sees of the C half. Its types hold no pointers, or are opaque, so cgo has nothing to check in a call.
#ifndef LP_BRIDGE_H
#define LP_BRIDGE_H

#include <stdint.h>

#include "sqlite.h"

typedef struct lp_conn lp_conn;
typedef struct lp_store lp_store;
typedef struct lp_pages lp_pages;

// The numbers of value.Kind, and then two for arguments alone.
enum { LP_NULL, LP_INTEGER, LP_REAL, LP_TEXT, LP_BLOB, LP_LIST, LP_KEPT, LP_END };

// Arguments cross as a run of these that ends in LP_END. Each text, blob or list is followed by
// its n bytes, padded to a multiple of 8. The bytes of a list are such a run too.
typedef struct { int64_t kind, n; } lp_arg;

// The size of a cell, which has the layout of value.Value.
enum { LP_CELL_BYTES = 8 + 3 * sizeof(void *) };

// What Go reads and writes without a call. C brings it up to date whenever it returns or calls back.
typedef struct {
  int64_t changes, total_changes, last_insert_id, insert_id;
  int64_t used_bytes, peak_bytes;
  int64_t wal_extent;
  int in_transaction, deferred_keys;
  int compiles, rows, width, done, reset; // of the last fetch; the first of a run too
  int wal_errno, wal_landed;              // of the last write to the WAL

  int set_insert_id, broken, join_wal_writes, busy_ms;
} lp_state;

// The numbers of engine.Phase, and then the Result that ends a group.
enum { LP_STEP, LP_INVERSE, LP_RESULT, LP_FINAL };

// Flags for running a statement.
enum { LP_COUNT_ID = 1, LP_LAST = 2, LP_BIG = 4 };

#define LP_MEMORY_PATH "/litepace-memory"
#define LP_VFS "litepace"

void lp_configure(void);
int lp_register_vfs(void);
void lp_trim(void);
sqlite3_file *lp_hold(const char *path);
void lp_unhold(sqlite3_file *);

lp_store *lp_store_new(void);
void lp_store_retain(lp_store *);
void lp_store_release(lp_store *);

lp_pages *lp_pages_new(int64_t bytes, int page_bytes);
void lp_share_pages(lp_conn *, lp_pages *, void *index);

lp_conn *lp_new(uintptr_t host, int64_t limit_bytes);
lp_state *lp_state_of(lp_conn *);
void *lp_cells_of(lp_conn *);
sqlite3 *lp_db_of(lp_conn *);
void lp_use_store(lp_conn *, lp_store *);
int lp_open(lp_conn *, const char *uri, const char *list_table);
int lp_close(lp_conn *);
void lp_free(lp_conn *);
int lp_set(lp_conn *, int flag, int on);
int lp_define(lp_conn *, const char *name, int arity, int flags, int index, int is_aggregate);
int lp_define_collation(lp_conn *, const char *name, int index);
void lp_result(lp_conn *, sqlite3_context *, const lp_arg *, int is_error);
void lp_watch_rows(lp_conn *);
void lp_find_wal(lp_conn *);
void *lp_wal_index(lp_conn *);
int lp_checkpoint(lp_conn *, int mode, int *used, int *copied);

typedef struct { sqlite3_stmt *stmt; int rc, consumed, params, read_only; } lp_prepared;

lp_prepared lp_prepare(lp_conn *, const char *sql, int bytes, int authorize);
int lp_run(lp_conn *, sqlite3_stmt *, const lp_arg *, int flags, int64_t no_insert_id);
int lp_fetch(lp_conn *, sqlite3_stmt *, const lp_arg *, int flags, int limit);
int lp_reset(lp_conn *, sqlite3_stmt *, int flags);
void lp_finalize(lp_conn *, sqlite3_stmt *);
const char *lp_column_name(lp_conn *, sqlite3_stmt *, int column, int declared);

#endif
