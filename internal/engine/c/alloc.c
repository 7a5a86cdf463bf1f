// SQLite counts its memory under one lock for the whole process. With that turned off it has
// no limits either, so each allocation is counted for the connection that its thread works for.

#include "internal.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

__thread lp_conn *lp_current;

static sqlite3_mem_methods plain;

static int take(int64_t bytes) {
  lp_conn *c = lp_current;
  if (!c) return 1;
  int64_t used = c->state.used_bytes + bytes;
  if (bytes > 0 && used > c->limit_bytes) return 0;
  c->state.used_bytes = used;
  if (used > c->state.peak_bytes) c->state.peak_bytes = used;
  return 1;
}

static void *counted_malloc(int bytes) {
  if (!take(bytes)) return 0;
  void *p = plain.xMalloc(bytes);
  take((p ? plain.xSize(p) : 0) - bytes);
  return p;
}

static void counted_free(void *p) {
  take(-plain.xSize(p));
  plain.xFree(p);
}

static void *counted_realloc(void *old, int bytes) {
  int had = plain.xSize(old);
  if (!take(bytes - had)) return 0;
  void *p = plain.xRealloc(old, bytes);
  take((p ? plain.xSize(p) : had) - bytes);
  return p;
}

// All of this fails, and does no harm, once anything in the process has used SQLite.
void lp_configure(void) {
  if (sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) || sqlite3_config(SQLITE_CONFIG_GETMALLOC, &plain)) return;
  sqlite3_mem_methods counted = plain;
  counted.xMalloc = counted_malloc;
  counted.xFree = counted_free;
  counted.xRealloc = counted_realloc;
  sqlite3_config(SQLITE_CONFIG_MALLOC, &counted);
}

// Other allocators give free pages back by themselves.
void lp_trim(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}
