// Statements. One call binds, steps, copies rows and resets.

#include "internal.h"

lp_prepared lp_prepare(lp_conn *c, const char *sql, int bytes, int authorize) {
  lp_prepared p = {0};
  const char *tail = sql;
  lp_enter(c);
  c->authorize = authorize;
  p.rc = sqlite3_prepare_v3(c->db, sql, bytes, SQLITE_PREPARE_PERSISTENT, &p.stmt, &tail);
  c->authorize = 0;
  p.consumed = tail >= sql && tail <= sql + bytes ? (int)(tail - sql) : 0;
  p.params = sqlite3_bind_parameter_count(p.stmt);
  p.read_only = sqlite3_stmt_readonly(p.stmt);
  lp_leave(c, p.rc);
  return p;
}

static int bind(sqlite3_stmt *s, const lp_arg *a, destructor copy) {
  int rc = SQLITE_OK;
  for (int i = 1; !rc && a && a->kind != LP_END; i++, a = lp_next_arg(a)) {
    switch (a->kind) {
    case LP_NULL: rc = sqlite3_bind_null(s, i); break;
    case LP_INTEGER: rc = sqlite3_bind_int64(s, i, a->n); break;
    case LP_REAL: rc = sqlite3_bind_double(s, i, lp_real(a)); break;
    case LP_TEXT: rc = sqlite3_bind_text64(s, i, (const char *)(a + 1), a->n, copy, SQLITE_UTF8); break;
    case LP_BLOB: rc = sqlite3_bind_blob64(s, i, a + 1, a->n, copy); break;
    case LP_LIST: rc = lp_bind_list(s, i, a); break;
    }
  }
  return rc;
}

static void unbind_all(sqlite3_stmt *s) {
  for (int i = sqlite3_bind_parameter_count(s); i > 0; i--) sqlite3_bind_null(s, i);
}

// reset returns rc, the result of binding or of the last step, unless only the reset fails.
// After an error it leaves the values bound, because binding would replace SQLite's message.
static int reset(lp_conn *c, sqlite3_stmt *s, int flags, int rc) {
  int failure = sqlite3_reset(s);
  if (rc == SQLITE_OK || rc == SQLITE_ROW || rc == SQLITE_DONE) rc = failure;
  if (!rc && flags & LP_BIG) unbind_all(s);
  c->state.reset = !rc;
  return rc;
}

// Text is bound where Go has put it. SQLite keeps that address beyond the call,
// but never reads it: each use of a statement binds its text again.
int lp_run(lp_conn *c, sqlite3_stmt *s, const lp_arg *args, int flags, int64_t no_insert_id) {
  lp_enter(c);
  i64 previous = sqlite3_last_insert_rowid(c->db);
  if (flags & LP_COUNT_ID) sqlite3_set_last_insert_rowid(c->db, no_insert_id);
  int rc = bind(s, args, SQLITE_STATIC);
  if (!rc) while ((rc = sqlite3_step(s)) == SQLITE_ROW) {}
  rc = reset(c, s, flags, rc);
  c->state.compiles = sqlite3_stmt_status(s, SQLITE_STMTSTATUS_REPREPARE, 0);
  c->state.insert_id = sqlite3_last_insert_rowid(c->db);
  if (flags & LP_COUNT_ID && c->state.insert_id == no_insert_id) {
    sqlite3_set_last_insert_rowid(c->db, previous);
    c->state.insert_id = 0;
  }
  return lp_leave(c, rc);
}

static inline int read_value(sqlite3_value *v, lp_cell *cell) {
  *cell = (lp_cell){LP_NULL};
  switch (sqlite3_value_type(v)) {
  case SQLITE_INTEGER:
    cell->kind = LP_INTEGER;
    cell->n = sqlite3_value_int64(v);
    return SQLITE_OK;
  case SQLITE_FLOAT: {
    union { double real; int64_t bits; } number = {sqlite3_value_double(v)};
    cell->kind = LP_REAL;
    cell->n = number.bits;
    return SQLITE_OK;
  }
  case SQLITE_TEXT:
    cell->kind = LP_TEXT;
    cell->data = (const char *)sqlite3_value_text(v);
    cell->bytes = sqlite3_value_bytes(v);
    return cell->data ? SQLITE_OK : SQLITE_NOMEM;
  case SQLITE_BLOB:
    cell->kind = LP_BLOB;
    cell->bytes = sqlite3_value_bytes(v);
    cell->data = sqlite3_value_blob(v);
    return cell->data || !cell->bytes ? SQLITE_OK : SQLITE_NOMEM;
  default:
    return SQLITE_OK;
  }
}

int lp_read_value(sqlite3_value *v, lp_cell *cell) { return read_value(v, cell); }

void lp_set_result(sqlite3_context *context, const lp_arg *a) {
  switch (a->kind) {
  case LP_INTEGER: sqlite3_result_int64(context, a->n); break;
  case LP_REAL: sqlite3_result_double(context, lp_real(a)); break;
  case LP_TEXT: sqlite3_result_text64(context, (const char *)(a + 1), a->n, SQLITE_TRANSIENT, SQLITE_UTF8); break;
  case LP_BLOB: sqlite3_result_blob64(context, a + 1, a->n, SQLITE_TRANSIENT); break;
  default: sqlite3_result_null(context);
  }
}

enum { NOTED_COLUMNS = 64 };

typedef struct {
  sqlite3_value **values; // where SQLite kept the first columns of the last row
  lp_cell *cell;
  char *text, *text_end;
  int borrows; // a value did not fit, so the last row is good only until the next step
} batch;

static int add_row(batch *b, sqlite3_stmt *s, int width) {
  // A row is a run of adjacent registers, so if the first is where it was, all are.
  sqlite3_value *first = sqlite3_column_value(s, 0);
  if (first != b->values[0]) {
    b->values[0] = first;
    for (int i = 1; i < width && i < NOTED_COLUMNS; i++) b->values[i] = sqlite3_column_value(s, i);
  }
  for (int i = 0; i < width; i++) {
    lp_cell *cell = b->cell++;
    if (read_value(i < NOTED_COLUMNS ? b->values[i] : sqlite3_column_value(s, i), cell)) return SQLITE_NOMEM;
    if (cell->bytes > b->text_end - b->text) {
      b->borrows = 1;
    } else if (cell->bytes) {
      cell->data = memcpy(b->text, cell->data, cell->bytes);
      b->text += cell->bytes;
    }
  }
  return SQLITE_ROW;
}

// lp_fetch starts the statement if it is given args.
int lp_fetch(lp_conn *c, sqlite3_stmt *s, const lp_arg *args, int flags, int limit) {
  sqlite3_value *values[NOTED_COLUMNS];
  values[0] = 0;
  batch b = {values, c->cells, c->text, c->text + LP_TEXT_BYTES, 0};
  int rows = 0, width = 0;
  lp_enter(c);
  int rc = bind(s, args, SQLITE_TRANSIENT);
  while ((rc == SQLITE_OK || rc == SQLITE_ROW) && rows < limit && !b.borrows && b.cell + width <= c->cells + LP_CELLS) {
    if ((rc = sqlite3_step(s)) != SQLITE_ROW) break;
    if (!rows) width = sqlite3_column_count(s);
    rc = width > LP_CELLS ? SQLITE_TOOBIG : add_row(&b, s, width);
    rows += rc == SQLITE_ROW;
  }
  c->state.rows = rows;
  c->state.width = width;
  c->state.done = rc == SQLITE_DONE;
  c->state.compiles = sqlite3_stmt_status(s, SQLITE_STMTSTATUS_REPREPARE, 0);
  c->state.reset = 0;
  if (rc == SQLITE_DONE || (rc == SQLITE_ROW && rows == limit && flags & LP_LAST && !b.borrows)) rc = reset(c, s, flags, rc);
  return lp_leave(c, rc == SQLITE_ROW ? SQLITE_OK : rc);
}

int lp_reset(lp_conn *c, sqlite3_stmt *s, int flags) {
  lp_enter(c);
  return lp_leave(c, reset(c, s, flags, SQLITE_OK));
}

void lp_finalize(lp_conn *c, sqlite3_stmt *s) {
  lp_enter(c);
  lp_leave(c, sqlite3_finalize(s));
}

const char *lp_column_name(lp_conn *c, sqlite3_stmt *s, int column, int declared) {
  lp_current = c;
  const char *name = declared ? sqlite3_column_decltype(s, column) : sqlite3_column_name(s, column);
  lp_current = 0;
  return name;
}
