// A database in memory, whose readers do not block its writer. SQLite's own has no such thing.
//
// The file is a tree of blocks, and a version of it is a root. A reader holds the version that was
// current when it took its lock. The writer copies each node that others can see before it changes
// that, and makes its root current when it commits. So a node that is shared never changes.

#include "internal.h"

enum { BLOCK_BITS = 12, FAN_BITS = 6, LEVELS = 5, BLOCK_BYTES = 1 << BLOCK_BITS, FAN = 1 << FAN_BITS }; // 4 TiB

typedef struct node node;
struct node {
  long references;
  node *children[]; // FAN of them, or at level 0 the bytes of a block
};

typedef struct {
  node *root;
  i64 size;
} version;

struct lp_store {
  long references;
  sqlite3_mutex *mutex; // guards the rest
  version current;
  int has_writer;
};

typedef struct {
  sqlite3_file base;
  lp_store *store;
  version seen; // while it has a lock
  int lock;
} store_file;

_Static_assert(sizeof(store_file) <= LP_FILE_BYTES, "it must fit");

static node *retain(node *n) {
  if (n) __atomic_add_fetch(&n->references, 1, __ATOMIC_RELAXED);
  return n;
}

static void release(node *n, int level) {
  if (!n || __atomic_sub_fetch(&n->references, 1, __ATOMIC_ACQ_REL)) return;
  for (int i = 0; level && i < FAN; i++) release(n->children[i], level - 1);
  free(n);
}

// own makes *place a node that nobody else has, and returns that unless memory has run out.
static node *own(node **place, int level) {
  node *old = *place;
  if (old && __atomic_load_n(&old->references, __ATOMIC_ACQUIRE) == 1) return old;
  size_t bytes = level ? FAN * sizeof(node *) : BLOCK_BYTES;
  node *n = calloc(1, sizeof(node) + bytes);
  if (!n) return 0;
  n->references = 1;
  if (old) memcpy(n->children, old->children, bytes);
  for (int i = 0; level && i < FAN; i++) retain(n->children[i]);
  release(old, level);
  return *place = n;
}

static int shift(int level) { return BLOCK_BITS + (level - 1) * FAN_BITS; }
static int branch(i64 offset, int level) { return offset >> shift(level) & (FAN - 1); }

static int part_of_block(i64 offset, int n) {
  int room = BLOCK_BYTES - offset % BLOCK_BYTES;
  return n < room ? n : room;
}

static int store_read(sqlite3_file *file, void *out, int n, i64 offset) {
  version *v = &((store_file *)file)->seen;
  int held = offset >= v->size ? 0 : v->size - offset < n ? (int)(v->size - offset) : n;
  memset((char *)out + held, 0, n - held);
  for (int at = 0, part; at < held; at += part) {
    part = part_of_block(offset + at, held - at);
    node *block = v->root;
    for (int level = LEVELS; level && block; level--) block = block->children[branch(offset + at, level)];
    if (block) {
      memcpy((char *)out + at, (char *)block->children + (offset + at) % BLOCK_BYTES, part);
    } else {
      memset((char *)out + at, 0, part);
    }
  }
  return held < n ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int store_write(sqlite3_file *file, const void *p, int n, i64 offset) {
  version *v = &((store_file *)file)->seen;
  if ((offset + n) >> shift(LEVELS + 1)) return SQLITE_FULL;
  for (int at = 0, part; at < n; at += part) {
    part = part_of_block(offset + at, n - at);
    node *block = own(&v->root, LEVELS);
    for (int level = LEVELS; level && block; level--) block = own(&block->children[branch(offset + at, level)], level - 1);
    if (!block) return SQLITE_IOERR_NOMEM;
    memcpy((char *)block->children + (offset + at) % BLOCK_BYTES, (const char *)p + at, part);
  }
  if (offset + n > v->size) v->size = offset + n;
  return SQLITE_OK;
}

// store_truncate frees the blocks behind the one that holds offset size. SQLite writes each page before it reads it.
static int store_truncate(sqlite3_file *file, i64 size) {
  version *v = &((store_file *)file)->seen;
  node **place = &v->root;
  for (int level = LEVELS; level && *place; level--) {
    node *n = own(place, level);
    if (!n) return SQLITE_IOERR_NOMEM;
    for (int i = branch(size, level) + 1; i < FAN; i++) {
      release(n->children[i], level - 1);
      n->children[i] = 0;
    }
    place = &n->children[branch(size, level)];
  }
  v->size = size;
  return SQLITE_OK;
}

static int store_size(sqlite3_file *file, i64 *size) {
  *size = ((store_file *)file)->seen.size;
  return SQLITE_OK;
}

static int store_lock(sqlite3_file *file, int lock) {
  store_file *f = (store_file *)file;
  lp_store *s = f->store;
  int rc = SQLITE_OK;
  sqlite3_mutex_enter(s->mutex);
  if (f->lock == SQLITE_LOCK_NONE) f->seen = (version){retain(s->current.root), s->current.size};
  if (f->lock < SQLITE_LOCK_RESERVED && lock >= SQLITE_LOCK_RESERVED) {
    rc = s->has_writer || f->seen.root != s->current.root ? SQLITE_BUSY : SQLITE_OK;
    s->has_writer |= !rc;
  }
  if (!rc && lock > f->lock) f->lock = lock;
  sqlite3_mutex_leave(s->mutex);
  return rc;
}

static int store_unlock(sqlite3_file *file, int lock) {
  store_file *f = (store_file *)file;
  lp_store *s = f->store;
  if (lock >= f->lock) return SQLITE_OK;
  node *dropped = f->seen.root;
  if (f->lock >= SQLITE_LOCK_RESERVED) { // whatever it has not committed is gone
    sqlite3_mutex_enter(s->mutex);
    s->has_writer = 0;
    f->seen = (version){lock ? retain(s->current.root) : 0, lock ? s->current.size : 0};
    sqlite3_mutex_leave(s->mutex);
  } else {
    f->seen = (version){0};
  }
  f->lock = lock;
  release(dropped, LEVELS);
  return SQLITE_OK;
}

static int store_control(sqlite3_file *file, int op, void *arg) {
  store_file *f = (store_file *)file;
  if (op != SQLITE_FCNTL_COMMIT_PHASETWO || f->lock < SQLITE_LOCK_RESERVED) return SQLITE_NOTFOUND;
  sqlite3_mutex_enter(f->store->mutex);
  node *previous = f->store->current.root;
  f->store->current = (version){retain(f->seen.root), f->seen.size};
  sqlite3_mutex_leave(f->store->mutex);
  release(previous, LEVELS);
  return SQLITE_OK;
}

static int store_close(sqlite3_file *file) {
  store_unlock(file, SQLITE_LOCK_NONE);
  lp_store_release(((store_file *)file)->store);
  return SQLITE_OK;
}

int lp_open_store(lp_store *store, sqlite3_file *file) {
  static const sqlite3_io_methods methods = {
    1, store_close, store_read, store_write, store_truncate, lp_do_nothing, store_size,
    store_lock, store_unlock, lp_not_reserved, store_control, lp_any_sector, lp_flawless_device,
  };
  lp_store_retain(store);
  *(store_file *)file = (store_file){{&methods}, store};
  return SQLITE_OK;
}

lp_store *lp_store_new(void) {
  lp_store *s = calloc(1, sizeof *s);
  if (s && (s->mutex = sqlite3_mutex_alloc(SQLITE_MUTEX_FAST))) {
    s->references = 1;
    return s;
  }
  free(s);
  return 0;
}

void lp_store_retain(lp_store *s) { __atomic_add_fetch(&s->references, 1, __ATOMIC_RELAXED); }

void lp_store_release(lp_store *s) {
  if (!s || __atomic_sub_fetch(&s->references, 1, __ATOMIC_ACQ_REL)) return;
  release(s->current.root, LEVELS);
  sqlite3_mutex_free(s->mutex);
  free(s);
}
