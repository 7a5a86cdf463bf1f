// The part of SQLite's stable interface that this engine uses: https://sqlite.org/c3ref/intro.html
// The code behind it is linked in by mattn/go-sqlite3, whose header another module cannot include.
#ifndef LP_SQLITE_H
#define LP_SQLITE_H

typedef long long i64;
typedef unsigned long long u64;

typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;
typedef struct sqlite3_value sqlite3_value;
typedef struct sqlite3_context sqlite3_context;
typedef struct sqlite3_mutex sqlite3_mutex;
typedef void (*destructor)(void *);

#define SQLITE_STATIC ((destructor)0)
#define SQLITE_TRANSIENT ((destructor)-1)

enum {
  SQLITE_OK = 0, SQLITE_ERROR = 1, SQLITE_BUSY = 5, SQLITE_NOMEM = 7, SQLITE_IOERR = 10, SQLITE_NOTFOUND = 12,
  SQLITE_FULL = 13, SQLITE_CANTOPEN = 14, SQLITE_TOOBIG = 18, SQLITE_CONSTRAINT = 19, SQLITE_ROW = 100, SQLITE_DONE = 101,
  SQLITE_IOERR_READ = 10 | 1 << 8, SQLITE_IOERR_SHORT_READ = 10 | 2 << 8, SQLITE_IOERR_WRITE = 10 | 3 << 8,
  SQLITE_IOERR_TRUNCATE = 10 | 6 << 8, SQLITE_IOERR_FSTAT = 10 | 7 << 8, SQLITE_IOERR_NOMEM = 10 | 12 << 8,
};
enum { SQLITE_INTEGER = 1, SQLITE_FLOAT, SQLITE_TEXT, SQLITE_BLOB, SQLITE_NULL };
enum { SQLITE_UTF8 = 1, SQLITE_DETERMINISTIC = 0x800, SQLITE_DIRECTONLY = 0x80000, SQLITE_INNOCUOUS = 0x200000 };
enum {
  SQLITE_OPEN_READWRITE = 0x2, SQLITE_OPEN_CREATE = 0x4, SQLITE_OPEN_URI = 0x40, SQLITE_OPEN_MAIN_DB = 0x100,
  SQLITE_OPEN_NOMUTEX = 0x8000, SQLITE_OPEN_PRIVATECACHE = 0x40000, SQLITE_OPEN_WAL = 0x80000, SQLITE_OPEN_EXRESCODE = 0x2000000,
};
enum { SQLITE_LOCK_NONE, SQLITE_LOCK_SHARED, SQLITE_LOCK_RESERVED };
enum {
  SQLITE_IOCAP_ATOMIC = 0x1, SQLITE_IOCAP_SAFE_APPEND = 0x200, SQLITE_IOCAP_SEQUENTIAL = 0x400,
  SQLITE_IOCAP_POWERSAFE_OVERWRITE = 0x1000, SQLITE_IOCAP_SUBPAGE_READ = 0x8000,
};
enum { SQLITE_FCNTL_FILE_POINTER = 7, SQLITE_FCNTL_COMMIT_PHASETWO = 22, SQLITE_FCNTL_JOURNAL_POINTER = 28 };
enum { SQLITE_CONFIG_MALLOC = 4, SQLITE_CONFIG_GETMALLOC = 5, SQLITE_CONFIG_MEMSTATUS = 9 };
enum { SQLITE_DBCONFIG_DQS_DML = 1013, SQLITE_DBCONFIG_DQS_DDL = 1014, SQLITE_DBCONFIG_TRUSTED_SCHEMA = 1017 };
enum { SQLITE_DBSTATUS_CACHE_MISS = 8, SQLITE_DBSTATUS_DEFERRED_FKS = 10, SQLITE_STMTSTATUS_REPREPARE = 5 };
enum { SQLITE_DELETE = 9, SQLITE_IGNORE = 2, SQLITE_PRAGMA = 19, SQLITE_READ = 20, SQLITE_SELECT = 21, SQLITE_RECURSIVE = 33 };
enum { SQLITE_PREPARE_PERSISTENT = 1, SQLITE_MUTEX_FAST = 0, SQLITE_VTAB_INNOCUOUS = 2 };
enum { SQLITE_INDEX_CONSTRAINT_EQ = 2, SQLITE_LIMIT_WORKER_THREADS = 11, SQLITE_TESTCTRL_OPTIMIZATIONS = 15 };

typedef struct {
  void *(*xMalloc)(int);
  void (*xFree)(void *);
  void *(*xRealloc)(void *, int);
  int (*xSize)(void *);
  int (*xRoundup)(int);
  int (*xInit)(void *);
  void (*xShutdown)(void *);
  void *pAppData;
} sqlite3_mem_methods;

typedef struct sqlite3_io_methods sqlite3_io_methods;
typedef struct { const sqlite3_io_methods *pMethods; } sqlite3_file;

// Up to version 3.
struct sqlite3_io_methods {
  int iVersion;
  int (*xClose)(sqlite3_file *);
  int (*xRead)(sqlite3_file *, void *, int, i64);
  int (*xWrite)(sqlite3_file *, const void *, int, i64);
  int (*xTruncate)(sqlite3_file *, i64);
  int (*xSync)(sqlite3_file *, int);
  int (*xFileSize)(sqlite3_file *, i64 *);
  int (*xLock)(sqlite3_file *, int);
  int (*xUnlock)(sqlite3_file *, int);
  int (*xCheckReservedLock)(sqlite3_file *, int *);
  int (*xFileControl)(sqlite3_file *, int, void *);
  int (*xSectorSize)(sqlite3_file *);
  int (*xDeviceCharacteristics)(sqlite3_file *);
  int (*xShmMap)(sqlite3_file *, int, int, int, void volatile **);
  int (*xShmLock)(sqlite3_file *, int, int, int);
  void (*xShmBarrier)(sqlite3_file *);
  int (*xShmUnmap)(sqlite3_file *, int);
  int (*xFetch)(sqlite3_file *, i64, int, void **);
  int (*xUnfetch)(sqlite3_file *, i64, void *);
};

// Up to version 2.
typedef struct sqlite3_vfs sqlite3_vfs;
struct sqlite3_vfs {
  int iVersion, szOsFile, mxPathname;
  sqlite3_vfs *pNext;
  const char *zName;
  void *pAppData;
  int (*xOpen)(sqlite3_vfs *, const char *, sqlite3_file *, int, int *);
  int (*xDelete)(sqlite3_vfs *, const char *, int);
  int (*xAccess)(sqlite3_vfs *, const char *, int, int *);
  int (*xFullPathname)(sqlite3_vfs *, const char *, int, char *);
  void (*unused_dl[4])(void);
  int (*xRandomness)(sqlite3_vfs *, int, char *);
  int (*xSleep)(sqlite3_vfs *, int);
  int (*xCurrentTime)(sqlite3_vfs *, double *);
  int (*xGetLastError)(sqlite3_vfs *, int, char *);
  int (*xCurrentTimeInt64)(sqlite3_vfs *, i64 *);
};

typedef struct {
  int nConstraint;
  struct sqlite3_index_constraint { int iColumn; unsigned char op, usable; int iTermOffset; } *aConstraint;
  int nOrderBy;
  void *aOrderBy;
  struct sqlite3_index_constraint_usage { int argvIndex; unsigned char omit; } *aConstraintUsage;
  int idxNum;
  char *idxStr;
  int needToFreeIdxStr, orderByConsumed;
  double estimatedCost;
  i64 estimatedRows;
} sqlite3_index_info;

typedef struct sqlite3_module sqlite3_module;
typedef struct { const sqlite3_module *pModule; int nRef; char *zErrMsg; } sqlite3_vtab;
typedef struct { sqlite3_vtab *pVtab; } sqlite3_vtab_cursor;

// Up to version 1.
struct sqlite3_module {
  int iVersion;
  int (*xCreate)(sqlite3 *, void *, int, const char *const *, sqlite3_vtab **, char **);
  int (*xConnect)(sqlite3 *, void *, int, const char *const *, sqlite3_vtab **, char **);
  int (*xBestIndex)(sqlite3_vtab *, sqlite3_index_info *);
  int (*xDisconnect)(sqlite3_vtab *);
  int (*xDestroy)(sqlite3_vtab *);
  int (*xOpen)(sqlite3_vtab *, sqlite3_vtab_cursor **);
  int (*xClose)(sqlite3_vtab_cursor *);
  int (*xFilter)(sqlite3_vtab_cursor *, int, const char *, int, sqlite3_value **);
  int (*xNext)(sqlite3_vtab_cursor *);
  int (*xEof)(sqlite3_vtab_cursor *);
  int (*xColumn)(sqlite3_vtab_cursor *, sqlite3_context *, int);
  int (*xRowid)(sqlite3_vtab_cursor *, i64 *);
  void (*unused_writing[7])(void);
};

int sqlite3_config(int, ...);
int sqlite3_initialize(void);
int sqlite3_test_control(int, ...);
int sqlite3_stricmp(const char *, const char *);
char *sqlite3_mprintf(const char *, ...);
void *sqlite3_malloc64(u64);
void sqlite3_free(void *);
sqlite3_mutex *sqlite3_mutex_alloc(int);
void sqlite3_mutex_free(sqlite3_mutex *);
void sqlite3_mutex_enter(sqlite3_mutex *);
void sqlite3_mutex_leave(sqlite3_mutex *);
sqlite3_vfs *sqlite3_vfs_find(const char *);
int sqlite3_vfs_register(sqlite3_vfs *, int);

int sqlite3_open_v2(const char *, sqlite3 **, int, const char *);
int sqlite3_close(sqlite3 *);
int sqlite3_close_v2(sqlite3 *);
int sqlite3_db_config(sqlite3 *, int, ...);
int sqlite3_db_status(sqlite3 *, int, int *, int *, int);
const char *sqlite3_db_filename(sqlite3 *, const char *);
int sqlite3_db_readonly(sqlite3 *, const char *);
int sqlite3_file_control(sqlite3 *, const char *, int, void *);
int sqlite3_get_autocommit(sqlite3 *);
i64 sqlite3_changes64(sqlite3 *);
i64 sqlite3_total_changes64(sqlite3 *);
i64 sqlite3_last_insert_rowid(sqlite3 *);
void sqlite3_set_last_insert_rowid(sqlite3 *, i64);
const char *sqlite3_errstr(int);
const char *sqlite3_errmsg(sqlite3 *);
int sqlite3_extended_errcode(sqlite3 *);
int sqlite3_system_errno(sqlite3 *);
int sqlite3_busy_timeout(sqlite3 *, int);
int sqlite3_busy_handler(sqlite3 *, int (*)(void *, int), void *);
void sqlite3_progress_handler(sqlite3 *, int, int (*)(void *), void *);
int sqlite3_set_authorizer(sqlite3 *, int (*)(void *, int, const char *, const char *, const char *, const char *), void *);
void *sqlite3_update_hook(sqlite3 *, void (*)(void *, int, const char *, const char *, i64), void *);
void *sqlite3_commit_hook(sqlite3 *, int (*)(void *), void *);
void sqlite3_interrupt(sqlite3 *);
int sqlite3_limit(sqlite3 *, int, int);
int sqlite3_wal_autocheckpoint(sqlite3 *, int);
int sqlite3_wal_checkpoint_v2(sqlite3 *, const char *, int, int *, int *);

int sqlite3_prepare_v3(sqlite3 *, const char *, int, unsigned, sqlite3_stmt **, const char **);
sqlite3_stmt *sqlite3_next_stmt(sqlite3 *, sqlite3_stmt *);
int sqlite3_step(sqlite3_stmt *);
int sqlite3_reset(sqlite3_stmt *);
int sqlite3_finalize(sqlite3_stmt *);
int sqlite3_stmt_readonly(sqlite3_stmt *);
int sqlite3_stmt_status(sqlite3_stmt *, int, int);
int sqlite3_bind_parameter_count(sqlite3_stmt *);
const char *sqlite3_bind_parameter_name(sqlite3_stmt *, int);
int sqlite3_bind_null(sqlite3_stmt *, int);
int sqlite3_bind_int64(sqlite3_stmt *, int, i64);
int sqlite3_bind_double(sqlite3_stmt *, int, double);
int sqlite3_bind_text64(sqlite3_stmt *, int, const char *, u64, destructor, unsigned char);
int sqlite3_bind_blob64(sqlite3_stmt *, int, const void *, u64, destructor);
int sqlite3_bind_pointer(sqlite3_stmt *, int, void *, const char *, destructor);
int sqlite3_column_count(sqlite3_stmt *);
int sqlite3_column_int(sqlite3_stmt *, int);
const char *sqlite3_column_name(sqlite3_stmt *, int);
const char *sqlite3_column_decltype(sqlite3_stmt *, int);
sqlite3_value *sqlite3_column_value(sqlite3_stmt *, int);

int sqlite3_value_type(sqlite3_value *);
int sqlite3_value_bytes(sqlite3_value *);
i64 sqlite3_value_int64(sqlite3_value *);
double sqlite3_value_double(sqlite3_value *);
const unsigned char *sqlite3_value_text(sqlite3_value *);
const void *sqlite3_value_blob(sqlite3_value *);
void *sqlite3_value_pointer(sqlite3_value *, const char *);

int sqlite3_create_function_v2(sqlite3 *, const char *, int, int, void *, void (*)(sqlite3_context *, int, sqlite3_value **),
                               void (*)(sqlite3_context *, int, sqlite3_value **), void (*)(sqlite3_context *), destructor);
int sqlite3_create_window_function(sqlite3 *, const char *, int, int, void *, void (*)(sqlite3_context *, int, sqlite3_value **),
                                   void (*)(sqlite3_context *), void (*)(sqlite3_context *), void (*)(sqlite3_context *, int, sqlite3_value **), destructor);
int sqlite3_create_collation_v2(sqlite3 *, const char *, int, void *, int (*)(void *, int, const void *, int, const void *), destructor);
void *sqlite3_aggregate_context(sqlite3_context *, int);
void *sqlite3_user_data(sqlite3_context *);
void sqlite3_result_null(sqlite3_context *);
void sqlite3_result_int64(sqlite3_context *, i64);
void sqlite3_result_double(sqlite3_context *, double);
void sqlite3_result_text64(sqlite3_context *, const char *, u64, destructor, unsigned char);
void sqlite3_result_blob64(sqlite3_context *, const void *, u64, destructor);
void sqlite3_result_error(sqlite3_context *, const char *, int);
void sqlite3_result_error_nomem(sqlite3_context *);

int sqlite3_create_module_v2(sqlite3 *, const char *, const sqlite3_module *, void *, destructor);
int sqlite3_declare_vtab(sqlite3 *, const char *);
int sqlite3_vtab_config(sqlite3 *, int, ...);

#endif
