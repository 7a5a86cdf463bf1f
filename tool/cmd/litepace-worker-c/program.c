//go:build cgo

#include "program.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static pthread_mutex_t writer = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
	char *data;
	size_t used, size;
} buffer;

// A query's rows, copied out of SQLite. A thread reuses the memory from call to call.
typedef struct {
	buffer values, bytes;
} result;

// Without its statistics, SQLite's allocator takes no global lock.
int configure_sqlite(void) { return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }

int64_t now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (int64_t)t.tv_sec * 1000000000 + t.tv_nsec;
}

static inline void *extend(buffer *b, size_t by) {
	if (b->used + by >= b->size) {
		size_t size = 2 * (b->used + by) + 1;
		char *data = realloc(b->data, size);
		if (!data) return NULL;
		b->data = data;
		b->size = size;
	}
	b->used += by;
	return b->data + b->used - by;
}

static int bind_value(sqlite3_stmt *stmt, int param, const value *v, const char *bytes) {
	double real;
	switch (v->kind) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(stmt, param, (int64_t)v->bits);
	case SQLITE_FLOAT:
		memcpy(&real, &v->bits, sizeof real);
		return sqlite3_bind_double(stmt, param, real);
	case SQLITE_TEXT:
		return sqlite3_bind_text(stmt, param, bytes + v->bits, v->length, SQLITE_STATIC);
	case SQLITE_BLOB:
		return sqlite3_bind_blob(stmt, param, bytes + v->bits, v->length, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(stmt, param);
	}
}

// On a connection without a mutex, the value of a column may be read directly.
static bool keep_row(const operation *op, result *r) {
	value *row = extend(&r->values, op->columns * sizeof(value));
	if (!row) return false;
	for (int i = 0; i < op->columns; i++) {
		sqlite3_value *column = sqlite3_column_value(op->stmt, i);
		value *v = &row[i];
		v->kind = sqlite3_value_type(column);
		if (v->kind == SQLITE_INTEGER) {
			v->bits = sqlite3_value_int64(column);
		} else if (v->kind == SQLITE_FLOAT) {
			double real = sqlite3_value_double(column);
			memcpy(&v->bits, &real, sizeof real);
		} else if (v->kind != SQLITE_NULL) {
			const void *source = sqlite3_value_blob(column);
			v->length = sqlite3_value_bytes(column);
			v->bits = r->bytes.used;
			char *copy = extend(&r->bytes, v->length);
			if (!copy) return false;
			if (source) memcpy(copy, source, v->length);
		}
	}
	return true;
}

static int run_statement(const operation *op, const value *args, const char *bytes, result *r, int64_t *rows) {
	int code = SQLITE_OK;
	for (int i = 0; i < op->params && code == SQLITE_OK; i++) code = bind_value(op->stmt, i + 1, &args[i], bytes);
	while (code == SQLITE_OK && sqlite3_step(op->stmt) == SQLITE_ROW) {
		if (!keep_row(op, r)) code = SQLITE_NOMEM;
		++*rows;
		if (op->first_row_only) break;
	}
	int step_code = sqlite3_reset(op->stmt);
	if (op->columns == 0) *rows += sqlite3_changes(op->db);
	return code == SQLITE_OK ? step_code : code;
}

static int run_control(sqlite3_stmt *stmt) {
	sqlite3_step(stmt);
	return sqlite3_reset(stmt);
}

static int run_batch(const operation *op, const value *args, const char *bytes, result *r, int64_t *rows) {
	int code = run_control(op->begin);
	for (int i = 0; i < op->repeats && code == SQLITE_OK; i++) code = run_statement(op, args + i * op->params, bytes, r, rows);
	if (code == SQLITE_OK) code = run_control(op->commit);
	if (!sqlite3_get_autocommit(op->db)) run_control(op->rollback);
	return code;
}

static void make_call(const operation *op, call *c, const value *args, const char *bytes, result *r) {
	if (op->work) {
		volatile uint64_t kept = do_work(op->work);
		(void)kept;
	}
	r->values.used = r->bytes.used = 0;
	if (op->writes) pthread_mutex_lock(&writer);
	c->code = (op->begin ? run_batch : run_statement)(op, args + c->first_arg, bytes, r, &c->rows);
	if (op->writes) pthread_mutex_unlock(&writer);
	if (c->code == SQLITE_OK) c->sum = digest_rows((value *)r->values.data, r->bytes.data, c->rows, op->columns, op->digested);
	c->made = true;
}

void play(const operation *operations, progress *shared, call *calls, const value *args, const char *bytes) {
	const int64_t start = shared->start, limit = shared->limit;
	const size_t count = shared->calls, stride = shared->stride;
	result r = {0};
	int64_t clock = now() - start;
	size_t next = 0, claim_end = 0;
	do {
		if (next == claim_end) {
			next = __atomic_fetch_add(&shared->claimed, stride, __ATOMIC_RELAXED);
			claim_end = next + stride;
		}
		if (next >= count) break;
		call *c = &calls[next++];
		c->began = clock;
		make_call(&operations[c->operation], c, args, bytes, &r);
		c->ended = clock = now() - start;
	} while (clock < limit);
	free(r.values.data);
	free(r.bytes.data);
}
