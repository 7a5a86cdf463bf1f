// Two table-valued functions: the one over a bound list, and
// generate_series, which the other engine has built in: https://sqlite.org/series.html

#include "internal.h"

static const char list_type[] = "litepace list";

typedef struct {
  sqlite3_vtab_cursor base;
  const lp_arg *item;   // of a list
  i64 row;              // the position in a list, or the value of a series
  i64 start, stop, step;
  int ended;
} cursor;

static int table_connect(sqlite3 *db, void *schema, int argc, const char *const *argv, sqlite3_vtab **table, char **error) {
  int rc = sqlite3_declare_vtab(db, schema);
  if (rc) return rc;
  if (!(*table = sqlite3_malloc64(sizeof **table))) return SQLITE_NOMEM;
  memset(*table, 0, sizeof **table);
  return sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
}

static int table_disconnect(sqlite3_vtab *table) {
  sqlite3_free(table);
  return SQLITE_OK;
}

// plan passes the hidden columns to the filter in order, and sets a bit of idxNum for each. The first is required.
static int plan(sqlite3_vtab *table, sqlite3_index_info *info, i64 rows) {
  int passed = 0, unusable = 0;
  for (int column = 1; column <= 3; column++) {
    for (int i = 0; i < info->nConstraint; i++) {
      const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
      if (constraint->iColumn != column || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ || info->idxNum & 1 << column) continue;
      if (!constraint->usable) {
        unusable |= 1 << column;
        continue;
      }
      info->idxNum |= 1 << column;
      info->aConstraintUsage[i].argvIndex = ++passed;
      info->aConstraintUsage[i].omit = 1;
    }
  }
  if (unusable & ~info->idxNum) return SQLITE_CONSTRAINT;
  if (!(info->idxNum & 1 << 1)) {
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("the first argument of a table-valued function is missing");
    return SQLITE_ERROR;
  }
  info->estimatedCost = 1;
  info->estimatedRows = rows;
  return SQLITE_OK;
}

static int cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
  if (!(*out = sqlite3_malloc64(sizeof(cursor)))) return SQLITE_NOMEM;
  memset(*out, 0, sizeof(cursor));
  return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *c) {
  sqlite3_free(c);
  return SQLITE_OK;
}

static int cursor_eof(sqlite3_vtab_cursor *c) { return ((cursor *)c)->ended; }

static int cursor_rowid(sqlite3_vtab_cursor *c, i64 *id) {
  *id = ((cursor *)c)->row;
  return SQLITE_OK;
}

int lp_bind_list(sqlite3_stmt *s, int param, const lp_arg *a) {
  void *items = sqlite3_malloc64(a->n);
  if (!items) return SQLITE_NOMEM;
  return sqlite3_bind_pointer(s, param, memcpy(items, a + 1, a->n), list_type, sqlite3_free);
}

static int list_plan(sqlite3_vtab *table, sqlite3_index_info *info) { return plan(table, info, 25); }

static int list_filter(sqlite3_vtab_cursor *base, int columns, const char *unused, int argc, sqlite3_value **argv) {
  cursor *c = (cursor *)base;
  c->item = sqlite3_value_pointer(argv[0], list_type);
  c->row = 0;
  c->ended = !c->item || c->item->kind == LP_END;
  return SQLITE_OK;
}

static int list_next(sqlite3_vtab_cursor *base) {
  cursor *c = (cursor *)base;
  c->item = lp_next_arg(c->item);
  c->row++;
  c->ended = c->item->kind == LP_END;
  return SQLITE_OK;
}

static int list_column(sqlite3_vtab_cursor *c, sqlite3_context *context, int column) {
  lp_set_result(context, ((cursor *)c)->item);
  return SQLITE_OK;
}

static int series_plan(sqlite3_vtab *table, sqlite3_index_info *info) { return plan(table, info, 1000); }

static int series_passed(const cursor *c) { return c->step > 0 ? c->row > c->stop : c->row < c->stop; }

static int series_filter(sqlite3_vtab_cursor *base, int columns, const char *unused, int argc, sqlite3_value **argv) {
  cursor *c = (cursor *)base;
  int next = 0;
  c->row = c->start = sqlite3_value_int64(argv[next++]);
  c->stop = columns & 1 << 2 ? sqlite3_value_int64(argv[next++]) : 0xffffffff;
  c->step = columns & 1 << 3 ? sqlite3_value_int64(argv[next++]) : 1;
  if (!c->step) c->step = 1;
  c->ended = series_passed(c);
  for (int i = 0; i < argc; i++) c->ended |= sqlite3_value_type(argv[i]) == SQLITE_NULL;
  return SQLITE_OK;
}

static int series_next(sqlite3_vtab_cursor *base) {
  cursor *c = (cursor *)base;
  c->ended = __builtin_add_overflow(c->row, c->step, &c->row) || series_passed(c);
  return SQLITE_OK;
}

static int series_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  cursor *c = (cursor *)base;
  sqlite3_result_int64(context, (i64[]){c->row, c->start, c->stop, c->step}[column]);
  return SQLITE_OK;
}

#define TABLE(name) { \
  .xConnect = table_connect, .xBestIndex = name##_plan, .xDisconnect = table_disconnect, .xOpen = cursor_open, .xClose = cursor_close, \
  .xFilter = name##_filter, .xNext = name##_next, .xEof = cursor_eof, .xColumn = name##_column, .xRowid = cursor_rowid }

int lp_register_tables(sqlite3 *db, const char *list_table) {
  static const sqlite3_module list = TABLE(list), series = TABLE(series);
  int rc = sqlite3_create_module_v2(db, list_table, &list, "CREATE TABLE x(value, list HIDDEN)", 0);
  return rc ? rc : sqlite3_create_module_v2(db, "generate_series", &series, "CREATE TABLE x(value, start HIDDEN, stop HIDDEN, step HIDDEN)", 0);
}
