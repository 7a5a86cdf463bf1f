// The readers of a file share the pages that they have read. SQLite empties a reader's
// own cache after every commit, and reading a page again costs a system call.
//
// Nothing is ever invalidated. Each page is kept with the state of the WAL index in
// which it was read, and that changes whenever the page can, whichever process does it:
//   - A committed frame of the WAL stays as it is until the salts change.
//   - A reader goes to the database file only for a page that has no frame between the last
//     checkpoint and its snapshot. So it finds the page as of that checkpoint, nBackfill.
// https://sqlite.org/walformat.html#the_wal_index_file_format

#include <stdatomic.h>
#include <stddef.h>

#include "internal.h"

typedef struct { uint64_t salts, backfill, place; } tag; // place is never 0

typedef struct {
  _Atomic uint32_t version; // odd while the entry is being written
  tag tag;
} entry;

struct lp_pages {
  int64_t count, page_bytes;
  char *data;
  entry entries[];
};

// The pages are left untouched, so they are address space until they are used.
lp_pages *lp_pages_new(int64_t bytes, int page_bytes) {
  int64_t count = bytes / page_bytes + 1;
  lp_pages *pages = malloc(sizeof *pages + count * (sizeof(entry) + page_bytes));
  if (!pages) return 0;
  *pages = (lp_pages){count, page_bytes, (char *)(pages->entries + count)};
  memset(pages->entries, 0, count * sizeof(entry));
  return pages;
}

// read_state fails while the index is being changed. When the WAL starts over,
// the header has its new salts and no frames before nBackfill goes back to 0.
static int read_state(const volatile uint32_t *index, tag *t) {
  enum { FRAMES = 4, SALTS = 8, COPY = 12, BACKFILL = 24 }; // in words
  t->backfill = index[BACKFILL];
  atomic_thread_fence(memory_order_acquire);
  uint32_t frames = index[FRAMES], first = index[SALTS], second = index[SALTS + 1];
  atomic_thread_fence(memory_order_acquire);
  t->salts = (uint64_t)first << 32 | second;
  int whole = frames == index[COPY + FRAMES] && first == index[COPY + SALTS] && second == index[COPY + SALTS + 1];
  atomic_thread_fence(memory_order_acquire);
  return whole && t->backfill <= frames && t->backfill == index[BACKFILL];
}

int lp_read_page(lp_conn *c, int in_wal, lp_reader read, sqlite3_file *file, void *out, int bytes, i64 offset) {
  enum { FIRST_WAL_PAGE = 32 + LP_FRAME_HEADER_BYTES };
  lp_pages *pages = c->pages;
  tag t;
  if (!pages || bytes != pages->page_bytes || !read_state(c->index, &t)) return read(file, out, bytes, offset);
  i64 start = in_wal ? offset - FIRST_WAL_PAGE : offset, stride = in_wal ? bytes + LP_FRAME_HEADER_BYTES : bytes;
  if (start % stride) return read(file, out, bytes, offset);
  // The database fills the table from its start and the WAL from its end, so they meet as late as can be.
  i64 at = start / stride % pages->count;
  if (in_wal) at = pages->count - 1 - at, t.backfill = 0;
  t.place = (uint64_t)offset << 2 | 2 | in_wal;

  entry *e = &pages->entries[at];
  char *data = pages->data + at * bytes;
  uint32_t version = atomic_load_explicit(&e->version, memory_order_acquire);
  if (version % 2 == 0 && !memcmp(&e->tag, &t, sizeof t)) {
    memcpy(out, data, bytes);
    atomic_thread_fence(memory_order_acquire);
    if (atomic_load_explicit(&e->version, memory_order_relaxed) == version) return SQLITE_OK;
  }
  int rc = read(file, out, bytes, offset);
  if (!rc && version % 2 == 0 && atomic_compare_exchange_strong(&e->version, &version, version + 1)) {
    atomic_thread_fence(memory_order_release);
    e->tag = t;
    memcpy(data, out, bytes);
    atomic_store_explicit(&e->version, version + 2, memory_order_release);
  }
  return rc;
}

static int main_read(sqlite3_file *file, void *out, int bytes, i64 offset) {
  lp_conn *c = (lp_conn *)((char *)file->pMethods - offsetof(lp_conn, main_methods));
  return lp_read_page(c, 0, c->main_read, file, out, bytes, offset);
}

// lp_share_pages gives the database file a copy of its methods, with another xRead.
void lp_share_pages(lp_conn *c, lp_pages *pages, void *index) {
  sqlite3_file *file = 0;
  sqlite3_file_control(c->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  if (file->pMethods->iVersion != 3) return;
  c->main_methods = *file->pMethods;
  c->main_read = c->main_methods.xRead;
  c->main_methods.xRead = main_read;
  file->pMethods = &c->main_methods;
  c->pages = pages;
  c->index = index;
}
