// The part of https://sqlite.org/c3ref/intro.html that this program uses. The
// code comes from the object that mattn/go-sqlite3 compiles, whose header cgo
// gives no way to include. SQLite keeps these declarations stable.
#pragma once

typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;
typedef struct sqlite3_value sqlite3_value;

enum { SQLITE_OK = 0, SQLITE_NOMEM = 7, SQLITE_ROW = 100, SQLITE_DONE = 101 };
enum { SQLITE_INTEGER = 1, SQLITE_FLOAT, SQLITE_TEXT, SQLITE_BLOB, SQLITE_NULL };
enum { SQLITE_OPEN_READWRITE = 0x2, SQLITE_OPEN_URI = 0x40, SQLITE_OPEN_NOMUTEX = 0x8000 };
enum { SQLITE_CONFIG_MEMSTATUS = 9 };
#define SQLITE_STATIC ((void (*)(void *))0)

int sqlite3_config(int option, ...);
int sqlite3_open_v2(const char *name, sqlite3 **db, int flags, const char *vfs);
int sqlite3_close(sqlite3 *db);
int sqlite3_changes(sqlite3 *db);
int sqlite3_get_autocommit(sqlite3 *db);
const char *sqlite3_errmsg(sqlite3 *db);
const char *sqlite3_errstr(int code);

int sqlite3_prepare_v2(sqlite3 *db, const char *sql, int length, sqlite3_stmt **stmt, const char **rest);
int sqlite3_step(sqlite3_stmt *stmt);
int sqlite3_reset(sqlite3_stmt *stmt);
int sqlite3_finalize(sqlite3_stmt *stmt);

int sqlite3_bind_null(sqlite3_stmt *stmt, int param);
int sqlite3_bind_int64(sqlite3_stmt *stmt, int param, long long value);
int sqlite3_bind_double(sqlite3_stmt *stmt, int param, double value);
int sqlite3_bind_text(sqlite3_stmt *stmt, int param, const char *text, int length, void (*release)(void *));
int sqlite3_bind_blob(sqlite3_stmt *stmt, int param, const void *blob, int length, void (*release)(void *));

const unsigned char *sqlite3_column_text(sqlite3_stmt *stmt, int column);
sqlite3_value *sqlite3_column_value(sqlite3_stmt *stmt, int column);
int sqlite3_value_type(sqlite3_value *value);
long long sqlite3_value_int64(sqlite3_value *value);
double sqlite3_value_double(sqlite3_value *value);
const void *sqlite3_value_blob(sqlite3_value *value);
int sqlite3_value_bytes(sqlite3_value *value);
