// SQL functions and collations that are written in Go. While the user's code runs,
// lp_current is clear: that code may use another connection, or never return.

#include "internal.h"

// call runs a scalar function, or with group an aggregate.
static void call(sqlite3_context *context, uintptr_t *group, int phase, int count, sqlite3_value **values) {
  lp_conn *c = lp_current;
  lp_cell cells[count + 1]; // a function takes at most 1,000 arguments
  for (int i = 0; i < count; i++) {
    if (lp_read_value(values[i], &cells[i])) {
      sqlite3_result_error_nomem(context);
      return;
    }
  }
  lp_publish(c);
  lp_current = 0;
  lpCall(c->host, (int)(intptr_t)sqlite3_user_data(context), context, group, phase, cells, count);
  lp_current = c;
}

static void accumulate(sqlite3_context *context, int phase, int count, sqlite3_value **values) {
  uintptr_t *group = sqlite3_aggregate_context(context, sizeof *group);
  if (group) {
    call(context, group, phase, count, values);
  } else {
    sqlite3_result_error_nomem(context);
  }
}

static void on_call(sqlite3_context *context, int count, sqlite3_value **values) { call(context, 0, LP_RESULT, count, values); }
static void on_step(sqlite3_context *context, int count, sqlite3_value **values) { accumulate(context, LP_STEP, count, values); }
static void on_inverse(sqlite3_context *context, int count, sqlite3_value **values) { accumulate(context, LP_INVERSE, count, values); }
static void on_value(sqlite3_context *context) { accumulate(context, LP_RESULT, 0, 0); }
static void on_final(sqlite3_context *context) { accumulate(context, LP_FINAL, 0, 0); }

int lp_define(lp_conn *c, const char *name, int arity, int flags, int index, int is_aggregate) {
  void *data = (void *)(intptr_t)index;
  lp_enter(c);
  flags |= SQLITE_UTF8;
  return lp_leave(c, is_aggregate ? sqlite3_create_window_function(c->db, name, arity, flags, data, on_step, on_final, on_value, on_inverse, 0)
                                  : sqlite3_create_function_v2(c->db, name, arity, flags, data, on_call, 0, 0, 0));
}

void lp_result(lp_conn *c, sqlite3_context *context, const lp_arg *a, int is_error) {
  lp_current = c;
  if (is_error) {
    sqlite3_result_error(context, (const char *)(a + 1), (int)a->n);
  } else {
    lp_set_result(context, a);
  }
  lp_current = 0;
}

// A collation cannot fail. After a panic its answers are wrong, so the statement is stopped and nothing may commit.
static int on_compare(void *index, int a_bytes, const void *a, int b_bytes, const void *b) {
  lp_conn *c = lp_current;
  if (!c || c->state.broken) return 0;
  lp_current = 0;
  int order = lpCompare(c->host, (int)(intptr_t)index, (char *)a, a_bytes, (char *)b, b_bytes);
  lp_current = c;
  if (c->state.broken) sqlite3_interrupt(c->db);
  return order;
}

static int on_commit(void *c) { return ((lp_conn *)c)->state.broken; }

int lp_define_collation(lp_conn *c, const char *name, int index) {
  lp_enter(c);
  sqlite3_limit(c->db, SQLITE_LIMIT_WORKER_THREADS, 0); // they would have no lp_current
  sqlite3_commit_hook(c->db, on_commit, c);
  c->has_collation = 1;
  return lp_leave(c, sqlite3_create_collation_v2(c->db, name, SQLITE_UTF8, (void *)(intptr_t)index, on_compare, 0));
}
