// The C program: threads that make a prepared list of calls on SQLite, and time each.
//
// Each thread has its own connection for reads. All share one for writes,
// under a lock. A call belongs to the thread that claimed it from the script.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sqlite.h"

// An argument or a column. Text and blobs lie in a buffer beside the values.
typedef struct {
	uint64_t bits; // a number's bits, or an offset into the buffer
	uint32_t length;
	uint32_t kind; // SQLITE_INTEGER and so on
} value;

typedef struct {
	sqlite3 *db;
	sqlite3_stmt *stmt;
	sqlite3_stmt *begin, *commit, *rollback; // only of a batch
	bool writes, first_row_only;
	int params, repeats, columns;
	int digested; // a column, or one of the two below
	int64_t work; // steps of the caller's own work before each call
} operation;

enum { ALL_COLUMNS = -1, NO_COLUMN = -2 };

typedef struct {
	uint32_t operation, first_arg;
	int32_t code;
	bool made;
	int64_t rows;
	uint64_t sum;
	int64_t began, ended; // nanoseconds since the script's start
} call;

// What all threads share while they play a script.
typedef struct {
	int64_t start, limit; // by now(), and in nanoseconds after it
	size_t calls, stride; // a thread claims stride calls at a time
	size_t claimed;
} progress;

int configure_sqlite(void);
int64_t now(void);

// play makes calls until none is left or one ends after the limit.
void play(const operation *operations, progress *shared, call *calls, const value *args, const char *bytes);

// These agree with the packages value, rows and work.
uint64_t digest_rows(const value *values, const char *bytes, int64_t rows, int columns, int digested);
uint64_t do_work(int64_t steps);
